#include "stacks/v8_layout.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>

#include "os/symbol_file.h"

// From each version's src/objects/{js-function,shared-function-info,script,scope-info}.tq,
// code.h and deoptimization-data.h. To add a version, add a row and run tests/stacks on it.
static const struct v8_offsets known_versions[] = {
    {.version = "10.2.", // Node 18
     .function_shared = 24,
     .shared_scope = 16,
     .shared_script = 32,
     .script_url = 104,
     .scope_range = 0,
     .module_kind = -1,
     .function_kind = 2,
     .block_kind = 6,
     .bytecode_positions = 32,
     .code_deoptimization = 16,
     .code_positions = 24,
     .code_size = 40,
     .deoptimization_literals = 2,
     .deoptimization_shared = 6,
     .job_header = 8},
    {.version = "11.3.", // Node 20
     .function_shared = 24,
     .shared_scope = 16,
     .shared_script = 32,
     .script_url = 112,
     .scope_range = 0,
     .module_kind = -1,
     .function_kind = 2,
     .block_kind = 6,
     .bytecode_positions = 32,
     .code_deoptimization = 16,
     .code_positions = 24,
     .code_size = 56,
     .deoptimization_literals = 2,
     .deoptimization_shared = 6,
     .job_header = 8},
    {.version = "12.4.", // Node 22
     .function_shared = 32,
     .shared_scope = 16,
     .shared_script = 32,
     .script_url = 112,
     .scope_range = 0,
     .module_kind = 3,
     .function_kind = 2,
     .block_kind = 6,
     .bytecode_positions = 24,
     .code_deoptimization = 8,
     .code_positions = 16,
     .code_size = 52,
     .deoptimization_literals = 2,
     .deoptimization_shared = 6,
     .job_header = 16},
    {.version = "13.6.", // Node 24
     .function_shared = 32,
     .shared_scope = 24,
     .shared_script = 40,
     .script_url = 112,
     .scope_range = 32,
     .module_kind = 5,
     .function_kind = 4,
     .block_kind = 7,
     .bytecode_positions = 24,
     .code_deoptimization = 8,
     .code_positions = 16,
     .code_size = 56,
     .deoptimization_literals = 3,
     .deoptimization_shared = 7,
     .job_header = 16},
    {.version = "14.6.", // Node 26
     .function_shared = 32,
     .shared_scope = 24,
     .shared_script = 40,
     .script_url = 112,
     .scope_range = 32,
     .module_kind = 5,
     .function_kind = 4,
     .block_kind = 7,
     .bytecode_positions = 24,
     .code_deoptimization = 8,
     .code_positions = 16,
     .code_size = 56,
     .deoptimization_literals = 3,
     .deoptimization_shared = 7,
     .job_header = 16,
     .position_has_two_flags = true},
};

static struct v8_layout layout;
static bool is_known;
static struct symbol_source v8_file;

static int constant(const char *name) {
  const int *value = dlsym(RTLD_DEFAULT, name);
  return value ? *value : V8_ABSENT;
}

static struct v8_types look_up_types(void) {
  return (struct v8_types){
      .function = constant("v8dbg_type_JSFunction__JS_FUNCTION_TYPE"),
      .shared = constant("v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE"),
      .shared_wrapper =
          constant("v8dbg_type_SharedFunctionInfoWrapper__SHARED_FUNCTION_INFO_WRAPPER_TYPE"),
      .scope = constant("v8dbg_type_ScopeInfo__SCOPE_INFO_TYPE"),
      .script = constant("v8dbg_type_Script__SCRIPT_TYPE"),
      .debug_info = constant("v8dbg_type_DebugInfo__DEBUG_INFO_TYPE"),
      .bytecode = constant("v8dbg_type_BytecodeArray__BYTECODE_ARRAY_TYPE"),
      .interpreter_data = constant("v8dbg_type_InterpreterData__INTERPRETER_DATA_TYPE"),
      .code = constant("v8dbg_type_Code__CODE_TYPE"),
      .instruction_stream = constant("v8dbg_type_InstructionStream__INSTRUCTION_STREAM_TYPE"),
      .bytes = constant("v8dbg_type_ByteArray__BYTE_ARRAY_TYPE"),
      .trusted_bytes = constant("v8dbg_type_TrustedByteArray__TRUSTED_BYTE_ARRAY_TYPE"),
      .array = constant("v8dbg_type_FixedArray__FIXED_ARRAY_TYPE"),
      .trusted_array = constant("v8dbg_type_TrustedFixedArray__TRUSTED_FIXED_ARRAY_TYPE"),
      .protected_array = constant("v8dbg_type_ProtectedFixedArray__PROTECTED_FIXED_ARRAY_TYPE"),
      .object = constant("v8dbg_type_JSObject__JS_OBJECT_TYPE"),
      .symbol = constant("v8dbg_type_Symbol__SYMBOL_TYPE"),
      .oddball = constant("v8dbg_type_Oddball__ODDBALL_TYPE"),
      .context_cell = constant("v8dbg_type_ContextCell__CONTEXT_CELL_TYPE"),
      .promise = constant("v8dbg_type_JSPromise__JS_PROMISE_TYPE"),
      .capability = constant("v8dbg_type_PromiseCapability__PROMISE_CAPABILITY_TYPE"),
      .reaction = constant("v8dbg_type_PromiseReaction__PROMISE_REACTION_TYPE"),
      .callable_job = constant("v8dbg_type_CallableTask__CALLABLE_TASK_TYPE"),
      .fulfill_job = constant(
          "v8dbg_type_PromiseFulfillReactionJobTask__PROMISE_FULFILL_REACTION_JOB_TASK_TYPE"),
      .reject_job = constant(
          "v8dbg_type_PromiseRejectReactionJobTask__PROMISE_REJECT_REACTION_JOB_TASK_TYPE"),
      .thenable_job = constant(
          "v8dbg_type_PromiseResolveThenableJobTask__PROMISE_RESOLVE_THENABLE_JOB_TASK_TYPE"),
      .async_function = constant("v8dbg_type_JSAsyncFunctionObject__JS_ASYNC_FUNCTION_OBJECT_TYPE"),
      .async_generator =
          constant("v8dbg_type_JSAsyncGeneratorObject__JS_ASYNC_GENERATOR_OBJECT_TYPE"),
      .generator_request =
          constant("v8dbg_type_AsyncGeneratorRequest__ASYNC_GENERATOR_REQUEST_TYPE"),
      .first_context = constant("v8dbg_FirstContextType"),
      .last_context = constant("v8dbg_LastContextType"),
      .exit_frame = constant("v8dbg_frametype_ExitFrame"),
      .builtin_exit_frame = constant("v8dbg_frametype_BuiltinExitFrame"),
      .api_exit_frame = constant("v8dbg_frametype_ApiCallbackExitFrame"),
  };
}

// A build with compressed pointers, as Electron's, has a known version but another layout.
static bool build_agrees(void) {
  return constant("v8dbg_TaggedSize") == V8_WORD &&
         constant("v8dbg_class_JSFunction__shared__SharedFunctionInfo") ==
             layout.at.function_shared &&
         constant("v8dbg_off_fp_bytecode_offset") == -V8_FRAME_BYTECODE_OFFSET &&
         layout.type.function > 0 && layout.type.shared > 0 && layout.type.scope > 0 &&
         layout.type.script > 0;
}

void v8_layout_load(void) {
  const char *(*version)(void) = dlsym(RTLD_DEFAULT, "_ZN2v82V810GetVersionEv");
  for (size_t i = 0; version && i < sizeof known_versions / sizeof *known_versions; i++) {
    if (strncmp(version(), known_versions[i].version, strlen(known_versions[i].version)) != 0)
      continue;
    layout.at = known_versions[i];
    layout.type = look_up_types();
    layout.bytecode_header = constant("v8dbg_class_BytecodeArray__data__uintptr_t");
    layout.descriptors_header = constant("v8dbg_class_DescriptorArray__header_size__uintptr_t");
    layout.shared_parameters =
        constant("v8dbg_class_SharedFunctionInfo__internal_formal_parameter_count__uint16_t");
    layout.code_header = constant("v8dbg_class_Code__instruction_start__uintptr_t");
    is_known = build_agrees();
    symbol_source_of((uintptr_t)version, &v8_file);
  }
  dlerror(); // the host must not find a failure of ours there
}

const struct v8_layout *v8_layout(void) {
  return is_known ? &layout : NULL;
}

// From Node 24 on the table is not exported.
static const uint8_t *find_bytecode_sizes(size_t *count) {
  enum { ROWS = 3, MIN_BYTECODES = 150, MAX_BYTECODES = 256 };
  struct symbol_file file;
  if (!v8_file.path || !symbol_file_open(&file, v8_file.path, v8_file.bias))
    return NULL;
  size_t size;
  uintptr_t address =
      symbol_file_object(&file, "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE",
                         ROWS * MIN_BYTECODES, ROWS * MAX_BYTECODES, &size);
  symbol_file_close(&file);
  if (!address)
    return NULL;
  const uint8_t *sizes = (const uint8_t *)(v8_file.bias + address);
  while (size && !sizes[size - 1]) // padding, since no bytecode is empty
    size--;
  *count = size / ROWS;
  return size % ROWS ? NULL : sizes;
}

const uint8_t *v8_bytecode_sizes(size_t *count) {
  static atomic_bool tried;
  static const uint8_t *_Atomic sizes;
  static size_t bytecode_count;
  if (!tried && !atomic_exchange(&tried, true))
    sizes = find_bytecode_sizes(&bytecode_count);
  const uint8_t *found = sizes;
  *count = found ? bytecode_count : 0;
  return found;
}
