// Linked statically, to stand for a program that cannot take a preloaded library.
int main(void) {
  return 0;
}
