#include "arch/luajit_offsets.h"

#include "elf/elf_reader.h"

/* push %rbp; push %rbx; push %r15; push %r14; sub $40, %rsp: the C frame that the step expects. */
#define PROLOGUE "\x55\x53\x41\x57\x41\x56\x48\x83\xec\x28"
/* mov glref(%rbp), %r14; add $dispatch, %r14 */
#define BEFORE_DISPATCH "\x4c\x8b\x75\x10\x49\x81\xc6"
/* mov SAVE_L, %rbp; mov glref(%rbp), %rbp; movl $state, vmstate(%rbp) */
#define BEFORE_VMSTATE "\x48\x8b\x6c\x24\x10\x48\x8b\x6d\x10\xc7\x85"

/* How BC_JLOOP jumps into a trace. Its long displacements count from the dispatch table. */
#define LOAD_TRACES "\x49\x8b\x8e"
#define LOAD_CODE "\x48\x8b\x04\xc1\x48\x8b\x40"
#define STORE_BASE "\x48\x8b\x6c\x24\x10\x49\x89\x96"

struct __attribute__((packed)) trace_jump {
	char load_traces[sizeof(LOAD_TRACES) - 1]; /* mov traces(%r14), %rcx */
	int32_t traces;
	char load_code[sizeof(LOAD_CODE) - 1]; /* mov (%rcx,%rax,8), %rax; mov code(%rax), %rax */
	uint8_t code;
	char store_base[sizeof(STORE_BASE) - 1]; /* mov SAVE_L, %rbp; mov %rdx, jit_base(%r14) */
	int32_t jit_base;
};

static bool read_after(struct elf_reader *text, const char *code, int32_t *out)
{
	uint64_t at = 0;

	return elf_reader_find(text, code, strlen(code), &at) &&
	       elf_reader_read(text, at + strlen(code), out, sizeof(*out));
}

static bool read_trace_jump(struct elf_reader *text, struct trace_jump *out)
{
	for (uint64_t at = offsetof(struct trace_jump, store_base);
	     elf_reader_find(text, STORE_BASE, strlen(STORE_BASE), &at); at++) {
		if (elf_reader_read(text, at - offsetof(struct trace_jump, store_base), out,
				    sizeof(*out)) &&
		    memcmp(out->load_traces, LOAD_TRACES, sizeof(out->load_traces)) == 0 &&
		    memcmp(out->load_code, LOAD_CODE, sizeof(out->load_code)) == 0)
			return true;
	}
	return false;
}

bool arch_read_luajit_offsets(const struct elf_file *elf, struct luajit_layout *out)
{
	const struct elf_section *section = elf_file_section(elf, ".text");
	if (!section)
		return false;

	AUTO(elf_reader_release) struct elf_reader text = elf_reader_stream(elf, section->range);
	struct trace_jump jump;
	int32_t dispatch, unused;

	if (!read_after(&text, PROLOGUE, &unused) ||
	    !read_after(&text, BEFORE_DISPATCH, &dispatch) ||
	    !read_after(&text, BEFORE_VMSTATE, &out->vmstate) || !read_trace_jump(&text, &jump))
		return false;
	out->trace_code = jump.code;
	return !__builtin_add_overflow(dispatch, jump.traces, &out->traces) &&
	       !__builtin_add_overflow(dispatch, jump.jit_base, &out->jit_base);
}
