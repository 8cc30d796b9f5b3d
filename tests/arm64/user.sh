# shellcheck shell=bash
# Runs arm64 programs one at a time under qemu-aarch64. Sourced by scripts/arm64.

# The scenarios that need no sleeping stack, no arm64 child process and no true share of time.
user_scenarios=(
  'poll timeout|every timeout|is infinite|still one poll|phase outside|nested loop|thread has its own identity|a hang before'
  '^pool(-static)?: |cancelled jobs|only grows|N file calls|real names|slow-I/O cap|stuck pool'
  '^a top-level block in (CommonJS|an ES|execSync)|not idle time|utilization agrees|turns agree'
  '^(regex|inlined|parse|afterAwait): |blocking addon|in a dependency|source map|cpu-prof'
  '1024 workers|exit while Workers|same descriptors'
)

# Usage: user_run_scenarios FILE...
user_run_scenarios() {
  nice node --test --test-concurrency=1 "${user_scenarios[@]/#/--test-name-pattern=}" "$@"
}

# Usage: user_wrap SYSROOT ARM64_BUILD NODE HOST_BUILD FOLDER
# Lays FOLDER out like a build, with this machine's command and a wrapper for each arm64 program.
user_wrap() {
  local sysroot=$1 arm64=$2 node=$3 host=$4 folder=$5 file
  rm -rf "$folder"
  mkdir -p "$folder"/{bin,lib,programs,root/usr}
  cp "$host/bin/uvscope" "$folder/bin"
  cp "$host/lib/libuvscope.so" "$folder/lib"
  # qemu looks in this root for every path first, so it holds nothing but libraries.
  ln -s "$sysroot/lib" "$folder/root"
  ln -s "$sysroot/usr/lib" "$folder/root/usr"
  aarch64-linux-gnu-gcc -D_GNU_SOURCE -shared -fPIC -o "$folder/read_own_memory.so" \
    tests/arm64/read_own_memory.c
  aarch64-linux-gnu-gcc -Ishim -o "$folder/guarded_page" tests/arm64/guarded_page.c \
    shim/patch/arch_arm64.c
  user_write_wrapper "$folder/guarded_page" "$folder/programs/guarded_page"
  user_write_wrapper "$node" "$folder/node"
  for file in "$arm64"/programs/*; do
    case $file in
    *.so | *.node) ln -s "$file" "$folder/programs" ;;
    *) user_write_wrapper "$file" "$folder/programs/${file##*/}" ;;
    esac
  done
}

# The wrapper's shell gets the host's shim, and the program gets the arm64 one in its place.
# With ARM64_BARE set, the emulator is left as a user would meet it.
user_write_wrapper() {
  cat >"$2" <<WRAPPER
#!/usr/bin/env bash
export LD_PRELOAD=\${LD_PRELOAD//'$folder/lib'/'$arm64/lib'}
[[ \${ARM64_BARE:-} ]] || LD_PRELOAD+=':$folder/read_own_memory.so'
exec qemu-aarch64-static -cpu max,pauth-impdef=on -L '$folder/root' '$1' "\$@"
WRAPPER
  chmod +x "$2"
}
