#include "stacks/http_objects.h"

#include <string.h>

#include "stacks/v8_properties.h"
#include "stacks/v8_scopes.h"

enum { MAX_HOPS = 6, MAX_ROUTER_STEPS = 24 };
enum { STREAM_CLOSED = 2, STREAM_HEADERS_SENT = 4 }; // from lib/internal/http2/core.js

// A client's IncomingMessage is a response, and has no method.
static bool is_http1_request(const struct v8_heap *heap, const struct v8_object *object) {
  return v8_has(object, KEY_http_version) && v8_has(object, KEY_http1_headers) &&
         v8_string_length(heap, v8_get(heap, object, KEY_method));
}

// A client's own headers lack the symbol that Node adds to those that it receives.
static bool is_http2_request(const struct v8_object *object) {
  return v8_has(object, KEY_http2_method) &&
         (v8_has(object, KEY_http2_received) || v8_has(object, KEY_http2_received_long));
}

// From a framework's object or a response, one step towards the request.
static uintptr_t step_inwards(const struct v8_heap *heap, const struct v8_object *object,
                              struct http_request *request) {
  static const enum v8_key links[] = {KEY_http2_request, KEY_req, KEY_request, KEY_raw, KEY_res};
  if (v8_has(object, KEY_koa_route) || v8_has(object, KEY_fastify_context))
    request->wrapper = object->address;
  if (v8_has(object, KEY_http2_protocol) && v8_has(object, KEY_http2_state))
    request->stream = object->address;
  if (v8_has(object, KEY_http2_stream) && v8_has(object, KEY_http2_headers)) {
    if (request->stream) { // it was reached from its stream, so it is no response
      request->message = object->address;
      return v8_get(heap, object, KEY_http2_headers);
    }
    return v8_get(heap, object, KEY_http2_stream);
  }
  for (size_t i = 0; i < sizeof links / sizeof *links; i++)
    if (v8_has(object, links[i]))
      return v8_get(heap, object, links[i]);
  return 0;
}

struct http_request http_request_of(const struct v8_heap *heap, uintptr_t value) {
  struct http_request request = {0};
  for (int hops = 0; value && hops < MAX_HOPS; hops++) {
    struct v8_object object = v8_object_at(heap, value);
    bool is_http1 = is_http1_request(heap, &object);
    if (is_http1 || is_http2_request(&object)) {
      request.identity = value;
      request.message = is_http1 ? value : request.message;
      return request;
    }
    value = step_inwards(heap, &object, &request);
  }
  return (struct http_request){.stream = request.stream};
}

static enum http_progress progress_of_stream(const struct v8_heap *heap, uintptr_t stream) {
  int32_t flags = v8_smi(v8_property(heap, v8_property(heap, stream, KEY_http2_state), KEY_flags));
  return flags & STREAM_CLOSED         ? HTTP_OVER
         : flags & STREAM_HEADERS_SENT ? HTTP_ANSWERING
                                       : HTTP_UNANSWERED;
}

// A socket has a response from when its request has been parsed until the last byte is written.
enum http_progress http_progress_of(const struct v8_heap *heap,
                                    const struct http_request *request) {
  if (request->identity != request->message)
    return progress_of_stream(heap, request->stream);
  uintptr_t socket = v8_property(heap, request->message, KEY_socket);
  struct v8_object response = v8_object_at(heap, v8_property(heap, socket, KEY_response));
  if (v8_get(heap, &response, KEY_req) != request->message ||
      v8_is_true(heap, v8_get(heap, &response, KEY_closed)))
    return HTTP_OVER;
  return v8_string_length(heap, v8_get(heap, &response, KEY_sent_header)) ? HTTP_ANSWERING
                                                                          : HTTP_UNANSWERED;
}

// False unless it is a string, and all of it fits.
static bool read_text(const struct v8_heap *heap, uintptr_t string, char *out, size_t capacity) {
  size_t length = v8_string_utf8(heap, string, out, capacity);
  return length && length + 4 < capacity && length >= v8_string_length(heap, string);
}

static bool add_parameters(const struct v8_heap *heap, uintptr_t object,
                           struct route_parameters *out) {
  struct v8_entry entries[ROUTE_MAX_PARAMETERS];
  int count = v8_entries(heap, object, entries, (int)(ROUTE_MAX_PARAMETERS - out->count));
  bool is_complete = count >= 0;
  for (int i = 0; i < count; i++) {
    __auto_type parameter = &out->each[out->count++];
    is_complete &= read_text(heap, entries[i].value, parameter->value, sizeof parameter->value);
    v8_string_utf8(heap, entries[i].name, parameter->name, sizeof parameter->name);
  }
  return is_complete;
}

// Express keeps no pattern of a mount. But each router's `next` has captured the parameters that
// its mount matched, and a `done` that leads through a few wrappers to the `next` of its parent.
static void find_mount_parameters(const struct v8_heap *heap, uintptr_t next, size_t mount_length,
                                  struct route_parameters *out) {
  static const char *const links[] = {"done", "old", "next", "fn"};
  bool is_complete = v8_string_length(heap, v8_scope_variable(heap, v8_closure_context(heap, next),
                                                              "parentUrl")) == mount_length;
  for (int steps = 0; next && steps < MAX_ROUTER_STEPS; steps++) {
    uintptr_t context = v8_closure_context(heap, next);
    uintptr_t mount = v8_scope_variable(heap, context, "parentUrl");
    if (mount && !v8_string_length(heap, mount)) {
      out->is_complete = is_complete;
      return;
    }
    if (mount)
      is_complete &= add_parameters(heap, v8_scope_variable(heap, context, "parentParams"), out);
    next = 0;
    for (size_t i = 0; !next && i < sizeof links / sizeof *links; i++)
      next = v8_scope_variable(heap, context, links[i]);
  }
}

// Fastify's pattern has all its prefixes. Those of Express and Koa may be mounted under a path.
static bool read_pattern(const struct v8_heap *heap, const struct v8_object *message,
                         const struct v8_object *wrapper, char out[ROUTE_SIZE]) {
  uintptr_t config = v8_property(heap, v8_get(heap, wrapper, KEY_fastify_context), KEY_config);
  uintptr_t pattern = config ? v8_property(heap, config, KEY_url)
                      : v8_has(wrapper, KEY_koa_route)
                          ? v8_get(heap, wrapper, KEY_koa_route)
                          : v8_property(heap, v8_get(heap, message, KEY_route), KEY_path);
  bool is_known = read_text(heap, pattern, out, ROUTE_SIZE) && strchr("/*{", out[0]);
  out[is_known ? strlen(out) : 0] = '\0';
  return is_known;
}

// Express leaves `route` behind when a request falls out of its router, and `baseUrl` goes back. So
// where the pattern can be matched, that says how much of the path it is mounted under.
static void write_route(const struct v8_heap *heap, const struct http_request *request,
                        const struct v8_object *message, char *path, char out[ROUTE_SIZE]) {
  struct v8_object wrapper = v8_object_at(heap, request->wrapper);
  struct route_parameters parameters = {0};
  char pattern[ROUTE_SIZE];
  uintptr_t base = v8_get(heap, message, KEY_base_url);
  bool has_pattern = read_pattern(heap, message, &wrapper, pattern);
  if (has_pattern) {
    int length = v8_has(&wrapper, KEY_fastify_context) ? 0 : route_prefix_length(path, pattern);
    if (length < 0)
      v8_string_utf8(heap, base, path, ROUTE_MAX_PATH);
    else
      path[length] = '\0';
  }
  if (v8_string_length(heap, base))
    find_mount_parameters(heap, v8_get(heap, message, KEY_next), strlen(path), &parameters);
  parameters.is_complete &= has_pattern;
  // A list of patterns, or a regular expression, whose groups are numbered and go unread.
  if (!has_pattern && v8_has(message, KEY_route))
    parameters.has_unknown = !add_parameters(heap, v8_get(heap, message, KEY_params), &parameters);
  route_write(path, &parameters, pattern, out);
}

bool http_request_name(const struct v8_heap *heap, const struct http_request *request,
                       struct request_name *out) {
  struct v8_object identity = v8_object_at(heap, request->identity);
  struct v8_object message = v8_object_at(heap, request->message);
  bool is_http1 = request->identity == request->message;
  uintptr_t original = v8_get(heap, &message, KEY_original_url);
  if (!original)
    original = v8_property(heap, request->wrapper, KEY_original_url);
  uintptr_t target = v8_string_length(heap, original)
                         ? original
                         : v8_get(heap, &identity, is_http1 ? KEY_url : KEY_http2_path);
  uintptr_t method = v8_get(heap, &identity, is_http1 ? KEY_method : KEY_http2_method);
  char path[ROUTE_MAX_PATH];
  if (!read_text(heap, method, out->method, sizeof out->method) ||
      out->method[strspn(out->method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-")] ||
      !v8_string_utf8(heap, target, path, sizeof path - 1))
    return false;
  if (strlen(path) < v8_string_length(heap, target)) // half a name must not pass for a word
    memcpy(path + strlen(path), "0", 2);
  route_keep_path(path);
  write_route(heap, request, &message, path, out->route);
  return true;
}
