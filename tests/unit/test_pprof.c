#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <zlib.h>

#include "base/memory.h"
#include "formats/pprof/pprof.h"
#include "formats/pprof/pprof.pb-c.h"

static const struct stream cpu_stream = { .period = 1000 };

static uint32_t call(struct profile *profile, uint32_t parent, const char *name, uint32_t line,
		     bool inlined)
{
	struct profile_image image = { .path = profile_add_string(profile, "/lib/libfoo.so"),
				       .build_id = profile_add_string(profile, "c0ffee") };
	struct profile_function function = { .address = 0x1000,
					     .image = profile_add_image(profile, image),
					     .name = profile_add_string(profile, name) };
	struct profile_frame frame = { .function = profile_add_function(profile, function),
				       .offset = 0x20,
				       .source = profile_add_string(profile, "foo.c"),
				       .line = line,
				       .inlined = inlined };

	return profile_add_stack(
		profile, (struct profile_stack){ parent, profile_add_frame(profile, frame) });
}

static Pprof__Profile *round_trip(struct profile *profile, const struct stream *stream,
				  const struct sample *samples, size_t count)
{
	AUTO(pprof_release) struct pprof *pprof = pprof_create(profile);
	AUTO(buffer_release) struct buffer packed = { 0 };
	uint8_t plain[4096];

	for (size_t i = 0; i < count; i++)
		pprof_add(pprof, &samples[i]);
	assert_null(pprof_finish(pprof, &(struct pprof_header){ stream, 7, 9, "note" }, &packed));

	z_stream zlib = { .next_in = packed.bytes,
			  .avail_in = packed.size,
			  .next_out = plain,
			  .avail_out = sizeof(plain) };

	assert_int_equal(inflateInit2(&zlib, 16 + MAX_WBITS), Z_OK);
	assert_int_equal(inflate(&zlib, Z_FINISH), Z_STREAM_END);
	assert_int_equal(zlib.total_out, pprof_size(pprof));
	inflateEnd(&zlib);

	Pprof__Profile *decoded = pprof__profile__unpack(NULL, pprof_size(pprof), plain);

	assert_non_null(decoded);
	assert_string_equal(decoded->strings[0], "");
	return decoded;
}

static const Pprof__Location *location_of(const Pprof__Profile *decoded, size_t sample,
					  size_t depth)
{
	assert_true(depth < decoded->samples[sample]->n_locations);
	for (size_t i = 0; i < decoded->n_locations; i++) {
		if (decoded->locations[i]->id == decoded->samples[sample]->locations[depth])
			return decoded->locations[i];
	}
	abort();
}

static const char *name_of(const Pprof__Profile *decoded, size_t sample, size_t depth, size_t line)
{
	uint64_t id = location_of(decoded, sample, depth)->lines[line]->function;

	return decoded->strings[decoded->functions[id - 1]->name];
}

static void inlined_frames_share_their_callers_location(void **state)
{
	AUTO(profile_release) struct profile *profile = profile_create();
	uint32_t outer =
		call(profile, call(profile, ROOT_WHOLE, "main", 1, false), "outer", 2, false);
	struct sample samples[] = {
		{ .count = 3, .weight = 3000, .stack = call(profile, outer, "inner", 3, true) },
		{ .count = 1, .weight = 1000, .stack = outer },
	};
	Pprof__Profile *decoded = round_trip(profile, &cpu_stream, samples, COUNT_OF(samples));
	const Pprof__Location *leaf = location_of(decoded, 0, 0);

	assert_int_equal(decoded->samples[0]->values[0], 3);
	assert_int_equal(decoded->samples[0]->values[1], 3000);
	assert_int_equal(decoded->samples[0]->n_locations, 2);
	assert_string_equal(name_of(decoded, 0, 0, 0), "inner");
	assert_string_equal(name_of(decoded, 0, 0, 1), "outer");
	assert_string_equal(name_of(decoded, 0, 1, 0), "main");
	assert_int_equal(leaf->lines[0]->number, 3);
	assert_int_equal(leaf->address, 0x1020);
	assert_string_equal(decoded->strings[decoded->mappings[leaf->mapping - 1]->build_id],
			    "c0ffee");
	assert_int_equal(location_of(decoded, 1, 0)->n_lines, 1);
	assert_int_equal(decoded->n_locations, 3);
	assert_int_equal(decoded->n_functions, 3);
	pprof__profile__free_unpacked(decoded, NULL);
}

static void stacks_that_are_not_whole_say_so(void **state)
{
	AUTO(profile_release) struct profile *profile = profile_create();
	struct sample samples[] = {
		{ .count = 1, .stack = call(profile, ROOT_NO_TABLE, "inner", 1, true) },
		{ .count = 1, .stack = call(profile, ROOT_DAMAGED, NULL, 0, false) },
		{ .count = 1, .stack = ROOT_WHOLE },
	};
	Pprof__Profile *decoded = round_trip(profile, &cpu_stream, samples, COUNT_OF(samples));

	assert_string_equal(name_of(decoded, 0, 1, 0), "[truncated]");
	assert_string_equal(name_of(decoded, 1, 0, 0), "libfoo.so+0x1000");
	assert_string_equal(name_of(decoded, 1, 1, 0), "[damaged]");
	assert_string_equal(name_of(decoded, 2, 0, 0), "[unknown]");
	pprof__profile__free_unpacked(decoded, NULL);
}

static void names_and_labels_are_valid_text(void **state)
{
	AUTO(profile_release) struct profile *profile = profile_create();
	struct profile_thread thread = { .pid = 42,
					 .comm = profile_add_string(profile, "caf\xc3"),
					 .labels = profile_add_label(profile, 0, "zone", "é") };
	struct sample sample = { .count = 1,
				 .thread = profile_add_thread(profile, thread),
				 .stack = call(profile, ROOT_WHOLE, "\xed\xa0\x80", 0, false) };
	Pprof__Profile *decoded = round_trip(profile, &cpu_stream, &sample, 1);
	Pprof__Label **labels = decoded->samples[0]->labels;

	assert_string_equal(name_of(decoded, 0, 0, 0), "\\xed\\xa0\\x80");
	assert_int_equal(decoded->samples[0]->n_labels, 3);
	assert_string_equal(decoded->strings[labels[0]->text], "caf\\xc3");
	assert_string_equal(decoded->strings[labels[1]->key], "pid");
	assert_int_equal(labels[1]->number, 42);
	assert_string_equal(decoded->strings[labels[2]->text], "é");
	pprof__profile__free_unpacked(decoded, NULL);
}

static void other_events_are_not_called_cpu_time(void **state)
{
	AUTO(profile_release) struct profile *profile = profile_create();
	const struct stream cycles = { .event = "cycles", .event_kind = EVENT_OTHER };
	Pprof__Profile *decoded = round_trip(profile, &cycles, NULL, 0);

	assert_string_equal(decoded->strings[decoded->sample_units[1]->quantity], "cycles");
	assert_string_equal(decoded->strings[decoded->sample_units[1]->unit], "count");
	assert_string_equal(decoded->strings[decoded->comments[0]], "note");
	pprof__profile__free_unpacked(decoded, NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(inlined_frames_share_their_callers_location),
		cmocka_unit_test(stacks_that_are_not_whole_say_so),
		cmocka_unit_test(names_and_labels_are_valid_text),
		cmocka_unit_test(other_events_are_not_called_cpu_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
