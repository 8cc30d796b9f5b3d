// The files under page/ and vendor/, which embed.cmake turns into C.
#pragma once

extern const char page_markup[];
extern const char page_style[];
extern const char page_script[];
