/*
 * Usage: verifier_figures OBJECT [RUNTIMES]
 * Loads the sampler or the visitor, and prints as JSON how near each program comes to the kernel's
 * limits. It attaches nothing. RUNTIMES has a bit for each id, and is all of them by default.
 */
#include <bpf/libbpf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/io.h"
#include "core/control.h"
#include "sampler/runtime_steps.h"

enum {
	LOG_STATISTICS = 4,
	LOG_BYTES = 1 << 20,
	MOST_OBJECT_BYTES = 16 << 20,
	MOST_PROGRAMS = 16,
	MOST_FUNCTIONS = 256,
	/* Older verifiers round each function's stack up to this. */
	STACK_UNIT = 32,
};

struct call_graph {
	const struct bpf_insn *code;
	size_t size, count;
	size_t starts[MOST_FUNCTIONS + 1];
	long stack_bytes[MOST_FUNCTIONS];
};

struct chain {
	long frames, stack_bytes;
};

/* The instruction that the one @at calls or passes as a callback, or 0. */
static size_t callee_of(const struct call_graph *graph, size_t at)
{
	struct bpf_insn insn = graph->code[at];
	bool calls = insn.code == (BPF_JMP | BPF_CALL) && insn.src_reg == BPF_PSEUDO_CALL;
	bool passes = insn.code == (BPF_LD | BPF_DW) && insn.src_reg == BPF_PSEUDO_FUNC;

	return calls || passes ? at + insn.imm + 1 : 0;
}

static size_t function_at(const struct call_graph *graph, size_t start)
{
	size_t function = 0;

	while (graph->starts[function] != start)
		function++;
	return function;
}

static void find_functions(struct call_graph *graph)
{
	bool *is_start = calloc(graph->size, sizeof(*is_start));

	is_start[0] = true;
	for (size_t at = 0; at < graph->size; at++)
		is_start[callee_of(graph, at)] = true;
	for (size_t at = 0; at < graph->size; at++) {
		if (is_start[at])
			graph->starts[graph->count++] = at;
	}
	graph->starts[graph->count] = graph->size;
	free(is_start);
}

/* The most frames, and the most stack, of any chain of calls from @function. */
static struct chain deepest(const struct call_graph *graph, size_t function)
{
	struct chain most = { 0 };

	for (size_t at = graph->starts[function]; at < graph->starts[function + 1]; at++) {
		if (!callee_of(graph, at))
			continue;

		struct chain chain = deepest(graph, function_at(graph, callee_of(graph, at)));

		most.frames = MAX(most.frames, chain.frames);
		most.stack_bytes = MAX(most.stack_bytes, chain.stack_bytes);
	}
	most.frames++;
	most.stack_bytes += roundup(MAX(graph->stack_bytes[function], 1), STACK_UNIT);
	return most;
}

static char *after(char *log, const char *words)
{
	char *found = strstr(log, words);

	if (!found) {
		fprintf(stderr, "the verifier's log lacks '%s':\n%s", words, log);
		exit(EXIT_FAILURE);
	}
	return found + strlen(words);
}

/* Older kernels print "stack depth 8+16", and newer ones a line for each function that is used. */
static void read_stack_bytes(struct call_graph *graph, char *log)
{
	static const char line[] = "\nsubprog ";
	char *at = after(log, "stack depth");

	if (!strstr(log, line)) {
		for (size_t i = 0; i < graph->count; i++)
			graph->stack_bytes[i] = strtol(at + 1, &at, 10);
	}
	while ((at = strstr(at, line))) {
		size_t function = strtoul(at + strlen(line), &at, 10) % MOST_FUNCTIONS;

		graph->stack_bytes[function] = strtol(after(at, " stack "), NULL, 10);
	}
}

static void print_figures(const struct bpf_program *program, char *log)
{
	struct call_graph graph = { .code = bpf_program__insns(program),
				    .size = bpf_program__insn_cnt(program) };

	find_functions(&graph);
	read_stack_bytes(&graph, log);

	struct chain chain = deepest(&graph, 0);

	printf("\"%s\": {\"frames\": %ld, \"stack_bytes\": %ld, \"functions\": %zu, "
	       "\"instructions\": %ld}",
	       bpf_program__name(program), chain.frames, chain.stack_bytes, graph.count,
	       strtol(after(log, "\nprocessed "), NULL, 10));
}

static void configure(struct bpf_object *object, uint32_t runtimes)
{
	const struct sampler_settings settings = { .ring_bytes = 1 << 20,
						   .scope = SCOPE_COMMAND,
						   .page_bytes = getpagesize(),
						   .copy_environment = true,
						   .copy_arguments = true,
						   .runtimes = ~0u,
						   .loaded_runtimes = runtimes };
	struct bpf_map *map;

	bpf_map__set_initial_value(bpf_object__find_map_by_name(object, ".rodata"), &settings,
				   sizeof(settings));
	bpf_object__for_each_map(map, object)
	{
		if (!bpf_map__max_entries(map) && bpf_map__type(map) != BPF_MAP_TYPE_TASK_STORAGE)
			bpf_map__set_max_entries(map, bpf_map__type(map) == BPF_MAP_TYPE_RINGBUF
							      ? settings.ring_bytes
							      : 1);
	}
}

static struct bpf_object *open_object(const char *path, uint32_t runtimes)
{
	AUTO(buffer_release) struct buffer file = { 0 };

	if (error_report(io_read_file(path, MOST_OBJECT_BYTES, &file)))
		return NULL;
	runtime_steps_keep(file.bytes, file.size, runtimes);
	return bpf_object__open_mem(file.bytes, file.size, NULL);
}

int main(int argc, char **argv)
{
	static char logs[MOST_PROGRAMS][LOG_BYTES];
	uint32_t runtimes = argc > 2 ? strtoul(argv[2], NULL, 0) : ~0u;
	struct bpf_object *object = argc > 1 ? open_object(argv[1], runtimes) : NULL;
	struct bpf_program *program;
	size_t count = 0;

	if (!object)
		return EXIT_FAILURE;
	configure(object, runtimes);
	bpf_object__for_each_program(program, object)
	{
		bpf_program__set_log_level(program, LOG_STATISTICS);
		bpf_program__set_log_buf(program, logs[count++], LOG_BYTES);
	}
	if (bpf_object__load(object)) {
		while (count--)
			fputs(logs[count], stderr);
		return EXIT_FAILURE;
	}
	printf("{\"scratch_bytes\": %u, \"programs\": {",
	       bpf_map__value_size(bpf_object__find_map_by_name(object, "scratches")));
	count = 0;
	bpf_object__for_each_program(program, object)
	{
		fputs(count ? ", " : "", stdout);
		print_figures(program, logs[count++]);
	}
	puts("}}");
	return EXIT_SUCCESS;
}
