# shellcheck shell=bash
# A whole arm64 machine in software, with Debian's kernel and no network. Sourced by scripts/arm64.
#
# Its clock counts instructions, one a nanosecond, so the tests' timings hold however slow the
# emulation is. A wait for the host would skew that clock, so every file is in memory.

# Usage: machine_run SYSROOT JOB PATH...  Runs the shell text JOB, with copies of these host paths.
machine_run() (
  sysroot=$1 job=$2
  shift 2
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  mkdir "$work/files"
  install tests/arm64/init.sh "$work/files/init"
  echo "$job" >"$work/files/job"
  cp -rL --parents "$@" "$work/files"
  chmod -R a+rX "$work/files"
  {
    machine_archive "$sysroot" -path './lib/modules' -o -path ./boot -o -name include -o \
      -name '*.a' -o -name doc -o -name locale -o -name man -o -name 'perl*' -o -name 'python*'
    machine_archive "$work/files" -name CMakeFiles
  } >"$work/initrd"
  # shellcheck disable=SC2086 # several options
  nice qemu-system-aarch64 -M virt -cpu max,pauth-impdef=on,sve-max-vq=2 -m 4G -nodefaults \
    -display none -serial stdio -no-reboot ${ARM64_MACHINE:--icount shift=0,sleep=off} \
    -kernel "$sysroot"/boot/vmlinuz-* -initrd "$work/initrd" \
    -append 'quiet panic=-1 mitigations=off' </dev/null | tee "$work/log"
  grep -q '^job status: 0' "$work/log"
)

# Usage: machine_archive FOLDER TEST...  Leaves out what the find(1) test matches.
machine_archive() (
  cd "$1" || exit
  shift
  find . '(' "$@" ')' -prune -o -print | cpio --quiet -o -H newc -R 0:0
)
