/* Usage: late_bpf SECONDS. Loads a BPF program, late_filter, and runs it that long. */
#include <bpf/bpf.h>
#include <err.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
	STEPS = 1000
};

int main(int argc, char **argv)
{
	struct bpf_insn code[STEPS + 2] = { { BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1 } };
	char packet[64] = { 0 };

	for (int i = 1; i <= STEPS; i++)
		code[i] = (struct bpf_insn){ BPF_ALU64 | BPF_MUL | BPF_K, .imm = 3 };
	code[STEPS + 1] = (struct bpf_insn){ .code = BPF_JMP | BPF_EXIT };

	int program = bpf_prog_load(BPF_PROG_TYPE_SOCKET_FILTER, "late_filter", "MIT", code,
				    STEPS + 2, NULL);
	LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = packet, .data_size_in = sizeof(packet),
		    .repeat = 10000);

	clock_t end = clock() + (clock_t)(strtod(argv[1], NULL) * CLOCKS_PER_SEC);

	while (clock() < end) {
		if (program < 0 || bpf_prog_test_run_opts(program, &run))
			err(1, "running the program");
	}
	/* The program's name goes when it does, so a child keeps it loaded. */
	if (fork() == 0)
		pause();
	return 0;
}
