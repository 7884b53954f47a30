/* The input is the call frame information of an otherwise sound file, in each form in turn. */
#include <endian.h>
#include <zlib.h>
#include <zstd.h>

#include "elf/debug_section.h"
#include "fuzz.h"
#include "unit/elf_fixture.h"

#define TEXT_BYTES 0x800
#define PACKED_BYTES 512

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct {
		const char *name;
		uint64_t flags;
	} forms[] = { { .name = ".eh_frame" },
		      { .name = ".debug_frame" },
		      { .name = ".zdebug_frame" },
		      { .name = ".debug_frame", .flags = SHF_COMPRESSED } };

	for (size_t i = 0; i < COUNT_OF(forms); i++) {
		AUTO(fixture_release) struct elf_fixture fixture = { 0 };

		fixture_add_text(&fixture, cursor_over(NULL, 0), TEXT_BYTES);
		fixture_add_section(&fixture, forms[i].name, SHT_PROGBITS, cursor_over(data, size));
		fixture.sections.items[fixture.sections.count - 1].sh_flags = forms[i].flags;
		fixture_parse_all(fixture_finish(&fixture));
	}
	return 0;
}

static void seed_packed(struct cursor header, const uint8_t *packed, size_t size)
{
	AUTO(buffer_release) struct buffer seed = { 0 };

	buffer_append(&seed, header.at, header.left);
	buffer_append(&seed, packed, size);
	fuzz_seed(seed.bytes, seed.size);
}

static void seed_debug_frames(void)
{
	AUTO(buffer_release) struct buffer plain = { 0 };
	AUTO(buffer_release) struct buffer gnu_header = { 0 };
	uint8_t packed[PACKED_BYTES];
	uLongf size = sizeof(packed);

	fixture_write_sample_debug_frame(&plain);
	fuzz_seed(plain.bytes, plain.size);

	Elf64_Chdr header = { .ch_type = ELF_ZLIB, .ch_size = plain.size };

	compress(packed, &size, plain.bytes, plain.size);
	seed_packed(cursor_over(&header, sizeof(header)), packed, size);
	buffer_append(&gnu_header, "ZLIB", 4);
	buffer_u64(&gnu_header, htobe64(plain.size));
	seed_packed(cursor_over(gnu_header.bytes, gnu_header.size), packed, size);
	header.ch_type = ELF_ZSTD;
	size = ZSTD_compress(packed, sizeof(packed), plain.bytes, plain.size, 1);
	seed_packed(cursor_over(&header, sizeof(header)), packed, size);
}

void fuzz_write_seeds(void)
{
	AUTO(fixture_release) struct elf_fixture fixture = { 0 };

	fixture_add_text(&fixture, cursor_over(NULL, 0), TEXT_BYTES);

	struct cursor seed = fixture_add_sample_eh_frame(&fixture);

	fuzz_seed(seed.at, seed.left);
	seed_debug_frames();
}
