#include "jitdump_fixture.h"

#include <byteswap.h>
#include <string.h>

static void put_u32(struct jitdump_fixture *dump, uint32_t value)
{
	buffer_u32(&dump->file, dump->is_swapped ? bswap_32(value) : value);
}

static void put_u64(struct jitdump_fixture *dump, uint64_t value)
{
	buffer_u64(&dump->file, dump->is_swapped ? bswap_64(value) : value);
}

static void begin_record(struct jitdump_fixture *dump, uint32_t kind, uint64_t time)
{
	dump->record_start = dump->file.size;
	put_u32(dump, kind);
	put_u32(dump, 0);
	put_u64(dump, time);
}

static void end_record(struct jitdump_fixture *dump, size_t zeros)
{
	memset(buffer_extend(&dump->file, zeros), 0, zeros);

	uint32_t size = dump->file.size - dump->record_start;

	size = dump->is_swapped ? bswap_32(size) : size;
	memcpy(dump->file.bytes + dump->record_start + 4, &size, sizeof(size));
}

void jitdump_fixture_header(struct jitdump_fixture *dump, uint32_t padding, uint64_t flags)
{
	const uint32_t words[] = { 0x4a695444, 1, 40, 62, padding, 4242 };

	for (size_t i = 0; i < sizeof(words) / sizeof(*words); i++)
		put_u32(dump, words[i]);
	put_u64(dump, 0);
	put_u64(dump, flags);
}

void jitdump_fixture_load(struct jitdump_fixture *dump, uint64_t time, uint64_t address,
			  uint64_t size, const char *name, bool has_code)
{
	begin_record(dump, 0, time);
	put_u64(dump, 0);
	put_u64(dump, 0);
	put_u64(dump, address);
	put_u64(dump, size);
	put_u64(dump, 0);
	buffer_string(&dump->file, name);
	end_record(dump, has_code ? size : 0);
}

void jitdump_fixture_move(struct jitdump_fixture *dump, uint64_t time, uint64_t from, uint64_t to,
			  uint64_t size)
{
	begin_record(dump, 1, time);
	put_u64(dump, 0);
	put_u64(dump, 0);
	put_u64(dump, from);
	put_u64(dump, to);
	put_u64(dump, size);
	end_record(dump, 8);
}

void jitdump_fixture_debug(struct jitdump_fixture *dump, uint64_t address,
			   const struct jitdump_row *rows, size_t count)
{
	begin_record(dump, 2, 0);
	put_u64(dump, address);
	put_u64(dump, count);
	for (size_t i = 0; i < count; i++) {
		put_u64(dump, rows[i].address);
		put_u32(dump, rows[i].line);
		put_u32(dump, 0);
		buffer_string(&dump->file, rows[i].file);
	}
	end_record(dump, 0);
}

void jitdump_fixture_other(struct jitdump_fixture *dump, uint32_t kind, size_t size)
{
	begin_record(dump, kind, 0);
	end_record(dump, size);
}
