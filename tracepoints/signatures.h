// What the shim's thread and libuv's poll call are known by, from inside a process and from
// outside.
#pragma once

// The name says what the thread is ready for.
#define ATTACH_THREAD_LOADING "uvscope-load"
#define ATTACH_THREAD_IDLE "uvscope-idle"
#define ATTACH_THREAD_RECORDING "uvscope"

// Where an injected shim and its libraries are loaded from, by number.
#define ATTACH_FILES "/proc/thread-self/fd/"

// How the shim's line on stderr begins when there will be no trace.
#define NOT_RECORDING "not recording: "
#define CANNOT_WRITE "cannot write a trace"

// How many events libuv asks for.
enum { LIBUV_EVENT_CAPACITY = 1024 };
