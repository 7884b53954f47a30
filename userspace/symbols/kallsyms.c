/*
 * kallsyms gives no sizes. A symbol runs up to the next one of its own module, and the symbols that
 * are not code only end the one before them.
 */
#include "symbols/kallsyms.h"

#include <ctype.h>
#include <errno.h>
#include <pthread.h>
#include <sys/param.h>

#include "arch.h"
#include "base/hash.h"
#include "symbols/name_store.h"

#define MAX_SYMBOLS (1 << 23)
#define MAX_FUNCTION_BYTES (1 << 20)
#define NOT_CODE 0xff

struct __attribute__((packed)) entry {
	uint64_t address;
	uint32_t name : 24; /* In the store, as "name" or "name\t[module". */
	uint32_t cost : 8;  /* Of symbols that share an address, the lowest wins. */
};

struct listing {
	ARRAY(struct entry) entries; /* By address, one for each. */
	struct buffer names;
	bool hidden;
};

/* Code that the kernel has announced, with its size. */
struct announced {
	uint64_t start;
	uint32_t size;
	char *name, *module;
};

/* A reading of the file, which takes a tenth of a second of CPU and so has a thread of its own. */
struct reading {
	pthread_t thread;
	FILE *file; /* NULL if none is under way. */
	struct listing listing;
	struct error *err;
};

struct kallsyms {
	char *path, *modules_path;
	uint64_t modules_hash;
	uint64_t version;
	struct listing listing;
	struct reading reading;
	ARRAY(uint64_t) removed; /* During the reading, which may already have listed them. */
	struct error *failure;   /* Of the last reading, until it is reported. */
	ARRAY(struct announced) announced;
	char found[MAX_NAME_BYTES];
};

static void listing_release(struct listing *listing)
{
	array_release(&listing->entries);
	buffer_release(&listing->names);
}

static uint8_t cost_of(char type, const char *name)
{
	if (!strchr("tTwW", type) || strcmp(name, "_etext") == 0 || strcmp(name, "_einittext") == 0)
		return NOT_CODE;
	return MIN(strspn(name, "_"), 8) * 2 + (type != 'T');
}

/* "ffffffffc0401000 t name\t[module]" */
static void add_line(struct listing *listing, struct name_writer *names, char *line)
{
	char *rest;
	uint64_t address = strtoull(line, &rest, 16);

	if (rest == line || rest[0] != ' ' || !isgraph((unsigned char)rest[1]) || rest[2] != ' ')
		return;

	char *name = rest + 3;

	name[strcspn(name, "]\r\n")] = 0;
	listing->hidden = !address && !listing->entries.count;
	/* These mark the padding before each function, which would double the table. */
	if (!address || !name[0] || strncmp(name, "__pfx_", strlen("__pfx_")) == 0)
		return;

	struct entry entry = { address, .cost = cost_of(rest[1], name) };

	if (entry.cost != NOT_CODE)
		entry.name = name_writer_add(names, name);
	array_push(&listing->entries, entry);
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return COMPARE(a->address, b->address);
}

static void sort_entries(struct listing *listing)
{
	struct entry *entries = listing->entries.items;
	size_t kept = 0;

	array_sort(&listing->entries, compare_entries);
	array_for_each(entry, &listing->entries) {
		struct entry *last = kept ? &entries[kept - 1] : NULL;

		if (last && last->address == entry->address) {
			if (entry->cost < last->cost)
				*last = *entry;
		} else if (entry->cost != NOT_CODE || (last && last->cost != NOT_CODE)) {
			entries[kept++] = *entry;
		}
	}
	listing->entries.items = memory_resize(entries, kept, sizeof(*entries));
	listing->entries.count = listing->entries.capacity = kept;
}

static struct error *read_listing(FILE *file, const char *path, struct listing *out)
{
	AUTO(listing_release) struct listing listing = { 0 };
	AUTO(name_writer_release) struct name_writer names = { &listing.names };
	char line[MAX_NAME_BYTES];

	while (fgets_unlocked(line, sizeof(line), file)) {
		if (listing.entries.count == MAX_SYMBOLS)
			return error_os(E2BIG, "%s has over %d symbols", path, MAX_SYMBOLS);
		add_line(&listing, &names, line);
	}
	if (ferror(file))
		return error_os(errno, "reading %s", path);
	name_writer_finish(&names);
	sort_entries(&listing);
	*out = listing;
	listing = (struct listing){ 0 };
	return NULL;
}

/* Of each module's name and address: its other columns change all the time. */
static uint64_t hash_modules(const char *path)
{
	AUTO(file_release) FILE *file = fopen(path, "re");
	AUTO(memory_release) char *line = NULL;
	uint64_t hash = 0;

	for (size_t capacity = 0; file && getline(&line, &capacity, file) > 0;) {
		const char *address = strstr(line, " 0x");

		hash += hash_bytes(line, strcspn(line, " "));
		if (address)
			hash += hash_bytes(address, strlen(address));
	}
	return hash;
}

/* The last entry at or before @address, or NULL. */
static struct entry *entry_before(const struct listing *listing, uint64_t address)
{
	size_t count = 0;

	for (size_t end = listing->entries.count; count < end;) {
		size_t middle = (count + end) / 2;

		if (listing->entries.items[middle].address <= address)
			count = middle + 1;
		else
			end = middle;
	}
	return count ? &listing->entries.items[count - 1] : NULL;
}

static void unlist(struct listing *listing, uint64_t start)
{
	struct entry *listed = entry_before(listing, start);

	if (listed && listed->address == start)
		listed->cost = NOT_CODE;
}

static void *run_reading(void *context)
{
	struct kallsyms *symbols = context;
	struct reading *reading = &symbols->reading;

	reading->err = read_listing(reading->file, symbols->path, &reading->listing);
	return NULL;
}

static struct error *start_reading(struct kallsyms *symbols)
{
	AUTO(file_release) FILE *file = fopen(symbols->path, "re");
	if (!file)
		return error_os(errno, "opening %s", symbols->path);
	symbols->reading.file = file;

	int number = pthread_create(&symbols->reading.thread, NULL, run_reading, symbols);

	if (number) {
		symbols->reading.file = NULL;
		return error_os(number, "starting to read %s", symbols->path);
	}
	file = NULL;
	return NULL;
}

/* Its thread has been joined. */
static void adopt_reading(struct kallsyms *symbols)
{
	struct reading *reading = &symbols->reading;

	fclose(reading->file);
	error_free(symbols->failure);
	symbols->failure = reading->err;
	if (!reading->err) {
		listing_release(&symbols->listing);
		symbols->listing = reading->listing;
	}
	array_for_each(start, &symbols->removed)
		unlist(&symbols->listing, *start);
	array_release(&symbols->removed);
	*reading = (struct reading){ 0 };
}

static void await_reading(struct kallsyms *symbols)
{
	if (symbols->reading.file && !pthread_join(symbols->reading.thread, NULL))
		adopt_reading(symbols);
}

bool kallsyms_are_ready(struct kallsyms *symbols)
{
	if (symbols->reading.file && !pthread_tryjoin_np(symbols->reading.thread, NULL))
		adopt_reading(symbols);
	return !symbols->reading.file;
}

struct error *kallsyms_start_loading(const char *path, struct kallsyms **out)
{
	AUTO(kallsyms_release) struct kallsyms *symbols = memory_allocate(1, sizeof(*symbols));
	const char *slash = strrchr(path, '/');

	symbols->path = string_copy(path);
	symbols->modules_path =
		string_format("%.*smodules", slash ? (int)(slash - path) + 1 : 0, path);
	symbols->modules_hash = hash_modules(symbols->modules_path);

	struct error *err = start_reading(symbols);

	if (!err)
		*out = TAKE(symbols);
	return err;
}

struct error *kallsyms_load(const char *path, struct kallsyms **out)
{
	AUTO(kallsyms_release) struct kallsyms *symbols = NULL;

	struct error *err = kallsyms_start_loading(path, &symbols);
	if (err)
		return err;
	await_reading(symbols);
	if (symbols->failure)
		return TAKE(symbols->failure);
	*out = TAKE(symbols);
	return NULL;
}

struct error *kallsyms_refresh(struct kallsyms *symbols)
{
	if (!kallsyms_are_ready(symbols) || symbols->failure)
		return TAKE(symbols->failure);

	uint64_t hash = hash_modules(symbols->modules_path);

	if (hash == symbols->modules_hash)
		return NULL;
	symbols->modules_hash = hash;
	symbols->version++;
	return start_reading(symbols);
}

void kallsyms_destroy(struct kallsyms *symbols)
{
	if (!symbols)
		return;
	await_reading(symbols);
	error_free(symbols->failure);
	array_for_each(code, &symbols->announced) {
		free(code->name);
		free(code->module);
	}
	array_release(&symbols->announced);
	listing_release(&symbols->listing);
	free(symbols->path);
	free(symbols->modules_path);
	free(symbols);
}

bool kallsyms_are_hidden(struct kallsyms *symbols)
{
	await_reading(symbols);
	return symbols->listing.hidden;
}

uint64_t kallsyms_version(const struct kallsyms *symbols)
{
	return symbols->version;
}

static const char *text_of(const struct listing *listing, const struct entry *entry)
{
	const char *text =
		name_store_get(cursor_over(listing->names.bytes, listing->names.size), entry->name);

	return text ? text : "";
}

/* Whether all is code from @entry, whose text is @text, to the next entry. */
static bool runs_to_next(const struct listing *listing, const struct entry *entry, const char *text)
{
	const struct entry *next = entry + 1;
	const char *module = strchrnul(text, '[');

	if (next == listing->entries.items + listing->entries.count ||
	    next->address - entry->address > MAX_FUNCTION_BYTES)
		return false;
	if (next->cost == NOT_CODE)
		return !module[0];
	return strcmp(module, strchrnul(text_of(listing, next), '[')) == 0;
}

static bool find_listed(struct kallsyms *symbols, uint64_t address, struct kernel_symbol *out)
{
	const struct entry *entry = entry_before(&symbols->listing, address);
	char *text = symbols->found;

	if (!entry || entry->cost == NOT_CODE)
		return false;
	(void)snprintf(text, sizeof(symbols->found), "%s", text_of(&symbols->listing, entry));
	/* A module's text fills whole pages, so its last function may run to the end of one. */
	if (address >> ARCH_PAGE_SHIFT != entry->address >> ARCH_PAGE_SHIFT &&
	    !runs_to_next(&symbols->listing, entry, text))
		return false;

	const char *bracket = strchr(text, '[');

	text[strcspn(text, " \t[")] = 0;
	*out = (struct kernel_symbol){ text, bracket ? bracket + 1 : NULL, entry->address };
	return text[0];
}

bool kallsyms_find(struct kallsyms *symbols, uint64_t address, struct kernel_symbol *out)
{
	array_for_each(code, &symbols->announced) {
		if (address - code->start < code->size) {
			*out = (struct kernel_symbol){ code->name, code->module, code->start };
			return true;
		}
	}
	await_reading(symbols);
	return find_listed(symbols, address, out);
}

static void forget_announced(struct kallsyms *symbols, uint64_t start, uint32_t size)
{
	size_t kept = 0;

	array_for_each(code, &symbols->announced) {
		if (code->start - start < size || start - code->start < code->size) {
			free(code->name);
			free(code->module);
		} else {
			symbols->announced.items[kept++] = *code;
		}
	}
	symbols->announced.count = kept;
}

void kallsyms_add(struct kallsyms *symbols, uint64_t start, uint32_t size, const char *name,
		  const char *module)
{
	kallsyms_remove(symbols, start);
	/* Each CPU reports on its own, so the end of what was here may have been told too early. */
	forget_announced(symbols, start, size);
	array_push(&symbols->announced, (struct announced){ start, size, string_copy(name),
							    module ? string_copy(module) : NULL });
}

void kallsyms_remove(struct kallsyms *symbols, uint64_t start)
{
	unlist(&symbols->listing, start);
	if (symbols->reading.file)
		array_push(&symbols->removed, start);
	forget_announced(symbols, start, 1);
	symbols->version++;
}
