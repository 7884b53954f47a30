#include "reports/flame/flame_stacks.h"

#include "formats/shown.h"
#include "profile/names.h"
#include "query/children.h"
#include "query/grouping.h"

/* These follow enum image_kind. KINDS in page/model.js lists them all. */
enum {
	KIND_PROCESS = IMAGE_KINDS,
	KIND_TRUNCATED,
};

_Static_assert(KIND_PROCESS == 4, "the page needs a colour for each kind of image");

struct function {
	uint32_t name;
	uint32_t kind;
	uint32_t identity; /* What tells it from others of its name. */
	uint32_t image;
};

/* The node that a stack was last given. Most stacks occur under one process name only. */
struct visit {
	uint32_t process;
	uint32_t node; /* 0 until first seen. */
};

struct flame_stacks {
	bool across_builds;
	struct profile *strings;
	struct intern functions;
	struct intern nodes; /* Edges whose keys are functions. */
	struct children children;

	const struct profile *source; /* The profile whose ids index the next two. */
	struct visit *visits;
	uint32_t *function_of; /* 0 until first seen. */

	ARRAY(uint32_t) path;
};

static uint32_t add_function(struct flame_stacks *tree, const char *name, uint32_t kind,
			     const char *image)
{
	struct function function = { .name = profile_add_string(tree->strings, name),
				     .kind = kind,
				     .image = profile_add_string(tree->strings, image) };

	function.identity = tree->across_builds ? 0 : function.image;
	return intern_add(&tree->functions, &function);
}

static uint32_t add_node(struct flame_stacks *tree, uint32_t parent, uint32_t function)
{
	return children_add(&tree->children, &tree->nodes, &(struct edge){ parent, function });
}

struct flame_stacks *flame_stacks_create(bool across_builds)
{
	struct flame_stacks *tree = memory_allocate(1, sizeof(*tree));

	tree->across_builds = across_builds;
	tree->strings = profile_create();
	tree->functions = INTERN_MAP(struct function, image);
	tree->nodes = INTERN_SET(struct edge);
	/* The root has an image, so that a process named "all" is not taken for it. */
	intern_append(&tree->nodes,
		      &(struct edge){ INTERN_ABSENT,
				      add_function(tree, "all", KIND_PROCESS, "every process") });
	return tree;
}

void flame_stacks_destroy(struct flame_stacks *tree)
{
	if (!tree)
		return;
	profile_destroy(tree->strings);
	intern_release(&tree->functions);
	intern_release(&tree->nodes);
	children_release(&tree->children);
	free(tree->visits);
	free(tree->function_of);
	array_release(&tree->path);
	free(tree);
}

static void change_source(struct flame_stacks *tree, const struct profile *profile)
{
	tree->source = profile;
	free(tree->visits);
	free(tree->function_of);
	tree->visits = memory_allocate(profile->stacks.count, sizeof(*tree->visits));
	tree->function_of = memory_allocate(profile->functions.count, sizeof(*tree->function_of));
}

static uint32_t copy_function(struct flame_stacks *tree, struct profile *profile, uint32_t id)
{
	struct profile_function function = *profile_function(profile, id);
	uint32_t kind = profile_image(profile, function.image)->kind;
	/* Each process has a JIT image of its own, which would keep like workers apart. */
	const char *image =
		kind == IMAGE_JIT ? "JIT code" : profile_image_name(profile, function.image);
	const char *name = tree->across_builds ? grouping_name_across_builds(profile, id)
					       : profile_function_name(profile, id);

	return add_function(tree, name, kind, image);
}

static uint32_t function_of_frame(struct flame_stacks *tree, struct profile *profile,
				  uint32_t frame)
{
	uint32_t id = profile_frame(profile, frame)->function;

	if (!tree->function_of[id])
		tree->function_of[id] = copy_function(tree, profile, id);
	return tree->function_of[id];
}

static uint32_t node_of_root(struct flame_stacks *tree, const char *process, enum stack_root root)
{
	uint32_t node =
		add_node(tree, 0, add_function(tree, shown_name(process), KIND_PROCESS, ""));

	if (root == ROOT_WHOLE)
		return node;
	return add_node(tree, node, add_function(tree, "[truncated]", KIND_TRUNCATED, ""));
}

/* Lists the stacks from the leaf up that have no node yet, and returns the node above them. */
static uint32_t climb(struct flame_stacks *tree, const struct profile *profile, uint32_t process,
		      uint32_t stack)
{
	for (; !stack_is_root(stack); stack = profile_stack(profile, stack)->parent) {
		struct visit visit = tree->visits[stack];

		if (visit.node && visit.process == process)
			return visit.node;
		array_push(&tree->path, stack);
	}
	return node_of_root(tree, profile_string(profile, process), stack);
}

uint32_t flame_stacks_add(struct flame_stacks *tree, struct profile *profile,
			  const struct sample *sample)
{
	if (tree->source != profile)
		change_source(tree, profile);

	uint32_t process = profile_thread(profile, sample->thread)->comm;
	uint32_t node = climb(tree, profile, process, sample->stack);

	while (tree->path.count) {
		uint32_t stack = tree->path.items[--tree->path.count];
		uint32_t frame = profile_stack(profile, stack)->frame;

		node = add_node(tree, node, function_of_frame(tree, profile, frame));
		tree->visits[stack] = (struct visit){ process, node };
	}
	return node;
}

static json_t *describe_functions(const struct flame_stacks *tree)
{
	json_t *functions = json_array();

	for (uint32_t id = 0; id < tree->functions.count; id++) {
		const struct function *function = intern_at(&tree->functions, id);
		json_t *name = json_of_name(profile_string(tree->strings, function->name));
		json_t *image = json_of_name(profile_string(tree->strings, function->image));

		json_array_append_new(functions, json_pack("[ooi]", name, image, function->kind));
	}
	return functions;
}

static const struct edge *node_at(const struct flame_stacks *tree, uint32_t id)
{
	return intern_at(&tree->nodes, id);
}

/* A parent's id is below its children's, so two passes order the tree with no recursion. */
uint32_t *flame_stacks_encode(const struct flame_stacks *tree, json_t *header, struct buffer *out)
{
	uint32_t count = tree->nodes.count;
	uint32_t *place = memory_allocate(count, sizeof(*place));
	AUTO(memory_release) uint32_t *size = memory_allocate(count, sizeof(*size));
	AUTO(memory_release) uint32_t *node_in = memory_allocate(count, sizeof(*node_in));

	for (uint32_t id = count - 1; id > 0; id--) {
		uint32_t parent = node_at(tree, id)->parent;

		/* For now, the place is counted from the parent's. */
		place[id] = size[parent] + 1;
		size[parent] += size[id] + 1;
	}
	for (uint32_t id = 1; id < count; id++) {
		place[id] += place[node_at(tree, id)->parent];
		node_in[place[id]] = id;
	}
	for (uint32_t at = 0; at < count; at++)
		buffer_uleb(out, size[node_in[at]] + 1);
	for (uint32_t at = 0; at < count; at++)
		buffer_uleb(out, node_at(tree, node_in[at])->key);
	json_object_set_new(header, "nodes", json_integer(count));
	json_object_set_new(header, "functions", describe_functions(tree));
	return place;
}
