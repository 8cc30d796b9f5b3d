#include "stacks/v8_layout.h"

#include <dlfcn.h>
#include <stdatomic.h>

#include "os/symbol_file.h"

static struct v8_layout layout;
static _Atomic enum { UNREAD, UNKNOWN, ON_TRIAL, TRUSTED } state;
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

static int constant_or(const char *name, int usual) {
  int value = constant(name);
  return value == V8_ABSENT ? usual : value;
}

// Few of these are exported themselves, so they go by their neighbours that are. Every read through
// them checks the type of what it finds. The trial supplies the rest.
static struct v8_offsets derive_offsets(const struct v8_types *types) {
  int length = constant("v8dbg_class_SharedFunctionInfo__length__uint16_t");
  int lazy_positions =
      constant_or("v8dbg_class_Script__compiled_lazy_function_positions__Tagged_Object_",
                  constant("v8dbg_class_Script__compiled_lazy_function_positions__Object"));
  bool has_trusted_space = types->trusted_bytes != V8_ABSENT;
  bool code_starts_with_relocations =
      types->instruction_stream == V8_ABSENT ||
      constant("v8dbg_class_Code__relocation_info__ByteArray") == V8_WORD;
  int deoptimization = code_starts_with_relocations ? 2 * V8_WORD : V8_WORD;
  int instructions = constant_or("v8dbg_class_Code__instruction_start__Address",
                                 deoptimization + (has_trusted_space ? 4 : 3) * V8_WORD);
  return (struct v8_offsets){
      .function_shared = constant("v8dbg_class_JSFunction__shared__SharedFunctionInfo"),
      .shared_scope = length - 3 * V8_WORD,
      .shared_script = length - V8_WORD,
      .script_url = lazy_positions == V8_ABSENT ? 104 : lazy_positions + 2 * V8_WORD,
      .scope_range = constant("v8dbg_scopeinfo_idx_first_vars") > 3 ? 32 : 0,
      .module_kind = -1,
      .bytecode_positions = has_trusted_space ? 24 : 32,
      .code_deoptimization = deoptimization,
      .code_positions = deoptimization + V8_WORD,
      .code_instructions = instructions,
      .code_size = constant_or("v8dbg_class_Code__instruction_size__int", instructions + 16),
      .deoptimization_literals = constant_or("v8dbg_DeoptimizationDataLiteralArrayIndex", 2),
      .deoptimization_shared = constant_or("v8dbg_DeoptimizationDataInliningPositionsIndex", 7) - 1,
      .job_header = has_trusted_space ? 2 * V8_WORD : V8_WORD};
}

void v8_layout_load(void) {
  const char *(*version)(void) = dlsym(RTLD_DEFAULT, "_ZN2v82V810GetVersionEv");
  if (version && state == UNREAD) {
    const struct v8_offsets *known = v8_known_offsets(version());
    layout.type = look_up_types();
    layout.at = known ? *known : derive_offsets(&layout.type);
    layout.bytecode_header = constant("v8dbg_class_BytecodeArray__data__uintptr_t");
    layout.descriptors_header = constant("v8dbg_class_DescriptorArray__header_size__uintptr_t");
    layout.shared_parameters =
        constant("v8dbg_class_SharedFunctionInfo__internal_formal_parameter_count__uint16_t");
    layout.code_header = constant("v8dbg_class_Code__instruction_start__uintptr_t");
    symbol_source_of((uintptr_t)version, &v8_file);
    state = !build_agrees() ? UNKNOWN : known ? TRUSTED : ON_TRIAL;
  }
  dlerror(); // the host must not find a failure of ours there
}

const struct v8_layout *v8_layout(void) {
  return state == TRUSTED ? &layout : NULL;
}

const struct v8_layout *v8_layout_on_trial(void) {
  return state == ON_TRIAL ? &layout : NULL;
}

// The kinds come in the order of ScopeType, in src/common/globals.h. Scripts moved from between
// modules and catch clauses to the front.
void v8_layout_accept(int position_flags, int function_kind) {
  layout.at.position_flags = position_flags;
  layout.at.function_kind = function_kind;
  layout.at.module_kind = layout.type.trusted_bytes == V8_ABSENT ? -1 : function_kind + 1;
  layout.at.block_kind = function_kind + (function_kind == 2 ? 4 : 3);
  state = TRUSTED;
}

void v8_layout_end_trial(void) {
  if (state == ON_TRIAL)
    state = UNKNOWN;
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
