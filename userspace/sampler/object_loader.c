#include "sampler/object_loader.h"

#include <errno.h>
#include <malloc.h>
#include <string.h>
#include <sys/mman.h>

#include "base/io.h"
#include "base/memory.h"
#include "sampler/kernel_types.h"
#include "sampler/runtime_steps.h"

static int print_if_asked(enum libbpf_print_level level, const char *format, va_list arguments)
	__attribute__((format(printf, 2, 0)));

static int print_if_asked(enum libbpf_print_level level, const char *format, va_list arguments)
{
	return level != LIBBPF_DEBUG && getenv("STACKLOG_DEBUG")
		       ? vfprintf(stderr, format, arguments)
		       : 0;
}

struct error *object_loader_open(struct object_loader *loader, struct bpf_object_skeleton *skeleton,
				 uint32_t runtimes, const char *what)
{
	*loader = (struct object_loader){ .skeleton = skeleton,
					  .what = what,
					  .types = memfd_create("kernel-types", MFD_CLOEXEC) };
	if (loader->types < 0)
		return error_os(errno, "opening %s", what);
	libbpf_set_print(print_if_asked);

	/*
	 * libbpf reads this file only as it loads. Without one, it also seeks a type that this
	 * kernel lacks in modules, which takes CAP_SYS_ADMIN.
	 */
	AUTO(memory_release) char *types = string_format("/proc/self/fd/%d", loader->types);
	AUTO(memory_release) void *file = memory_copy(skeleton->data, skeleton->data_sz);
	struct bpf_object_skeleton trimmed = *skeleton;
	LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = types);

	runtime_steps_keep(file, skeleton->data_sz, runtimes);
	trimmed.data = file;
	return bpf_object__open_skeleton(&trimmed, &options) ? error_os(errno, "opening %s", what)
							     : NULL;
}

void object_loader_release(struct object_loader *loader)
{
	fd_release(&loader->types);
}

struct error *object_loader_load(struct object_loader *loader)
{
	struct bpf_object_skeleton *skeleton = loader->skeleton;
	struct error *err = kernel_types_write(bpf_object__btf(*skeleton->obj), loader->types);

	if (err)
		return err;
	if (bpf_object__load_skeleton(skeleton))
		return error_remedy(
			error_os(errno, "the kernel refused %s", loader->what), "%s",
			errno == EPERM
				? "it needs root outside any user namespace or seccomp filter"
				: "run again with STACKLOG_DEBUG=1 for its reasons");
	/* Loading parsed all of the kernel's BTF. */
	malloc_trim(0);
	return NULL;
}

/* Older kernels state nothing for a ring buffer, so its size is taken from the map. */
static size_t measure_map(const struct bpf_map *map)
{
	static const char field[] = "memlock:";

	if (bpf_map__type(map) == BPF_MAP_TYPE_RINGBUF)
		return bpf_map__max_entries(map);

	AUTO(memory_release) char *path = string_format("/proc/self/fdinfo/%d", bpf_map__fd(map));
	AUTO(buffer_release) struct buffer info = { 0 };
	AUTO(error_release) struct error *err = io_read_file(path, 4096, &info);
	const char *line = err ? NULL : strstr((const char *)info.bytes, field);

	return line ? strtoull(line + strlen(field), NULL, 10) : 0;
}

size_t object_memory(const struct bpf_object *object,
		     bool (*is_left_out)(const struct bpf_map *map))
{
	struct bpf_map *map;
	size_t bytes = 0;

	bpf_object__for_each_map(map, object)
	{
		if (!is_left_out || !is_left_out(map))
			bytes += measure_map(map);
	}
	return bytes;
}
