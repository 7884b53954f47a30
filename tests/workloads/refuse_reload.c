/* Preloaded into the agent, it has every BPF object that is loaded on a later thread refused. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

int bpf_object__load_skeleton(void *skeleton);

int bpf_object__load_skeleton(void *skeleton)
{
	int (*load)(void *) = dlsym(RTLD_NEXT, "bpf_object__load_skeleton");

	if (gettid() == getpid())
		return load(skeleton);
	errno = EINVAL;
	return -EINVAL;
}
