#include "sampler/object_loader.h"

#include <errno.h>
#include <malloc.h>
#include <string.h>
#include <sys/mman.h>

#include "base/io.h"
#include "base/memory.h"
#include "sampler/kernel_types.h"

static int print_if_asked(enum libbpf_print_level level, const char *format, va_list arguments)
	__attribute__((format(printf, 2, 0)));

static int print_if_asked(enum libbpf_print_level level, const char *format, va_list arguments)
{
	return level != LIBBPF_DEBUG && getenv("STACKLOG_DEBUG")
		       ? vfprintf(stderr, format, arguments)
		       : 0;
}

struct error *object_loader_init(struct object_loader *loader)
{
	/*
	 * libbpf reads this file only as it loads. Without one, it also seeks a type that this
	 * kernel lacks in modules, which takes CAP_SYS_ADMIN.
	 */
	memset(loader, 0, sizeof(*loader));
	loader->options.sz = sizeof(loader->options);
	loader->options.btf_custom_path = loader->types_path;
	loader->types = memfd_create("kernel-types", MFD_CLOEXEC);
	if (loader->types < 0)
		return error_os(errno, "preparing to load BPF programs");
	snprintf(loader->types_path, sizeof(loader->types_path), "/proc/self/fd/%d", loader->types);
	libbpf_set_print(print_if_asked);
	return NULL;
}

void object_loader_release(struct object_loader *loader)
{
	fd_release(&loader->types);
}

struct error *object_loader_load(struct object_loader *loader, struct bpf_object_skeleton *skeleton,
				 const char *what)
{
	struct error *err = kernel_types_write(bpf_object__btf(*skeleton->obj), loader->types);

	if (err)
		return err;
	if (bpf_object__load_skeleton(skeleton))
		return error_remedy(
			error_os(errno, "the kernel refused %s", what), "%s",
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
