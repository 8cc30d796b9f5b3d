// Hooks functions made of random instructions, and checks that they compute what they did before.
#include <string.h>
#include <sys/mman.h>

#include "patch/arch.h"
#include "support/unit.h"

enum { PAGE = 4096, STUB_AT = 1024, DATA_AT = 2048 };

typedef uint64_t (*subject)(uint64_t, uint64_t);

static uint8_t *page;
static uint8_t *end;
static int calls;

static void put(const void *bytes, size_t size) {
  memcpy(end, bytes, size);
  end += size;
}

#define PUT(...) put((const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static void put_offset_of_data(size_t bytes_after) {
  int32_t offset = (int32_t)(page + DATA_AT - (end + sizeof offset + bytes_after));
  put(&offset, sizeof offset);
}

// Each works on rdi and rsi. Branches skip an eight-byte instruction, and so land past the patch.
static void put_random_instruction(uint64_t *seed) {
  uint8_t condition = random_below(seed, 16);
  switch (random_below(seed, 7)) {
  case 0:
    PUT(0x48, 0x01, 0xf7); // add rdi, rsi
    return;
  case 1:
    PUT(0x57, 0x5e); // push rdi; pop rsi
    return;
  case 2:
    PUT(0x48, 0x03, 0x3d); // add rdi, [rip + data]
    put_offset_of_data(0);
    return;
  case 3:
    PUT(0x48, 0x6b, 0x35); // imul rsi, [rip + data], 3: the offset is not the last field
    put_offset_of_data(1);
    PUT(3);
    return;
  case 4:
    PUT(0x39, 0xf7, 0x70 | condition, 8); // cmp edi, esi; jcc short
    break;
  case 5:
    PUT(0x39, 0xf7, 0x0f, 0x80 | condition, 8, 0, 0, 0); // cmp edi, esi; jcc near
    break;
  default:
    PUT(0xeb, 8); // jmp short
  }
  PUT(0x48, 0x8d, 0xbc, 0x7f, 1, 2, 3, 4); // lea rdi, [rdi + rdi*2 + 0x04030201]
}

static uint64_t wrap(uint64_t a, uint64_t b, subject original) {
  calls++;
  return original(a, b);
}

static uint64_t filter(uint64_t a, uint64_t b) {
  (void)a;
  calls++;
  return ~b;
}

static bool hook(enum hook_style style) {
  struct hook hook = {.style = style,
                      .handler = style == HOOK_WRAP ? (void (*)(void))wrap : (void (*)(void))filter,
                      .argument_count = 2};
  struct entry_patch patch;
  if (!arch_build_stub((struct code){(uintptr_t)page, (uintptr_t)end}, &hook, page + STUB_AT,
                       &patch))
    return false;
  memcpy((void *)patch.address, patch.jump, patch.size);
  return true;
}

// Not instrumented: a sanitizer's check of an indirect call reads the bytes before the function.
__attribute__((no_sanitize("undefined"))) static uint64_t call(uint64_t a, uint64_t b) {
  return ((subject)page)(a, b);
}

UNIT_TEST(a_hooked_function_computes_what_it_did) {
  for (uint64_t round = 0, seed = 6; round < 3000; round++) {
    end = page;
    if (random_below(&seed, 3) == 0)
      PUT(0xf3, 0x0f, 0x1e, 0xfa); // endbr64
    for (int i = 0; i < 5; i++)
      put_random_instruction(&seed);
    PUT(0x48, 0x8d, 0x04, 0x77, 0xc3); // lea rax, [rdi + rsi*2]; ret
    uint64_t a = random_next(&seed);
    uint64_t b = round % 5 ? random_next(&seed) : a;
    uint64_t expected = call(a, b);
    enum hook_style style = round % 2 ? HOOK_WRAP : HOOK_FILTER;
    assert_false(arch_is_hooked((uintptr_t)page));
    assert_true(hook(style));
    assert_true(arch_is_hooked((uintptr_t)page));
    calls = 0;
    assert_int_equal(call(a, style == HOOK_WRAP ? b : ~b), expected);
    assert_int_equal(calls, 1);
  }
}

static uint64_t clobbering_filter(uint64_t a, uint64_t b) {
  (void)a;
  __asm__ volatile("xor %%ecx, %%ecx; xor %%edx, %%edx; xor %%edi, %%edi; xor %%r8d, %%r8d;"
                   "xor %%r9d, %%r9d; xor %%r10d, %%r10d; xor %%r11d, %%r11d" ::
                       : "rcx", "rdx", "rdi", "r8", "r9", "r10", "r11");
  return b;
}

UNIT_TEST(a_filter_keeps_the_registers_that_a_small_callee_leaves_alone) {
  end = page;
  PUT(0x0f, 0x1f, 0x44, 0, 0, 0xc3); // nop; ret
  struct entry_patch patch;
  assert_true(arch_build_stub(
      (struct code){(uintptr_t)page, (uintptr_t)end},
      &(struct hook){.style = HOOK_FILTER, .handler = (void (*)(void))clobbering_filter},
      page + STUB_AT, &patch));
  memcpy(page, patch.jump, patch.size);
  uint64_t sum;
  __asm__ volatile("mov $1, %%eax; mov $2, %%ecx; mov $4, %%edx; mov $8, %%edi; mov $16, %%r8d;"
                   "mov $32, %%r9d; mov $64, %%r10d; mov $128, %%r11d; call *%%rbx;"
                   "add %%rcx, %%rax; add %%rdx, %%rax; add %%rdi, %%rax; add %%r8, %%rax;"
                   "add %%r9, %%rax; add %%r10, %%rax; add %%r11, %%rax"
                   : "=&a"(sum)
                   : "b"(page)
                   : "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "memory");
  assert_int_equal(sum, 255);
}

#define ASSERT_REFUSED(...)                                                                        \
  do {                                                                                             \
    end = page;                                                                                    \
    PUT(__VA_ARGS__);                                                                              \
    assert_false(hook(HOOK_WRAP));                                                                 \
  } while (0)

UNIT_TEST(an_entry_that_cannot_be_moved_is_refused) {
  ASSERT_REFUSED(0x31, 0xc0, 0xc3);                               // shorter than a jump
  ASSERT_REFUSED(0x55, 0xe8, 0, 1, 0, 0, 0x5d, 0xc3);             // a call
  ASSERT_REFUSED(0x31, 0xc0, 0xff, 0xcf, 0x90, 0x75, 0xfb, 0xc3); // a loop back into the entry
  ASSERT_REFUSED(0xe3, 0x04, 0x90, 0x90, 0x90, 0x90, 0xc3);       // jrcxz
  ASSERT_REFUSED(0xcc, 0x90, 0x90, 0x90, 0x90, 0xc3);             // a debugger's breakpoint
  ASSERT_REFUSED(0x90, 0x06, 0x90, 0x90, 0x90, 0xc3);             // no instruction at all
}

int main(void) {
  page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED || !arch_open_decoder())
    return 1;
  memcpy(page + DATA_AT, "somedata", sizeof "somedata");
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_hooked_function_computes_what_it_did),
      cmocka_unit_test(a_filter_keeps_the_registers_that_a_small_callee_leaves_alone),
      cmocka_unit_test(an_entry_that_cannot_be_moved_is_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
