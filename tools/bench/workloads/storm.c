/*
 * Usage: storm COUNT PAUSE_MICROSECONDS PROGRAM [ARGUMENT...]
 * Runs a program that many times, one after another.
 */
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc < 4) {
		fprintf(stderr, "usage: %s COUNT PAUSE_MICROSECONDS PROGRAM...\n", argv[0]);
		return 2;
	}

	useconds_t pause_us = strtoul(argv[2], NULL, 10);

	for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
		pid_t child;
		int status;

		if (posix_spawn(&child, argv[3], NULL, NULL, &argv[3], environ) ||
		    waitpid(child, &status, 0) < 0 || status) {
			fprintf(stderr, "%s: %s failed\n", argv[0], argv[3]);
			return 1;
		}
		if (pause_us)
			usleep(pause_us);
	}
	return 0;
}
