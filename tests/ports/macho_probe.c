// Maps a Mach-O file as dyld would, and prints what the shim's look-ups find in it.
// Usage: macho_probe FILE, with a question on each line of stdin. Addresses are the file's own.
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "os/image_macho.h"
#include "os/macho.h"
#include "os/macho_symbols.h"
#include "patch/arch.h"
#include "patch/libuv_symbols.h"
#include "patch/poller.h"

enum { ROOM = 1 << 30, STUB_ROOM = 1 << 20, MOST_NAMES = 2048 };

const struct poller poller = {"kqueue", "kevent", "kevent"};

static struct image image;
static uint8_t *next_stub; // just above the module, where macOS puts them

bool symbol_file_open(struct symbol_file *file, const char *path, uintptr_t bias) {
  (void)path, (void)bias;
  return macho_symbols_read(file, (const void *)image.start);
}

void symbol_file_close(struct symbol_file *file) {
  *file = (struct symbol_file){0};
}

static bool load(const char *path) {
  int fd = open(path, O_RDONLY | O_CLOEXEC);
  const int access = PROT_READ | PROT_WRITE;
  uint8_t *base = mmap(NULL, ROOM, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (fd < 0 || base == MAP_FAILED || read(fd, base, STUB_ROOM) <= 0)
    return false;
  const struct macho_header *header = (const struct macho_header *)base;
  const struct macho_segment *segment = (const struct macho_segment *)(header + 1);
  uint64_t first = UINT64_MAX;
  for (uint32_t i = 0; i < header->command_count; i++) {
    if (segment->command.type == MACHO_COMMAND_SEGMENT && segment->file_size) {
      first = segment->address < first ? segment->address : first;
      uint8_t *at = base + (segment->address - first);
      if (mmap(at, segment->file_size, access, MAP_PRIVATE | MAP_FIXED, fd,
               (off_t)segment->offset) == MAP_FAILED)
        return false;
      next_stub = at + (segment->size + 0x3fff) / 0x4000 * 0x4000;
    }
    segment = (const struct macho_segment *)((const char *)segment + segment->command.size);
  }
  return image_from_header(base, path, &image);
}

static void print_address(uintptr_t address) {
  printf("%" PRIuPTR "\n", address ? address - image.bias : 0);
}

static uintptr_t hook(uintptr_t function, enum hook_style style) {
  struct code code = {function, function ? image_function_end(&image, function) : 0};
  struct hook hook = {.style = style, .handler = abort, .argument_count = 2};
  struct entry_patch patch;
  if (!code.end || arch_is_hooked(function) || !arch_build_stub(code, &hook, next_stub, &patch))
    return 0;
  memcpy((void *)patch.address, patch.jump, patch.size);
  next_stub += ARCH_STUB_SIZE;
  return arch_is_hooked(function) ? function : 0;
}

static void print_names(char *list) {
  static uintptr_t addresses[MOST_NAMES];
  static const char *names[MOST_NAMES];
  size_t count = 0;
  while (*list && count < MOST_NAMES)
    addresses[count++] = strtoull(list, &list, 10);
  struct symbol_file file = {0};
  symbol_file_open(&file, image.path, image.bias);
  symbol_file_names_at(&file, addresses, names, count);
  for (size_t i = 0; i < count; i++)
    printf(i ? " %s" : "%s", names[i] ? names[i] : "-");
  puts("");
}

static size_t object_size(const char *name) {
  struct symbol_file file = {0};
  size_t size;
  symbol_file_open(&file, image.path, image.bias);
  return symbol_file_object(&file, name, 1, STUB_ROOM, &size) ? size : 0;
}

static void answer(const char *question, char *subject) {
  struct libuv_symbols symbols = {.image = &image};
  if (strcmp(question, "find") == 0)
    print_address(strcmp(subject, "uv__io_poll") == 0 ? libuv_find_io_poll(&symbols)
                                                      : libuv_find_work_submit(&symbols));
  else if (strcmp(question, "export") == 0)
    print_address(image_export(&image, subject));
  else if (strcmp(question, "symbol") == 0)
    print_address(libuv_symbol(&symbols, subject));
  else if (strcmp(question, "slot") == 0)
    print_address(image_import_slot(&image, subject));
  else if (strcmp(question, "end") == 0)
    print_address(image_function_end(&image, image.bias + strtoull(subject, NULL, 10)));
  else if (strcmp(question, "wrap") == 0 || strcmp(question, "filter") == 0)
    print_address(
        hook(libuv_symbol(&symbols, subject), *question == 'w' ? HOOK_WRAP : HOOK_FILTER));
  else if (strcmp(question, "constant") == 0)
    printf("%d\n", image_has_constant(&image, subject));
  else if (strcmp(question, "size") == 0)
    printf("%zu\n", object_size(subject));
  else
    print_names(subject);
}

int main(int argc, char **argv) {
  static char line[MOST_NAMES * 24];
  if (argc != 2 || !load(argv[1]) || !arch_open_decoder())
    return 2;
  while (fgets(line, sizeof line, stdin)) {
    const char *question = strtok(line, " ");
    answer(question, strtok(NULL, "\n"));
  }
  arch_close_decoder();
  return 0;
}
