#include "formats/import.h"

#include <ctype.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "profile/languages.h"

void import_init(struct import *import, const struct import_options *options)
{
	*import = (struct import){ .options = *options,
				   .profile = profile_create(),
				   .stream = { .event = "cpu-clock", .event_kind = EVENT_CPU } };
	if (options->host)
		snprintf(import->stream.host, sizeof(import->stream.host), "%s", options->host);
}

void import_release(struct import *import)
{
	profile_destroy(import->profile);
	array_release(&import->samples);
	array_release(&import->intervals);
	array_for_each(note, &import->notes)
		free(*note);
	array_release(&import->notes);
	error_free(import->first_title);
}

uint64_t import_assume_period(struct import *import)
{
	import->assumed_frequency = !import->options.frequency;
	return NS_PER_SECOND / (import->options.frequency ?: IMPORT_DEFAULT_FREQUENCY);
}

uint32_t import_add_image(struct import *import, const char *path, enum image_kind kind)
{
	struct profile_image image = { .path = profile_add_string(import->profile, path),
				       .kind = kind };

	/* The hash has a new seed in each run, so no recorded process has this key. */
	if (kind == IMAGE_JIT && !language_of_image(path))
		image.process = hash_bytes(path, strlen(path)) | 1;
	return profile_add_image(import->profile, image);
}

uint32_t import_add_thread(struct import *import, struct profile_thread thread)
{
	thread.host = profile_add_string(import->profile, import->stream.host);
	thread.labels = import->labels;
	return profile_add_thread(import->profile, thread);
}

struct error *import_add_sample(struct import *import, struct sample sample)
{
	if (import->samples.count >= IMPORT_SAMPLE_LIMIT)
		return error_new("over the limit of %d samples in one import; split the file",
				 IMPORT_SAMPLE_LIMIT);
	if (profile_memory(import->profile) > IMPORT_DICTIONARY_LIMIT)
		return error_new("over the limit of %d MiB of distinct stacks in one import; "
				 "split the file",
				 IMPORT_DICTIONARY_LIMIT >> 20);
	if (sample.weight > INT64_MAX - import->weight)
		return error_new("the counts times their periods add up to over 2^63");
	import->count += sample.count;
	import->weight += sample.weight;
	array_push(&import->samples, sample);
	return NULL;
}

struct error *import_pass_title(struct import *import, struct error *why)
{
	if (import->samples.count)
		return why;
	if (import->title_lines++)
		error_free(why);
	else
		import->first_title = why;
	return NULL;
}

struct error *import_check_samples(struct import *import)
{
	if (import->samples.count)
		return NULL;
	if (import->other_events)
		return error_new("no sample is of the event '%s'", import->options.event);
	return import->first_title ? TAKE(import->first_title) : error_new("it holds no samples");
}

bool import_parse_number(const char *text, size_t length, unsigned base, uint64_t *out)
{
	uint64_t value = 0;

	for (size_t i = 0; i < length; i++) {
		unsigned char byte = text[i];
		unsigned digit = byte <= '9' ? byte - '0' : (byte | 0x20) - 'a' + 10;

		if (!isxdigit(byte) || digit >= base ||
		    __builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit, &value))
			return false;
	}
	*out = value;
	return length > 0;
}

bool import_cut_suffix(char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	if (length <= suffix_length || strcmp(text + length - suffix_length, suffix) != 0)
		return false;
	text[length - suffix_length] = '\0';
	return true;
}

bool import_cut_offset(char *text, uint64_t *out)
{
	char *plus = strrchr(text, '+');

	if (!plus || plus == text || strncmp(plus, "+0x", 3) != 0 ||
	    !import_parse_number(plus + 3, strlen(plus + 3), 16, out))
		return false;
	*plus = '\0';
	return true;
}
