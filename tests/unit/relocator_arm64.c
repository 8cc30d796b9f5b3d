// Hooks arm64 functions with every kind of first instruction, and runs them in an emulated CPU.
#include <string.h>
#include <sys/mman.h>
#include <unicorn/unicorn.h>

#include "patch/arch.h"
#include "support/unit.h"

// The emulator sees the arena at the host's own addresses. Stubs lie at its start.
enum {
  REACH = 1 << 27,
  FUNCTION_AT = 100 << 20,
  STACK_AT = 0x8000,
  HANDLER_AT = 0x9000,
  EXIT_AT = 0xa000,
  ARENA_SIZE = REACH + (1 << 20),
};

#define NOP 0xd503201f
#define RET 0xd65f03c0
#define BTI_C 0xd503245f
#define PACIASP 0xd503233f
#define PACIBSP 0xd503237f
#define HANDLER_COUNT 28 // the register in which handlers count their calls

static uint8_t *arena;
static uc_engine *cpu;
static uint32_t *start;
static uint32_t *end;

static void put(const uint32_t *words, size_t size) {
  memcpy(end, words, size);
  end += size / sizeof *words;
}

#define PUT(...) put((const uint32_t[]){__VA_ARGS__}, sizeof((const uint32_t[]){__VA_ARGS__}))

static void begin_at(size_t offset) {
  start = end = (uint32_t *)(arena + offset);
}

static struct code written(void) {
  return (struct code){(uintptr_t)start, (uintptr_t)end};
}

// A wrapper that goes on to the original, and a filter that clobbers all that it may.
static void write_handlers(void) {
  begin_at(HANDLER_AT);
  PUT(0x9100079c, 0xd61f0040); // add x28, x28, #1; br x2
  PUT(0x9100079c, 0xaa2103e0); // add x28, x28, #1; mvn x0, x1
  for (uint32_t number = 1; number <= 18; number++)
    PUT(0xd2800000 | number); // mov xN, #0
  PUT(RET);
}

static bool hook(enum hook_style style) {
  uintptr_t handler = (uintptr_t)arena + HANDLER_AT + (style == HOOK_FILTER ? 8 : 0);
  struct hook hook = {.style = style, .handler = (void (*)(void))handler, .argument_count = 2};
  struct entry_patch patch;
  if (!arch_build_stub(written(), &hook, arena, &patch))
    return false;
  assert_int_equal(arena[ARCH_STUB_SIZE], 0);
  memcpy((void *)patch.address, patch.jump, patch.size);
  return true;
}

struct state {
  uint64_t x[29];
  uint64_t vector[2];
  uint64_t sp, flags;
};

static void exchange(struct state *state, bool is_write) {
  int numbers[32] = {[29] = UC_ARM64_REG_Q0, UC_ARM64_REG_SP, UC_ARM64_REG_NZCV};
  void *values[32] = {[29] = state->vector, &state->sp, &state->flags};
  for (int i = 0; i < 29; i++) {
    numbers[i] = UC_ARM64_REG_X0 + i;
    values[i] = &state->x[i];
  }
  assert_int_equal(is_write ? uc_reg_write_batch(cpu, numbers, values, 32)
                            : uc_reg_read_batch(cpu, numbers, values, 32),
                   UC_ERR_OK);
}

static struct state call(struct state state) {
  uint64_t exit = (uintptr_t)arena + EXIT_AT;
  uc_ctl_remove_cache(cpu, (uintptr_t)arena, (uintptr_t)arena + ARCH_STUB_SIZE);
  uc_ctl_remove_cache(cpu, (uintptr_t)start, (uintptr_t)end);
  uc_reg_write(cpu, UC_ARM64_REG_LR, &exit);
  exchange(&state, true);
  assert_int_equal(uc_emu_start(cpu, (uintptr_t)start, exit, 0, 0), UC_ERR_OK);
  exchange(&state, false);
  state.x[16] = state.x[17] = 0; // any call may clobber these
  return state;
}

static struct state random_state(uint64_t *seed) {
  struct state state = {.sp = (uintptr_t)arena + STACK_AT, .flags = random_below(seed, 16) << 28};
  for (int i = 0; i < HANDLER_COUNT; i++)
    state.x[i] = random_below(seed, 3) ? random_next(seed) : 0;
  return state;
}

// Each works on x0 or v0. A branch skips the instruction after it. Literals lie before or after.
static uint32_t random_instruction(uint64_t *seed) {
  uint32_t bits = (uint32_t)random_next(seed);
  uint32_t literal = (bits & 1 ? 0x400 + bits % 64 : 0x7fc00 - bits % 64) << 5;
  const uint32_t choices[] = {
      0x8b010000,                                   // add x0, x0, x1
      0x10000000 | (bits & 0xe0ffffe0),             // adr or adrp
      0x18000000 | (bits & 0xc0000000) | literal,   // ldr w or x, ldrsw or prfm
      0x1c000000 | (bits >> 8) % 3 << 30 | literal, // ldr s, d or q
      0x14000002,                                   // b
      0x54000040 | (bits & 0xf),                    // b.cond
      0x34000040 | (bits & 0x81000000),             // cbz or cbnz
      0x36000040 | (bits & 0x81f80000),             // tbz or tbnz
  };
  return choices[random_below(seed, sizeof choices / sizeof *choices)];
}

static void write_random_function(uint64_t *seed) {
  static const uint32_t openings[][2] = {{0}, {BTI_C}, {PACIASP}, {PACIBSP}, {BTI_C, PACIASP}};
  const uint32_t *opening = openings[random_below(seed, sizeof openings / sizeof *openings)];
  begin_at(FUNCTION_AT - 16 + 4 * random_below(seed, 8)); // on either side of a page's end
  uint32_t closing = NOP;
  for (int i = 0; i < 2 && opening[i]; i++) {
    PUT(opening[i]);
    closing = opening[i] == BTI_C ? NOP : opening[i] | 0x80; // autiasp or autibsp
  }
  PUT(random_instruction(seed), 0x91048c00, 0xca010000); // add x0, x0, #0x123; eor x0, x0, x1
  PUT(closing, RET);
}

UNIT_TEST(a_hooked_function_computes_what_it_did_and_keeps_the_other_registers) {
  uint64_t seed = 8;
  for (int i = -8192; i < 8192; i++)
    arena[FUNCTION_AT + i] = (uint8_t)random_next(&seed);
  for (int round = 0; round < 2000; round++) {
    write_random_function(&seed);
    enum hook_style style = round % 2 ? HOOK_WRAP : HOOK_FILTER;
    struct state before = random_state(&seed);
    struct state expected = call(before);
    uint32_t first = *start;
    assert_false(arch_is_hooked((uintptr_t)start));
    assert_true(hook(style));
    assert_true(arch_is_hooked((uintptr_t)start));
    assert_int_equal(*start == first, first == BTI_C || first == PACIASP || first == PACIBSP);
    before.x[1] = style == HOOK_FILTER ? ~before.x[1] : before.x[1];
    struct state actual = call(before);
    expected.x[HANDLER_COUNT]++;
    expected.x[2] = style == HOOK_WRAP ? actual.x[2] : expected.x[2];
    assert_memory_equal(&actual, &expected, sizeof actual);
  }
}

// Or the test above could not tell whether stubs keep signatures balanced.
UNIT_TEST(the_emulator_signs_return_addresses) {
  begin_at(FUNCTION_AT);
  PUT(PACIASP, 0xaa1e03e0, 0xd50323bf, PACIBSP, 0xaa1e03e1, 0xd50323ff); // mov x0 and x1, lr
  PUT(0xca1e0000, 0xca1e0021, RET);                                      // eor each with lr
  uint64_t signatures[2] = {0};
  for (uint64_t depth = 0; depth < 64; depth += 16) { // one in 128 is 0 by chance
    struct state after = call((struct state){.sp = (uintptr_t)arena + STACK_AT - depth});
    signatures[0] |= after.x[0];
    signatures[1] |= after.x[1];
  }
  assert_true(signatures[0] && signatures[1]);
}

#define ASSERT_REFUSED(...)                                                                        \
  do {                                                                                             \
    begin_at(FUNCTION_AT);                                                                         \
    PUT(__VA_ARGS__);                                                                              \
    assert_false(hook(HOOK_WRAP));                                                                 \
  } while (0)

UNIT_TEST(an_entry_that_cannot_be_moved_is_refused) {
  ASSERT_REFUSED(BTI_C);                    // nothing to replace
  ASSERT_REFUSED(0x94000100, RET);          // bl
  ASSERT_REFUSED(0xd63f0020, RET);          // blr x1
  ASSERT_REFUSED(0xd4200000, RET);          // a debugger's breakpoint
  ASSERT_REFUSED(0, RET);                   // no instruction at all
  ASSERT_REFUSED(NOP, 0xb5ffffe0, RET);     // a loop back to the entry
  ASSERT_REFUSED(BTI_C, NOP, 0x17ffffff);   // ... or to just after its landing pad
  ASSERT_REFUSED(0x15ffffff);               // a jump to what the stub cannot reach
  ASSERT_REFUSED(0xd50324ff, PACIASP, RET); // pacm
}

UNIT_TEST(a_jump_reaches_128_megabytes_and_no_further) {
  begin_at(REACH);
  PUT(0x91000400, RET); // add x0, x0, #1
  assert_true(hook(HOOK_FILTER));
  assert_int_equal(call((struct state){.x = {41}, .sp = (uintptr_t)arena + STACK_AT}).x[0], 42);
  begin_at(REACH + 4);
  PUT(0x91000400, RET);
  assert_false(hook(HOOK_FILTER));
}

UNIT_TEST(callees_are_found_directly_and_through_slots) {
  begin_at(FUNCTION_AT);
  PUT(0x94000100, 0x14000001);             // bl +0x400; b within the function
  PUT(0xb0000003, 0xf9400863, 0xd63f0060); // adrp x3, +1 page; ldr x3, [x3, #16]; blr x3
  PUT(0xaa0003e3, 0xd63f0060);             // mov x3, x0; blr x3
  PUT(0x17fffff0);                         // b -0x40
  uintptr_t at = (uintptr_t)start;
  uintptr_t targets[8];
  assert_int_equal(arch_callees(written(), targets, 8), 3);
  assert_memory_equal(targets, ((uintptr_t[]){at + 0x400, at + 0x1010, at + 28 - 0x40}), 24);
  assert_int_equal(arch_callees(written(), targets, 1), 1);
}

#define ASSERT_SLOT(distance, ...)                                                                 \
  do {                                                                                             \
    begin_at(FUNCTION_AT);                                                                         \
    PUT(__VA_ARGS__);                                                                              \
    assert_int_equal(arch_plt_slot((uintptr_t)start),                                              \
                     (distance) ? (uintptr_t)start + (distance) : 0);                              \
  } while (0)

UNIT_TEST(each_linkers_plt_entry_names_its_slot) {
  ASSERT_SLOT(0x1018, 0xb0000010, 0xf9400e11, 0x91006210, 0xd61f0220);
  ASSERT_SLOT(0x1018, BTI_C, 0xb0000010, 0xf9400e11, 0x91006210, 0xd503219f, 0xd61f0220);
  ASSERT_SLOT(0x1018, 0xb0000010, 0xf9400e10, 0xd61f0200); // Mach-O
  ASSERT_SLOT(0, 0xb0000010, 0x91006210, 0xd61f0200);      // a veneer, which has no slot
  ASSERT_SLOT(0, 0xb0000001, 0xf9400c21, 0xd61f0020);      // a function that ends in a tail call
}

static void set_bits_of_level(uint32_t op1, uint64_t bits) {
  uc_arm64_cp_reg control = {.op0 = 3, .op1 = op1, .crn = 1, .crm = 1};
  uc_reg_read(cpu, UC_ARM64_REG_CP_REG, &control);
  control.val |= bits;
  uc_reg_write(cpu, UC_ARM64_REG_CP_REG, &control);
}

// Each exception level has to allow it.
static int enable_pointer_authentication(__attribute__((unused)) void **state) {
  set_bits_of_level(6, 1 << 17 | 1 << 16 | 1 << 10 | 1); // SCR_EL3: API, APK, RW and NS
  set_bits_of_level(4, 3ULL << 40);                      // HCR_EL2: API and APK
  begin_at(FUNCTION_AT);
  PUT(0xd5381001, 0xaa000021, 0xd5181001, RET); // sctlr_el1 |= x0
  call((struct state){.x = {3ULL << 30}});      // EnIA and EnIB
  return 0;
}

int main(void) {
  arena = mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (arena == MAP_FAILED || uc_open(UC_ARCH_ARM64, UC_MODE_ARM, &cpu) ||
      uc_ctl_set_cpu_model(cpu, UC_CPU_ARM64_MAX) ||
      uc_mem_map_ptr(cpu, (uintptr_t)arena, ARENA_SIZE, UC_PROT_ALL, arena))
    return 1;
  write_handlers();
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_hooked_function_computes_what_it_did_and_keeps_the_other_registers),
      cmocka_unit_test(the_emulator_signs_return_addresses),
      cmocka_unit_test(an_entry_that_cannot_be_moved_is_refused),
      cmocka_unit_test(a_jump_reaches_128_megabytes_and_no_further),
      cmocka_unit_test(callees_are_found_directly_and_through_slots),
      cmocka_unit_test(each_linkers_plt_entry_names_its_slot),
  };
  int failures = cmocka_run_group_tests(tests, enable_pointer_authentication, NULL);
  uc_close(cpu);
  return failures;
}
