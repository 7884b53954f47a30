/* Usage: lifecycle SCENARIO [ARGUMENT...]. Threads, processes and libraries that come and go. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <err.h>
#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static volatile unsigned long sink;
static pid_t worker_tid;

/* Prints where the library came to be. */
static void work_in_library(const char *path, long milliseconds)
{
	void *library = dlopen(path, RTLD_NOW);
	void (*work)(long) = library ? dlsym(library, "work") : NULL;

	if (!work)
		errx(EXIT_FAILURE, "%s", dlerror());
	printf("%p\n", work);
	work(milliseconds);
	dlclose(library);
}

static void *worker(void *library)
{
	worker_tid = gettid();
	pthread_setname_np(pthread_self(), "worker");
	for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;) {
		for (int i = 0; i < 400000; i++)
			sink += i;
	}
	if (library)
		work_in_library(library, 200);
	return NULL;
}

static void run_as(pid_t pid, char *variable, char *program)
{
	struct clone_args arguments = { .exit_signal = SIGCHLD,
					.set_tid = (uintptr_t)&pid,
					.set_tid_size = 1 };
	long child;

	/* A thread's number is free a moment after it has been joined. */
	for (int tries = 0; (child = syscall(SYS_clone3, &arguments, sizeof(arguments))) < 0;) {
		if (++tries == 1000)
			err(EXIT_FAILURE, "reusing pid %d", pid);
		usleep(1000);
	}
	if (!child) {
		execve(program, (char *[]){ program, "100", NULL }, (char *[]){ variable, NULL });
		_exit(EXIT_FAILURE);
	}
	waitpid(pid, NULL, 0);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (strcmp(argv[1], "main-exits") == 0) {
		pthread_create(&thread, NULL, worker, argv[2]);
		pthread_exit(NULL);
	} else if (strcmp(argv[1], "reuse") == 0) {
		/* Each pair of a variable and a program runs under the thread's old number. */
		pthread_create(&thread, NULL, worker, NULL);
		pthread_join(thread, NULL);
		printf("%d\n", worker_tid);
		for (int i = 2; i < argc; i += 2)
			run_as(worker_tid, argv[i], argv[i + 1]);
	} else {
		/* Its arguments are pairs of milliseconds and a library. */
		for (int i = 2; i < argc; i += 2)
			work_in_library(argv[i + 1], strtol(argv[i], NULL, 10));
	}
	return EXIT_SUCCESS;
}
