#include "duration.h"

#include <string.h>
#include <strings.h>

struct unit {
  const char *name;
  double scale;
};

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

static bool parse(const char *text, const struct unit *units, uint64_t *result) {
  double value;
  const char *unit = read_decimal(text + strspn(text, " \t"), &value);
  if (!unit)
    return false;
  unit += strspn(unit, " \t");
  size_t length = strcspn(unit, " \t");
  if (unit[length + strspn(unit + length, " \t")] != '\0')
    return false;
  for (; units->name; units++)
    if (strlen(units->name) == length && strncasecmp(unit, units->name, length) == 0 &&
        value * units->scale < 1e18) {
      *result = (uint64_t)(value * units->scale + 0.5); // NOLINT(bugprone-incorrect-roundings)
      return true;
    }
  return false;
}

bool duration_parse(const char *text, uint64_t *nanoseconds) {
  static const struct unit units[] = {{"ns", 1},     {"us", 1e3},    {"µs", 1e3}, {"ms", 1e6},
                                      {"s", 1e9},    {"sec", 1e9},   {"m", 6e10}, {"min", 6e10},
                                      {"h", 3.6e12}, {"d", 8.64e13}, {0}};
  return parse(text, units, nanoseconds);
}

bool size_parse(const char *text, uint64_t *bytes) {
  static const struct unit units[] = {{"B", 1},
                                      {"K", 1 << 10},
                                      {"KB", 1 << 10},
                                      {"KiB", 1 << 10},
                                      {"M", 1 << 20},
                                      {"MB", 1 << 20},
                                      {"MiB", 1 << 20},
                                      {"G", 1 << 30},
                                      {"GB", 1 << 30},
                                      {"GiB", 1 << 30},
                                      {0}};
  return parse(text, units, bytes);
}
