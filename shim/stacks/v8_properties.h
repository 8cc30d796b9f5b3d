// Reads the own data properties of JavaScript objects. A getter is never a value.
#pragma once

#include "stacks/v8_heap.h"

// The only names that are ever looked up. One that starts with @ is a symbol's description.
#define V8_KEYS(X)                                                                                 \
  X(req, "req")                                                                                    \
  X(res, "res")                                                                                    \
  X(params, "params")                                                                              \
  X(raw, "raw")                                                                                    \
  X(request, "request")                                                                            \
  X(http_version, "httpVersionMajor")                                                              \
  X(http1_headers, "@kHeaders")                                                                    \
  X(method, "method")                                                                              \
  X(url, "url")                                                                                    \
  X(socket, "socket")                                                                              \
  X(response, "_httpMessage")                                                                      \
  X(sent_header, "_header")                                                                        \
  X(closed, "_closed")                                                                             \
  X(http2_method, ":method")                                                                       \
  X(http2_path, ":path")                                                                           \
  X(http2_received, "@sensitiveHeaders")                                                           \
  X(http2_received_long, "@nodejs.http2.sensitiveHeaders")                                         \
  X(http2_headers, "@headers")                                                                     \
  X(http2_stream, "@stream")                                                                       \
  X(http2_request, "@request")                                                                     \
  X(http2_protocol, "@protocol")                                                                   \
  X(http2_state, "@state")                                                                         \
  X(flags, "flags")                                                                                \
  X(original_url, "originalUrl")                                                                   \
  X(base_url, "baseUrl")                                                                           \
  X(route, "route")                                                                                \
  X(path, "path")                                                                                  \
  X(resolve, "resolve")                                                                            \
  X(next, "next")                                                                                  \
  X(koa_route, "_matchedRoute")                                                                    \
  X(fastify_context, "@fastify.context")                                                           \
  X(config, "config")

#define V8_KEY_ENUM(key, text) KEY_##key,
enum v8_key { V8_KEYS(V8_KEY_ENUM) KEY_COUNT };

enum { V8_SHAPES = 128, V8_NAMES = 512, V8_MAX_PROPERTIES = 128 };

// Where an object has each key: a word's index in the object, or less than 0 in its backing store.
struct v8_shape {
  int16_t place[KEY_COUNT];
};

// Maps and names are old objects, so what they say holds until the next full collection.
struct v8_shapes {
  struct v8_known_shape {
    uint64_t stamp;
    uintptr_t map;
    struct v8_shape shape;
  } shapes[V8_SHAPES];
  struct v8_known_name {
    uint64_t stamp;
    uintptr_t name : 56;
    uintptr_t key : 8;
  } names[V8_NAMES];
};

struct v8_object {
  uintptr_t address;
  struct v8_shape shape;
};

// Anything but a plain object, or an instance of a JavaScript class, has no properties here.
struct v8_object v8_object_at(const struct v8_heap *heap, uintptr_t address);

static inline bool v8_has(const struct v8_object *object, enum v8_key key) {
  return object->shape.place[key] != 0;
}

// 0 if it is absent.
uintptr_t v8_get(const struct v8_heap *heap, const struct v8_object *object, enum v8_key key);
uintptr_t v8_property(const struct v8_heap *heap, uintptr_t address, enum v8_key key);

struct v8_entry {
  uintptr_t name, value;
};

// All of a small object's properties. -1 if there are more than `capacity`, or any is numbered.
int v8_entries(const struct v8_heap *heap, uintptr_t address, struct v8_entry *out, int capacity);

bool v8_is_true(const struct v8_heap *heap, uintptr_t value);
