// Knows the objects in which Node and web frameworks keep a request.
#pragma once

#include "stacks/route.h"
#include "stacks/v8_heap.h"

enum { METHOD_SIZE = 16 };

struct http_request {
  uintptr_t identity; // an IncomingMessage, or the headers of an HTTP/2 request. 0 for no request
  uintptr_t message;  // what a handler knows as `req`, if there is one
  uintptr_t wrapper;  // a framework's object that may know the route
  uintptr_t stream;   // HTTP/2 only. It may be known where the identity is not
};

enum http_progress { HTTP_OVER, HTTP_ANSWERING, HTTP_UNANSWERED };

struct request_name {
  char method[METHOD_SIZE]; // "" for no request
  char route[ROUTE_SIZE];
};

// The request that a value is, answers or wraps. No connection leads to one: it serves many.
struct http_request http_request_of(const struct v8_heap *heap, uintptr_t value);

enum http_progress http_progress_of(const struct v8_heap *heap, const struct http_request *request);

bool http_request_name(const struct v8_heap *heap, const struct http_request *request,
                       struct request_name *out);
