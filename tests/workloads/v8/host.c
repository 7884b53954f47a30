/* host LIBNODE ARGUMENT...: loads Node.js as a library, and runs it on a thread of its own. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

static int (*start)(int argc, char **argv);
static char **arguments;
static int argument_count, status;

static void *host_scripts(void *unused)
{
	status = start(argument_count, arguments);
	return NULL;
}

int main(int argc, char **argv)
{
	void *library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
	pthread_t thread;

	if (!library) {
		fprintf(stderr, "%s\n", dlerror());
		return 1;
	}
	/* node::Start() */
	start = (int (*)(int, char **))dlsym(library, "_ZN4node5StartEiPPc");
	arguments = argv + 1;
	argument_count = argc - 1;
	pthread_create(&thread, NULL, host_scripts, NULL);
	pthread_join(thread, NULL);
	return status;
}
