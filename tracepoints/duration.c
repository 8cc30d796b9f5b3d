#include "duration.h"

#include <string.h>
#include <strings.h>

static const struct {
  const char *name;
  double nanoseconds;
} units[] = {{"ns", 1},    {"us", 1e3}, {"µs", 1e3},   {"ms", 1e6},  {"s", 1e9},
             {"sec", 1e9}, {"m", 6e10}, {"min", 6e10}, {"h", 3.6e12}};

// Not strtod, which follows the host's locale and takes "inf" and hexadecimal.
static const char *read_decimal(const char *text, double *value) {
  const char *start = text;
  double divisor = 1;
  for (*value = 0; *text >= '0' && *text <= '9'; text++)
    *value = *value * 10 + (*text - '0');
  if (*text == '.' && text[1] >= '0' && text[1] <= '9')
    for (text++; *text >= '0' && *text <= '9'; text++) {
      *value = *value * 10 + (*text - '0');
      divisor *= 10;
    }
  *value /= divisor;
  return text == start ? NULL : text;
}

bool duration_parse(const char *text, uint64_t *nanoseconds) {
  double value;
  const char *unit = read_decimal(text + strspn(text, " \t"), &value);
  if (!unit)
    return false;
  unit += strspn(unit, " \t");
  size_t length = strcspn(unit, " \t");
  if (unit[length + strspn(unit + length, " \t")] != '\0')
    return false;
  for (size_t i = 0; i < sizeof units / sizeof *units; i++)
    if (strlen(units[i].name) == length && strncasecmp(unit, units[i].name, length) == 0 &&
        value * units[i].nanoseconds < 1e18) {
      *nanoseconds = (uint64_t)(value * units[i].nanoseconds + 0.5);
      return true;
    }
  return false;
}
