/* Generates small ELF files. One segment loads the whole file, and all of it is executable. */
#pragma once

#include "elf/structure.h"

#define FIXTURE_BASE 0x400000
/* The address of the first section. */
#define FIXTURE_TEXT (FIXTURE_BASE + 0x180)
#define FIXTURE_BUILD_ID "0123456789abcdef"

/* A string literal as the bytes and size of a struct cursor. */
#define BYTES(literal)                                          \
	{                                                       \
		(const uint8_t *)(literal), sizeof(literal) - 1 \
	}

/* Zeroed is empty. */
struct elf_fixture {
	struct buffer bytes;
	struct buffer section_names;
	ARRAY(Elf64_Shdr) sections;
	ARRAY(Elf64_Phdr) segments;
	uint64_t entry;
	bool without_sections;
	struct elf_file *elf;
};

struct fixture_fde {
	uint64_t address;
	uint32_t size;
	struct cursor instructions; /* They start from CFA = SP + 8, and a return below it. */
	bool is_signal;
};

struct fixture_symbol {
	const char *name;
	uint64_t address, size;
	uint8_t binding;
	bool is_label;
};

struct fixture_go_function {
	const char *name;
	uint32_t size; /* Each follows the one before, from the start of the text. */
	struct cursor depths;
	uint8_t flags;
};

enum fixture_go_version {
	GO_1_18,
	GO_1_20,
	GO_1_26
};

/* Returns the section's address. */
uint64_t fixture_add_section(struct elf_fixture *fixture, const char *name, uint32_t type,
			     struct cursor contents);
/* @size bytes at FIXTURE_TEXT that begin with @code, and are traps from there on. */
void fixture_add_text(struct elf_fixture *fixture, struct cursor code, size_t size);
/* With its header. Returns the contents, which hold until the fixture next changes. */
struct cursor fixture_add_eh_frame(struct elf_fixture *fixture, const struct fixture_fde *fdes,
				   size_t count);
/* @type is SHT_SYMTAB or SHT_DYNSYM. */
void fixture_add_symbols(struct elf_fixture *fixture, uint32_t type,
			 const struct fixture_symbol *symbols, size_t count);
/* Returns the contents likewise. */
struct cursor fixture_add_go_table(struct elf_fixture *fixture, enum fixture_go_version version,
				   uint64_t text, const struct fixture_go_function *functions,
				   size_t count);
void fixture_add_build_id(struct elf_fixture *fixture, uint8_t last_byte);
/* Some of everything that the parsers read, or all that is of one kind. */
void fixture_add_everything(struct elf_fixture *fixture);
struct cursor fixture_add_sample_eh_frame(struct elf_fixture *fixture);
/* A 32-bit and a 64-bit CIE, and FDEs at FIXTURE_TEXT + 0x40, + 0x90 and + 0xa0, and at 0. */
void fixture_write_sample_debug_frame(struct buffer *out);
struct cursor fixture_add_sample_go_table(struct elf_fixture *fixture,
					  enum fixture_go_version version);

/* Writes the headers, after which `bytes` is the file. Returns it opened. */
struct elf_file *fixture_finish(struct elf_fixture *fixture);
void fixture_release(struct elf_fixture *fixture);

/* Runs every parser on @elf and looks code up in what they give, for sanitizers to watch. */
void fixture_parse_all(struct elf_file *elf);
