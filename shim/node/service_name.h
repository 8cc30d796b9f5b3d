// The name that the user has given this process's service.
#pragma once

// From UVSCOPE_SERVICE, OTEL_SERVICE_NAME or PM2; or "". It lasts until the next call.
const char *service_name(void);
