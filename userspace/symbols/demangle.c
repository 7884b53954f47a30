#include "symbols/demangle.h"

#include <setjmp.h>
#include <sys/param.h>

#include <libiberty/demangle.h>

#include "elf/elf_reader.h"
#include "symbols/rust_escapes.h"

#define ELLIPSIS "..."

struct output {
	char *text;
	size_t length;
	jmp_buf full;
};

/* Back-references let a short symbol stand for gigabytes, and only a jump stops the demangler. */
static void append(const char *piece, size_t size, void *context)
{
	struct output *output = context;
	size_t taken = MIN(size, MAX_NAME_BYTES - 1 - output->length);

	memcpy(output->text + output->length, piece, taken);
	output->length += taken;
	output->text[output->length] = 0;
	if (taken < size)
		longjmp(output->full, 1);
}

static void write_name(const char *symbol, struct output *output)
{
	/* Rust goes first, as its legacy names are valid C++ names too. */
	if (symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R')) {
		if (rust_demangle_callback(symbol, DMGL_NO_OPTS, append, output)) {
			if (symbol[1] == 'Z')
				rust_finish_unescaping(output->text);
			return;
		}
		output->length = 0;
		/* The limit would refuse every symbol over 1 KiB. Ours are short enough. */
		if (cplus_demangle_v3_callback(symbol, DMGL_NO_RECURSE_LIMIT, append, output))
			return;
		output->length = 0;
	}
	append(symbol, strlen(symbol), output);
}

void demangle(const char *symbol, char out[MAX_NAME_BYTES])
{
	char bare[ELF_MAX_STRING];
	size_t length = MIN(strcspn(symbol, "@"), sizeof(bare) - 1);
	struct output output = { .text = out };

	memcpy(bare, symbol, length);
	bare[length] = 0;
	if (setjmp(output.full))
		memcpy(out + MAX_NAME_BYTES - sizeof(ELLIPSIS), ELLIPSIS, sizeof(ELLIPSIS));
	else
		write_name(bare, &output);
}
