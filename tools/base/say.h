// Text that needs no freeing, and how numbers read in a sentence.
#pragma once

#include <glib.h>

// An interned copy that is valid UTF-8, or NULL for NULL. It lives until the program ends.
const char *text_intern(const char *text);

// The results of these live until say_forget(), which a program that runs on calls now and then.
G_GNUC_PRINTF(1, 2) const char *say(const char *format, ...);
// "412 ms", "9.4 s"; "n/a" for NAN.
const char *say_time(double nanoseconds);
const char *say_share(double share);
// "1 stall", "1,200 stalls".
const char *say_count(double count, const char *noun);
const char *say_number(double count);
void say_forget(void);
