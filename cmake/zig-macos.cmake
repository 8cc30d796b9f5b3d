# Cross-compiles for macOS with zig, which brings the system's headers. Set CMAKE_SYSTEM_PROCESSOR to
# arm64 or x86_64. The environment's ZIG names the program, unless it is on PATH.
set(CMAKE_SYSTEM_NAME Darwin)
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES CMAKE_SYSTEM_PROCESSOR)

find_program(ZIG NAMES $ENV{ZIG} zig REQUIRED)
string(REPLACE arm64 aarch64 zig_cpu ${CMAKE_SYSTEM_PROCESSOR})
set(CMAKE_C_COMPILER ${ZIG} cc -target ${zig_cpu}-macos.13.0)

# GNU ar cannot index Mach-O objects. CMake insists on the last tool, though it never runs here.
find_program(CMAKE_AR llvm-ar REQUIRED)
find_program(CMAKE_RANLIB llvm-ranlib REQUIRED)
find_program(CMAKE_INSTALL_NAME_TOOL NAMES llvm-install-name-tool llvm-install-name-tool-14 true)
