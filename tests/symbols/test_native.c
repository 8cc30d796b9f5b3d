// Compiles small libraries, asks each for an address and its lines, and compares.
#include "scratch.h"

#include "fixtures/site.h"
#include "symbols/native_module.h"

#include <dlfcn.h>

#define BUILD_ID "00112233445566778899aabbccddeeff00112233"
#define OTHER_ID "ff112233445566778899aabbccddeeff00112233"
#define INDEXED_PATH "root/.build-id/00/112233445566778899aabbccddeeff00112233.debug"

enum { CAPACITY = 8 };

static struct site site;
static uint64_t address;
static struct source_location found[CAPACITY];

static void require_program(const char *name) {
  char *path = g_find_program_in_path(name);
  bool is_installed = path != NULL;
  g_free(path);
  if (is_installed)
    return;
  print_message("cannot run: %s is not installed\n", name);
  if (g_getenv("CI"))
    fail();
  skip();
}

static void compile(const char *compiler, const char *source, const char *id, const char *output) {
  scratch_run("%s -shared -fPIC -Wl,--build-id=0x%s '" FIXTURES "/%s' -o %s", compiler, id, source,
              output);
}

// Makes lib.so, and sets `site` and `address` from it.
static void build(const char *compiler, const char *source) {
  compile(compiler, source, BUILD_ID, "lib.so");
  void *library = dlopen(scratch_path("lib.so"), RTLD_NOW);
  assert_non_null(library);
  ((void (*)(struct site *))dlsym(library, "outer"))(&site);
  Dl_info info;
  assert_true(dladdr(site.return_address, &info));
  address = (uintptr_t)site.return_address - (uintptr_t)info.dli_fbase - 1;
  dlclose(library);
}

static void build_and_split(void) {
  build("cc -O2 -g", "inlined.c");
  scratch_run("objcopy --only-keep-debug --compress-debug-sections lib.so lib.debug");
  scratch_run("objcopy --strip-debug --add-gnu-debuglink=lib.debug lib.so");
}

// Looks afresh, with root/ as the system's debug folder.
static size_t locate(void) {
  struct native_module *module =
      native_module_open(scratch_path("lib.so"), BUILD_ID, scratch_path("root"));
  size_t count = module ? native_module_locate(module, address, found, CAPACITY) : 0;
  native_module_free(module);
  return count;
}

static void assert_frame(size_t index, const char *function, const char *file) {
  assert_string_equal(found[index].function, function);
  assert_string_equal(found[index].file, file);
  assert_int_equal(found[index].line, site.lines[index]);
}

static void assert_inlined_frames(size_t count) {
  assert_int_equal(count, 3);
  assert_frame(0, "inner", FIXTURES "/site.h");
  assert_frame(1, "middle", FIXTURES "/inlined.c");
  assert_frame(2, "outer", FIXTURES "/inlined.c");
  assert_int_equal(found[2].column, 5);
}

static void check_compiler(const char *name) {
  static const char *const options[] = {"-O0 -gdwarf-4", "-O2 -gdwarf-4", "-O2 -gdwarf-5",
                                        "-O2 -gdwarf-5 -ffunction-sections -gz"};
  require_program(name);
  for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
    g_autofree char *compiler = g_strjoin(" ", name, options[i], NULL);
    build(compiler, "inlined.c");
    assert_inlined_frames(locate());
  }
}

static void reads_gcc_output(void **state G_GNUC_UNUSED) {
  check_compiler("gcc");
}

static void reads_clang_output(void **state G_GNUC_UNUSED) {
  check_compiler("clang");
}

static void names_methods(void **state G_GNUC_UNUSED) {
  require_program("g++");
  build("g++ -O0 -g", "method.cc");
  assert_int_equal(locate(), 3);
  assert_frame(1, "shop::Cart::total", FIXTURES "/method.cc");
  assert_frame(2, "run", FIXTURES "/method.cc");
}

static void keeps_the_innermost_frames_that_fit(void **state) {
  build("cc -O2 -g", "inlined.c");
  found[2].function = "untouched";
  assert_int_equal(symbolize_native(*state, "lib.so", BUILD_ID, address, found, 2), 2);
  assert_frame(1, "middle", FIXTURES "/inlined.c");
  assert_string_equal(found[2].function, "untouched");
  assert_int_equal(symbolize_native(*state, "lib.so", BUILD_ID, address, NULL, 0), 0);
}

static void needs_the_right_build_id(void **state) {
  static const char *const wrong_ids[] = {OTHER_ID, "", "0", "00112233", "../../lib.so"};
  build("cc -O2 -g", "inlined.c");
  assert_inlined_frames(symbolize_native(*state, "lib.so", BUILD_ID, address, found, CAPACITY));
  for (size_t i = 0; i < G_N_ELEMENTS(wrong_ids); i++)
    assert_int_equal(symbolize_native(*state, "lib.so", wrong_ids[i], address, found, 1), 0);
}

static void caches_a_module_and_a_miss_by_path(void **state) {
  build("cc -O2 -g", "inlined.c");
  assert_int_equal(symbolize_native(*state, "gone.so", BUILD_ID, address, found, 1), 0);
  assert_int_equal(symbolize_native(*state, "lib.so", BUILD_ID, address, found, 1), 1);
  scratch_run("rm lib.so");
  assert_inlined_frames(symbolize_native(*state, "lib.so", BUILD_ID, address, found, CAPACITY));
}

static void gives_nothing_outside_the_code(void **state) {
  build("cc -O2 -g", "inlined.c");
  assert_int_equal(symbolize_native(*state, "lib.so", BUILD_ID, 0, found, 1), 0);
  assert_int_equal(symbolize_native(*state, "lib.so", BUILD_ID, UINT64_MAX, found, 1), 0);
}

static void never_blames_code_that_the_linker_dropped(void **state) {
  build("cc -O1 -g -DWITH_DEAD_CODE -ffunction-sections -Wl,--gc-sections", "inlined.c");
  assert_int_equal(locate(), 3);
  assert_string_equal(found[0].function, "inner");
  assert_true(found[0].line == 0 || found[0].line == site.lines[0]);
  assert_frame(2, "outer", FIXTURES "/inlined.c");
  assert_int_equal(symbolize_native(*state, "lib.so", BUILD_ID, 16, found, 1), 0);
}

static void follows_a_debug_link(void **state G_GNUC_UNUSED) {
  build_and_split();
  assert_inlined_frames(locate());
  scratch_run("install -D lib.debug .debug/lib.debug");
  compile("cc -O0 -g", "inlined.c", OTHER_ID, "lib.debug");
  assert_inlined_frames(locate());
  scratch_run("install -D .debug/lib.debug 'root%s'", scratch_path("lib.debug"));
  scratch_run("rm .debug/lib.debug");
  assert_inlined_frames(locate());
  scratch_run("rm -r root");
  assert_int_equal(locate(), 0);
}

static void finds_a_debug_file_by_build_id_alone(void **state G_GNUC_UNUSED) {
  build_and_split();
  scratch_run("install -D lib.debug " INDEXED_PATH);
  compile("cc -O0 -g", "inlined.c", OTHER_ID, "lib.so");
  assert_inlined_frames(locate());
  scratch_run("mv lib.so other.so");
  assert_inlined_frames(locate());
  scratch_run("mv other.so " INDEXED_PATH);
  assert_int_equal(locate(), 0);
}

static void verifies_a_dwz_file(void **state G_GNUC_UNUSED) {
  require_program("dwz");
  build("cc -O2 -g", "inlined.c");
  scratch_run("cp lib.so twin.so");
  scratch_run("dwz -m shared.debug lib.so twin.so");
  assert_inlined_frames(locate());
  compile("cc -O0 -g", "inlined.c", OTHER_ID, "shared.debug");
  assert_int_equal(locate(), 0);
  scratch_run("rm shared.debug");
  scratch_run("mkfifo shared.debug");
  assert_int_equal(locate(), 0);
}

static void refuses_what_is_not_an_elf_file(void **state) {
  static const char *const paths[] = {"fifo", "text", "cut.so", ".", ""};
  build("cc -O2 -g", "inlined.c");
  scratch_run("mkfifo fifo");
  scratch_write("text", "not a binary");
  scratch_run("cp lib.so cut.so");
  scratch_run("truncate -s 5000 cut.so");
  for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
    assert_int_equal(symbolize_native(*state, paths[i], BUILD_ID, address, found, 1), 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(reads_gcc_output),
      scratch_test(reads_clang_output),
      scratch_test(names_methods),
      scratch_test(keeps_the_innermost_frames_that_fit),
      scratch_test(needs_the_right_build_id),
      scratch_test(caches_a_module_and_a_miss_by_path),
      scratch_test(gives_nothing_outside_the_code),
      scratch_test(never_blames_code_that_the_linker_dropped),
      scratch_test(follows_a_debug_link),
      scratch_test(finds_a_debug_file_by_build_id_alone),
      scratch_test(verifies_a_dwz_file),
      scratch_test(refuses_what_is_not_an_elf_file),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
