// Labels that the page's data refers to by number, as many stalls and jobs share one.
#pragma once

#include <glib.h>
#include <jansson.h>

enum { NO_TEXT = -1 };

struct texts {
  json_t *list;
  GHashTable *numbers;
  size_t room; // in bytes
};

struct texts texts_new(size_t room);
void texts_clear(struct texts *texts);

// NO_TEXT for NULL, for "", and for a new text once there is no room. It need not be valid UTF-8.
int text_number(struct texts *texts, const char *text);

// The page's data counts time in whole microseconds, which are short in JSON.
json_t *json_microseconds(double nanoseconds);
