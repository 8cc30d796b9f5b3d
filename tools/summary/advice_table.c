// docs/advice.md is made from this table and each row's programs.
#include "summary/advice_table.h"

#define ANY(...) ((const char *const[]){__VA_ARGS__, NULL})

enum {
  CPU = 1 << CAUSE_CPU,
  WAIT = 1 << CAUSE_SYNC_WAIT,
  MICROTASKS = 1 << CAUSE_MICROTASKS,
  CALLBACKS = 1 << CAUSE_CALLBACKS,
  GC = 1 << CAUSE_GC,
  // A call that should not be on the loop is the fault, whether it comes alone or in a flood.
  ANY_CALL = CPU | WAIT | MICROTASKS | CALLBACKS,
  IN_LOOP = (1 << PHASE_OUTSIDE) - 1,
};

const struct advice_row advice_rows[] = {
    // ---- Calls that wait ----
    {.name = "lazy-require",
     .causes = CPU | WAIT | GC,
     .phases = IN_LOOP,
     .frames = {{.function = ANY("require"),
                 .file = ANY("node:internal/modules/*"),
                 .may_call_user = true},
                {.file = ANY("node:internal/modules/*")}},
     .advice = "A module was loaded while the loop was running. Load it at the top of the file, "
               "before the program starts to serve."},
    {.name = "terminal",
     .causes = WAIT,
     .call = ANY("write", "writev"),
     .subject = ANY("/dev/pts/*", "/dev/tty*", "/dev/console"),
     .advice = "Writes to a terminal, as by console.log, block until it has taken the text. Write "
               "less, send the output to a file, or write through fs.createWriteStream on that "
               "descriptor."},
    {.name = "pipe",
     .causes = WAIT,
     .call = ANY("write", "writev"),
     .subject = ANY("pipe:*", "socket:*"),
     .frames = {{.file = ANY("node:fs", "node:internal/stream_base_commons")}},
     .advice = "This write blocks while the reader of the pipe is behind. Speed the reader up, or "
               "write through fs.createWriteStream on that descriptor.",
     .changes_the_call = true},
    {.name = "logging",
     .causes = ANY_CALL,
     .frames = {{.file = ANY("node:internal/console/*", "node:internal/fs/sync_write_stream")}},
     .advice = "Each line of the log is formatted and written on the loop. Log fewer lines, and no "
               "large objects."},
    {.name = "sync-fs",
     .causes = ANY_CALL,
     .frames = {{.function = ANY("*Sync"), .file = ANY("node:fs", "node:internal/fs/*")}},
     .advice =
         "Use this call's form in fs.promises, and await it. If the answer never changes, ask "
         "once at start-up.",
     .changes_the_call = true},
    {.name = "exec-sync",
     .causes = ANY_CALL,
     .frames = {{.function = ANY("*Sync"), .file = ANY("node:child_process")}},
     .advice = "The loop stands still until the child ends. Use execFile or spawn, and await the "
               "result.",
     .changes_the_call = true},
    {.name = "spawn",
     .causes = ANY_CALL,
     .frames = {{.function = ANY("spawn"), .file = ANY("node:child_process")}},
     .advice = "Starting a child forks this process, which takes longer the more memory it has. "
               "Fork a small helper at start-up and have it start the children, or keep one child "
               "running."},
    {.name = "atomics-wait",
     .causes = WAIT,
     .thread = ON_MAIN_THREAD,
     .frames = {{.function = ANY("Atomics.wait")}},
     .advice = "Do not wait for another thread on the loop: use the call's asynchronous form, "
               "Atomics.waitAsync, or a message.",
     .changes_the_call = true},
    {.name = "sqlite",
     .causes = ANY_CALL,
     .frames = {{.package = ANY("better-sqlite3*", "libsql", "@libsql/*")},
                {.function = ANY("node::sqlite::*")}},
     .advice =
         "SQLite runs each query on the thread that asks. Add the index that EXPLAIN QUERY "
         "PLAN shows to be missing, fetch fewer rows, and put many writes in one transaction.",
     .can_move = true},

    // ---- Calls that compute ----
    {.name = "bcrypt",
     .causes = ANY_CALL,
     .frames = {{.function = ANY("*Sync"), .package = ANY("bcrypt")}},
     .advice = "Await bcrypt.hash and bcrypt.compare, which run in the thread pool."},
    {.name = "bcryptjs",
     .causes = ANY_CALL,
     .frames = {{.package = ANY("bcryptjs")}},
     .advice =
         "bcryptjs computes on the loop even when it is awaited. The bcrypt package reads the "
         "same hashes, and its hash and compare run in the thread pool."},
    {.name = "sync-crypto",
     .causes = ANY_CALL,
     .frames = {{.function = ANY("*Sync"), .file = ANY("node:internal/crypto/*")},
                {.file = ANY("node:internal/crypto/sig")}},
     .advice = "Use the form that takes a callback, which runs in the thread pool. Make one large "
               "call in place of many small ones.",
     .changes_the_call = true},
    {.name = "large-digest",
     .causes = CPU,
     .frames = {{.function = ANY("update", "*.update", "hash"),
                 .file = ANY("node:internal/crypto/hash", "node:internal/crypto/cipher")}},
     .advice = "Hash or encrypt less in each turn of the loop, or use crypto.subtle, which runs in "
               "the thread pool.",
     .changes_the_call = true},
    {.name = "sync-zlib",
     .causes = ANY_CALL,
     .frames = {{.function = ANY("*Sync"), .file = ANY("node:zlib")}},
     .advice = "Use zlib's form that takes a callback, or its stream. Both run in the thread pool.",
     .changes_the_call = true},
    {.name = "json-parse",
     .causes = CPU | GC,
     .frames = {{.function = ANY("JSON.parse"), .may_call_user = true}},
     .advice = "Parse less in one turn of the loop: limit the size of this JSON, or take it as "
               "records and parse a few at a time.",
     .can_move = true},
    {.name = "json-stringify",
     .causes = CPU | GC,
     .frames = {{.function = ANY("JSON.stringify"), .may_call_user = true}},
     .advice = "Make less JSON at once: send it in pages, or stream it a record at a time."},
    {.name = "regexp",
     .causes = CPU,
     .frames = {{.function = ANY("RegExp.*")}},
     .advice = "Limit the length of this regular expression's input. If the pattern can match the "
               "same text in many ways, as (a+)* can, rewrite it so that it cannot.",
     .changes_the_call = true},
    {.name = "locale",
     .causes = ANY_CALL | GC,
     .frames = {{.function = ANY("*.toLocale*String", "String.localeCompare", "*Format.constructor",
                                 "Collator.constructor")}},
     .share_of_stall = 0.25, // a new formatter's first use is slow too
     .advice = "Each call sets the locale up again. Make one Intl.DateTimeFormat, NumberFormat or "
               "Collator, and reuse it.",
     .changes_the_call = true},
    {.name = "structured-clone",
     .causes = CPU | GC,
     .frames = {{.function = ANY("structuredClone", "node::worker::*StructuredClone*")}},
     .advice = "structuredClone copies all that the object refers to. Copy only the part that "
               "changes, and share the rest.",
     .changes_the_call = true},
    {.name = "post-message",
     .causes = CPU | GC,
     .frames = {{.function = ANY("node::worker::Message::Serialize",
                                 "node::worker::Message::Deserialize")}},
     .advice = "A message is copied object by object, on the sender's loop and on the receiver's. "
               "Send less at once, or put the data in a typed array and transfer its buffer."},
    {.name = "package",
     .causes = CPU,
     .frames = {{.package = ANY("*")}},
     .advice = "The work is a dependency's. Give it less at a time, with a turn of the loop "
               "between the calls, or keep its results.",
     .can_move = true},
    {.name = "sort",
     .causes = CPU,
     .frames = {{.function = ANY("*Array.sort", "*Array.toSorted")}},
     .share_of_stall = 0.25, // it is not on the stacks of its comparator
     .advice = "A sort cannot be paused. Sort fewer items, keep them in order as they come, or let "
               "the database sort them.",
     .can_move = true},
    {.name = "array-search",
     .causes = CPU,
     .frames = {{.function = ANY("Array.includes", "Array.indexOf", "Array.lastIndexOf")}},
     .advice = "Each search reads through the array. Put the items in a Set or a Map."},

    // ---- Floods ----
    {.name = "promises",
     .causes = MICROTASKS,
     .frames = {{.function = ANY("*RunMicrotasks*"), .may_call_user = true}},
     .advice = "Awaiting what is ready already does not let the loop go on. Break the chain every "
               "few milliseconds by awaiting setImmediate() from node:timers/promises."},
    {.name = "ticks",
     .causes = MICROTASKS,
     .advice = "Ticks and promise jobs all run before the loop goes on. Break the chain with "
               "setImmediate in place of process.nextTick."},
    {.name = "timers",
     .causes = CALLBACKS,
     .phases = 1 << PHASE_TIMERS,
     .advice = "Many timers came due in one turn. Spread their times out, or have one timer work "
               "through a queue, a few items at a time."},
    {.name = "immediates",
     .causes = CALLBACKS,
     .phases = 1 << PHASE_CHECK,
     .advice = "Immediates that are queued together all run in one turn. Queue each only when the "
               "one before it is done."},
    {.name = "messages",
     .causes = CALLBACKS,
     .frames = {{.function = ANY("node::worker::MessagePort::OnMessage"), .may_call_user = true},
                {.file = ANY("node:internal/per_context/messageport"), .may_call_user = true}},
     .advice = "All the messages that wait at a port are handled in one turn. Have the sender wait "
               "until the receiver asks for more, or queue them and handle a few in each turn."},
    {.name = "io-burst",
     .causes = CALLBACKS,
     .phases = 1 << PHASE_POLL,
     .advice =
         "Many requests or results came in together, and were handled in one turn. Limit how "
         "many are under way at once, make each cheaper, or share them among more processes."},

    // ---- The rest ----
    {.name = "gc",
     .causes = GC,
     .advice = "Collections take longer the more objects are alive. Keep fewer (a heap snapshot "
               "shows which), and hold bulk data in Buffers or typed arrays."},
    // Any other call into Node may be one that cannot be cut up. Reading a clock is no such call.
    {.causes = CPU,
     .frames = {{.file =
                     ANY("!node:internal/perf/*", "!node:internal/process/per_thread", "node:*")}}},
    {.name = "long-pieces",
     .causes = CPU,
     .phases = 1 << PHASE_CHECK,
     .needs_culprit = true,
     .advice = "This runs from setImmediate, but does too much in one go. Stop after a few "
               "milliseconds, and go on in the next turn.",
     .can_move = true},
    {.name = "computation",
     .causes = CPU,
     .thread = ON_MAIN_THREAD,
     .needs_culprit = true,
     .advice =
         "Move this computation to a Worker, or cut it into pieces of a few milliseconds with "
         "setImmediate between them."},
    {.name = "serving-worker",
     .causes = CPU,
     .thread = ON_WORKER,
     .needs_culprit = true,
     .advice = "This thread answers nothing while it computes. Cut the work into pieces of a few "
               "milliseconds with setImmediate between them."},
    {.name = "c-computation",
     .is_for_other_programs = true,
     .causes = CPU,
     .needs_culprit = true,
     .advice =
         "Move this computation to the pool with uv_queue_work, or cut it into pieces that an "
         "idle handle runs one at a time."},
    {.name = "c-wait",
     .is_for_other_programs = true,
     .causes = WAIT,
     .needs_culprit = true,
     .advice = "Use libuv's asynchronous form of this call, or make it in uv_queue_work."},
};

const size_t advice_row_count = G_N_ELEMENTS(advice_rows);
