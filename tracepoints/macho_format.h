// The parts of the 64-bit Mach-O format that uvscope reads, after <mach-o/loader.h> and
// <mach-o/nlist.h>. They are spelled out here so that the readers also build, and are tested, on
// Linux.
#pragma once

#include <stdint.h>

#define MACHO_MAGIC 0xfeedfacfU
#define MACHO_IN_SHARED_CACHE 0x80000000U
#define MACHO_COMMAND_LOADER_INFO_ONLY 0x80000022U
#define MACHO_COMMAND_EXPORTS 0x80000033U

enum {
  MACHO_CPU_X86_64 = 0x01000007,
  MACHO_CPU_ARM64 = 0x0100000c,
  MACHO_TYPE_PROGRAM = 2,

  MACHO_COMMAND_SYMBOLS = 0x02,
  MACHO_COMMAND_DYNAMIC_SYMBOLS = 0x0b,
  MACHO_COMMAND_SEGMENT = 0x19,
  MACHO_COMMAND_UUID = 0x1b,
  MACHO_COMMAND_SIGNATURE = 0x1d,
  MACHO_COMMAND_FUNCTION_STARTS = 0x26,
  MACHO_COMMAND_DATA_IN_CODE = 0x29,

  MACHO_SECTION_TYPE = 0xff,
  MACHO_SECTION_STRINGS = 2,
  MACHO_SECTION_POINTERS = 6,
  MACHO_SECTION_LAZY_POINTERS = 7,
  MACHO_SECTION_HAS_CODE = 0x400,

  MACHO_SYMBOL_KIND = 0xee, // the bits that mark a debugger's entry, and those of the type
  MACHO_SYMBOL_IN_SECTION = 0x0e,
};

struct macho_header {
  uint32_t magic, cpu, cpu_subtype, type, command_count, commands_size, flags, reserved;
};

struct macho_command {
  uint32_t type, size;
};

struct macho_section {
  char name[16], segment[16];
  uint64_t address, size;
  uint32_t offset, alignment, relocations, relocation_count, flags, first_indirect, reserved[2];
};

struct macho_segment {
  struct macho_command command;
  char name[16];
  uint64_t address, size, offset, file_size;
  uint32_t most_protection, protection, section_count, flags;
  struct macho_section sections[];
};

// A command that points to a range of the file.
struct macho_data {
  struct macho_command command;
  uint32_t offset, size;
};

struct macho_loader_info {
  struct macho_command command;
  uint32_t fixups[8], exports_offset, exports_size;
};

struct macho_symbol_table {
  struct macho_command command;
  uint32_t offset, count, names_offset, names_size;
};

struct macho_dynamic_symbols {
  struct macho_command command;
  uint32_t groups[12], indirect_offset, indirect_count;
};

struct macho_symbol {
  uint32_t name;
  uint8_t type, section;
  uint16_t description;
  uint64_t address;
};

struct macho_data_in_code {
  uint32_t offset;
  uint16_t size, kind;
};

struct macho_uuid {
  struct macho_command command;
  uint8_t bytes[16];
};
