#include "formats/folded/folded.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text.h"
#include "profile/names.h"
#include "profile/resolver.h"
#include "query/children.h"

/*
 * Stacks that differ may read the same, so they are merged in a tree of their fields. That also
 * gives the order, and keeps memory to the size of the tree and not of the text.
 */
struct node {
	uint32_t parent;
	uint32_t field; /* A string of the profile. */
	uint64_t count;
};

struct folder {
	struct profile *profile;
	struct intern nodes; /* Node 0 is above the commands. */
	struct children children;
	uint32_t *fields; /* By frame, once known. */
	frame_list path;
};

static uint32_t add_field(struct profile *profile, const char *name, size_t length,
			  const char *suffix)
{
	AUTO(memory_release) char *raw = string_format("%.*s%s", (int)length, name, suffix);
	AUTO(memory_release) char *field = text_escape(raw);

	for (char *separator = field; (separator = strchr(separator, ';'));)
		*separator = ':';
	return profile_add_string(profile, field);
}

/* Imported names may still have a symbol version, or a C++ parameter list. */
static size_t bare_length(const char *name)
{
	const char *version = strchr(name, '@'), *close = strrchr(name, ')');
	int depth = 0;

	if (version && version > name && (version[1] == '@' || isupper((unsigned char)version[1])))
		return version - name;
	if (!close || (close[1] && strcmp(close, ") const") != 0))
		return strlen(name);
	for (const char *at = close; at > name; at--) {
		depth += (*at == ')') - (*at == '(');
		if (depth)
			continue;

		bool is_call_operator = at - name >= 8 && strncmp(at - 8, "operator()", 10) == 0;

		return is_call_operator || at[-1] == ' ' ? strlen(name) : (size_t)(at - name);
	}
	return strlen(name);
}

static uint32_t frame_field(struct folder *folder, uint32_t frame)
{
	static const char *const suffixes[IMAGE_KINDS] = { "", "_[k]", "_[j]", "" };
	struct profile *profile = folder->profile;

	if (!folder->fields[frame]) {
		uint32_t id = profile_frame(profile, frame)->function;
		const struct profile_function *function = profile_function(profile, id);
		uint32_t kind = profile_image(profile, function->image)->kind;
		const char *name = profile_function_name(profile, id);
		bool is_symbol = kind == IMAGE_NATIVE && function->name;

		folder->fields[frame] =
			add_field(profile, name, is_symbol ? bare_length(name) : strlen(name),
				  suffixes[kind]);
	}
	return folder->fields[frame];
}

static uint32_t add_node(struct folder *folder, uint32_t parent, uint32_t field)
{
	return children_add(&folder->children, &folder->nodes, &(struct node){ parent, field });
}

static struct node *node_at(const struct folder *folder, uint32_t node)
{
	return intern_at(&folder->nodes, node);
}

/* Escapes a first byte that a reader would take for a comment or an indent. */
static uint32_t comm_field(struct profile *profile, uint32_t thread)
{
	uint32_t id = profile_thread(profile, thread)->comm;
	const char *comm = id ? profile_string(profile, id) : "[unknown]";

	if (!strchr("# ", *comm))
		return add_field(profile, comm, strlen(comm), "");

	AUTO(memory_release) char *escape = string_format("\\x%02x", (unsigned char)*comm);

	return add_field(profile, escape, strlen(escape), comm + 1);
}

static void add_sample(struct folder *folder, const struct sample *sample)
{
	struct profile *profile = folder->profile;
	uint32_t node = add_node(folder, 0, comm_field(profile, sample->thread));
	uint32_t stack = sample->stack;

	for (; !stack_is_root(stack); stack = profile_stack(profile, stack)->parent)
		array_push(&folder->path, profile_stack(profile, stack)->frame);
	if (stack != ROOT_WHOLE)
		node = add_node(folder, node, profile_add_string(profile, "[truncated]"));
	while (folder->path.count)
		node = add_node(folder, node,
				frame_field(folder, folder->path.items[--folder->path.count]));
	node_at(folder, node)->count += sample->count;
}

static int compare_nodes(const void *left, const void *right, void *context)
{
	const struct folder *folder = context;
	const struct node *a = node_at(folder, *(const uint32_t *)left);
	const struct node *b = node_at(folder, *(const uint32_t *)right);

	return COMPARE(a->parent, b->parent)
		       ?: strcmp(profile_string(folder->profile, a->field),
				 profile_string(folder->profile, b->field));
}

/* A node that waits to be written, after @prefix bytes of the line. */
struct pending {
	uint32_t node;
	size_t prefix;
};

static void write_tree(FILE *out, struct folder *folder)
{
	uint32_t count = folder->nodes.count;
	AUTO(memory_release) uint32_t *sorted = memory_allocate(count, sizeof(*sorted));
	AUTO(memory_release) uint32_t *last_child = memory_allocate(count, sizeof(*last_child));
	AUTO(array_release) ARRAY(struct pending) pending = { 0 };
	AUTO(buffer_release) struct buffer line = { 0 };

	for (uint32_t i = 0; i < count; i++)
		sorted[i] = i;
	qsort_r(sorted + 1, count - 1, sizeof(*sorted), compare_nodes, folder);
	for (uint32_t i = 1; i < count; i++)
		last_child[node_at(folder, sorted[i])->parent] = i;
	array_push(&pending, (struct pending){ 0 });
	while (pending.count) {
		struct pending next = pending.items[--pending.count];
		const struct node *node = node_at(folder, next.node);
		const char *field = profile_string(folder->profile, node->field);

		line.size = next.prefix;
		buffer_append(&line, field, strlen(field));
		if (node->count) {
			fwrite(line.bytes, 1, line.size, out);
			fprintf(out, " %" PRIu64 "\n", node->count);
		}
		if (next.node)
			buffer_u8(&line, ';');
		for (uint32_t i = last_child[next.node];
		     i && node_at(folder, sorted[i])->parent == next.node; i--)
			array_push(&pending, (struct pending){ sorted[i], line.size });
	}
}

void folded_write(FILE *out, const struct query_result *result)
{
	struct folder folder = {
		.profile = result->profile,
		.nodes = INTERN_MAP(struct node, count),
		.fields = memory_allocate(result->profile->frames.count, sizeof(*folder.fields)),
	};

	intern_append(&folder.nodes, &(struct node){ INTERN_ABSENT });
	array_for_each(sample, &result->samples)
		add_sample(&folder, sample);
	write_tree(out, &folder);
	intern_release(&folder.nodes);
	children_release(&folder.children);
	array_release(&folder.path);
	free(folder.fields);
}
