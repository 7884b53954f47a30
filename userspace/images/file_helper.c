#include "images/file_helper.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "base/io.h"
#include "elf/structure.h"
#include "images/file_open.h"
#include "profile/profile.h"
#include "runtimes/registry.h"
#include "sampler/record_path.h"
#include "sandbox/helper.h"
#include "symbols/symtab.h"
#include "unwind/table.h"

struct reading {
	struct file_request request;
	struct opened_file file;
	struct file_answer answer;
};

/* Every 64-bit process has the same vdso as ours. Its section headers come last. */
static bool copy_vdso(struct opened_file *out)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	*out = (struct opened_file){ memfd_create("vdso", MFD_CLOEXEC), -1 };
	if (!header || out->fd < 0)
		return false;

	AUTO(error_release)
	struct error *err = io_write_all(out->fd, header,
					 header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr));

	return !err;
}

/* Returns how much of @part went to the agent. */
static uint32_t hand_over(const struct buffer *part)
{
	if (error_report(io_write_all(HELPER_EXTRA_FD, part->bytes, part->size)))
		_Exit(EXIT_FAILURE);
	return part->size;
}

static void read_table(struct reading *reading, struct elf_file *elf)
{
	struct file_answer *answer = &reading->answer;
	AUTO(buffer_release) struct buffer table = { 0 };
	AUTO(error_release)
	struct error *err = unwind_table_build(elf, reading->request.table_limit, &table);

	if (err) {
		answer->problem =
			error_number(err) == E2BIG ? PROBLEM_TABLE_LIMIT : PROBLEM_MALFORMED;
	} else if (!table.size) {
		answer->state = FILE_FRAME_POINTERS;
		answer->problem = PROBLEM_NO_UNWIND_INFO;
	} else {
		answer->state = FILE_HAS_TABLE;
		answer->table_size = hand_over(&table);
	}
}

static void read_symbols(struct reading *reading, struct elf_file *elf)
{
	AUTO(memory_release) char *path = path_record_inner(&reading->request.record);
	AUTO(fd_release)
	int debug_fd = reading->file.root < 0
			       ? -1
			       : elf_file_open_debug_file(elf, reading->file.root, path);
	AUTO(elf_file_release) struct elf_file *debug = NULL;
	AUTO(buffer_release) struct buffer symbols = { 0 };
	bool degraded = false;

	if (debug_fd >= 0)
		error_free(elf_file_open(debug_fd, &debug));

	AUTO(error_release)
	struct error *err =
		symtab_build(elf, debug, reading->request.symbol_limit, &symbols, &degraded);

	if (!err)
		reading->answer.symbol_size = hand_over(&symbols);
	if (!reading->answer.problem && (err || degraded))
		reading->answer.problem = err ? PROBLEM_MALFORMED : PROBLEM_SYMBOL_LIMIT;
}

/* Where the segment lies that the kernel takes a process's start_code from. */
static uint32_t text_offset(const struct elf_file *elf)
{
	array_for_each(segment, &elf->segments) {
		if (segment->type == PT_LOAD && segment->flags & PF_X)
			return segment->range.offset;
	}
	return 0;
}

static void read_file(struct reading *reading)
{
	struct file_answer *answer = &reading->answer;
	AUTO(elf_file_release) struct elf_file *elf = NULL;
	AUTO(error_release) struct error *err = elf_file_open(reading->file.fd, &elf);

	if (err && error_number(err) == ENOEXEC) {
		answer->state = FILE_NOT_ELF;
		return;
	}
	if (err) {
		answer->problem =
			error_number(err) == ENOTSUP ? PROBLEM_NOT_64_BIT : PROBLEM_MALFORMED;
		return;
	}
	answer->text_offset = text_offset(elf);
	snprintf(answer->build_id, sizeof(answer->build_id), "%s", elf_file_build_id(elf));
	runtimes_inspect(elf, &answer->runtime);
	if (runtime_file_is_readable(&answer->runtime))
		send(HELPER_SOCKET,
		     &(struct file_answer){ FILE_PENDING, .runtime = answer->runtime },
		     sizeof(*answer), MSG_NOSIGNAL);
	if (reading->request.table_limit)
		read_table(reading, elf);
	read_symbols(reading, elf);
	if (!answer->problem)
		answer->problem = answer->runtime.problem;
}

static struct error *confine(const struct file_request *request)
{
	return helper_confine((struct helper_limits){
		.memory_bytes = 512 << 20,
		.output_bytes = request->table_limit + request->symbol_limit,
		.cpu_seconds = 20,
	});
}

int file_helper_main(void)
{
	static const struct file_answer unreadable = { FILE_NO_TABLE, PROBLEM_UNREADABLE };
	static struct reading reading = { .answer.state = FILE_NO_TABLE };
	const struct path_record *record = &reading.request.record;
	const struct file_answer *answer = &unreadable;
	char go;

	if (recv(HELPER_SOCKET, &reading.request, sizeof(reading.request), 0) <= 0)
		return EXIT_FAILURE;

	bool is_vdso = record->id == FILE_VDSO;
	bool opened = is_vdso ? copy_vdso(&reading.file) : file_open(record, &reading.file);

	if (error_report(confine(&reading.request)) || recv(HELPER_SOCKET, &go, sizeof(go), 0) <= 0)
		return EXIT_FAILURE;
	if (opened) {
		read_file(&reading);
		/* It may have been overwritten while we read. */
		if (is_vdso || file_has_identity(reading.file.fd, &record->identity))
			answer = &reading.answer;
	}
	return send(HELPER_SOCKET, answer, sizeof(*answer), MSG_NOSIGNAL) < 0;
}
