#include "runtimes/hotspot/hotspot.h"

#include "elf/structure.h"
#include "runtimes/hotspot/tables.h"

enum {
	OLDEST_RELEASE = 8,
	MOST_STRING_BYTES = 32 << 20,
};

/* The JVM's banner has "JRE (17.0.15+6-Debian), built on", and JDK 8's "(1.8.0_472-b08), built". */
static void find_version(struct cursor strings, char out[RUNTIME_VERSION_BYTES])
{
	static const char after[] = "), built on ";
	const char *start = (const char *)strings.at;
	const char *end = memmem(start, strings.left, after, strlen(after));
	const char *open = end ? memrchr(start, '(', end - start) : NULL;

	if (open)
		snprintf(out, RUNTIME_VERSION_BYTES, "%.*s", (int)strspn(open + 1, "0123456789._"),
			 open + 1);
}

static bool is_too_old(const char *version)
{
	return strncmp(version, "1.", 2) == 0 && strtol(version + 2, NULL, 10) < OLDEST_RELEASE;
}

static bool inspect(struct elf_file *elf, struct runtime_file *out)
{
	const struct elf_section *section = elf_file_section(elf, ".rodata");
	AUTO(buffer_release) struct buffer bytes = { 0 };

	if (!elf_file_find_symbol(elf, "JNI_CreateJavaVM", &out->anchor_address))
		return false;
	if (section && section->range.size && section->range.size <= MOST_STRING_BYTES &&
	    elf_file_read(elf, section->range.offset, buffer_extend(&bytes, section->range.size),
			  section->range.size)) {
		struct cursor strings = cursor_over(bytes.bytes, bytes.size);

		find_version(strings, out->version);
		if (is_too_old(out->version) || !hotspot_names_all_fields(strings))
			out->problem = PROBLEM_RUNTIME_VERSION;
	}
	if (!hotspot_exports_find(elf, RUNTIME_LAYOUT(out->layout, struct hotspot_exports)))
		out->problem = PROBLEM_RUNTIME_VERSION;
	return true;
}

const struct runtime hotspot_runtime = {
	.name = "jvm",
	.program = "java",
	.title = "HotSpot",
	.image = "[jvm]",
	.kind = IMAGE_JIT,
	.slot = SLOT_NATIVE_STACK,
	.unread_version = "this JVM does not describe its structures as stacklog expects",
	.unread_version_remedy = "use JDK 8 to 25, or a newer stacklog",
	.symbols = { "gHotSpotVMStructs" },
	.inspect = inspect,
	.attach = hotspot_attach,
	.describe = hotspot_describe,
};
