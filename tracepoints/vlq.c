#include "vlq.h"

enum { DIGIT_BITS = 5, CONTINUES = 1 << DIGIT_BITS, MAX_DIGITS = 7 };

int hex_digit(char digit) {
  if (digit >= '0' && digit <= '9')
    return digit - '0';
  int letter = (digit | ' ') - 'a';
  return letter >= 0 && letter < 6 ? letter + 10 : -1;
}

int base64_digit(char digit) {
  if (digit >= 'A' && digit <= 'Z')
    return digit - 'A';
  if (digit >= 'a' && digit <= 'z')
    return digit - 'a' + 26;
  if (digit >= '0' && digit <= '9')
    return digit - '0' + 52;
  return digit == '+' ? 62 : digit == '/' ? 63 : -1;
}

bool vlq_decode(const char **cursor, int32_t *value) {
  uint64_t bits = 0;
  for (int i = 0; i < MAX_DIGITS; i++) {
    int digit = base64_digit((*cursor)[i]);
    if (digit < 0)
      return false;
    bits |= (uint64_t)(digit & (CONTINUES - 1)) << (i * DIGIT_BITS);
    if (digit & CONTINUES)
      continue;
    if (bits > UINT32_MAX)
      return false;
    int32_t magnitude = (int32_t)(bits >> 1); // the lowest bit is the sign
    *value = bits & 1 ? -magnitude : magnitude;
    *cursor += i + 1;
    return true;
  }
  return false;
}
