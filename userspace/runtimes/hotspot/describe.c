/* Says which methods a frame of the JVM stands for, if they are still where it saw them. */
#include "runtimes/hotspot/method.h"
#include "runtimes/hotspot/numbers.h"
#include "runtimes/hotspot/pc_descs.h"

enum {
	MOST_STUB_NAME_BYTES = 128,
};

/* The sampler cannot read a name in a page of the class data archive that nothing has touched. */
static bool passes_check(struct hotspot_method_identity identity, uint32_t check)
{
	if (hotspot_method_check(identity) == check)
		return true;
	identity.class_name_hash = 0;
	return hotspot_method_check(identity) == check;
}

static bool describe_interpreted(struct target *target, struct hotspot_frame frame,
				 struct description *out)
{
	const struct hotspot_method method = hotspot_method_read(target, frame.code);
	uint32_t bytecode = frame.position == HOTSPOT_NO_POSITION
				    ? HOTSPOT_NO_BYTECODE
				    : HOTSPOT_LOW_BITS(frame.position - method.bytecodes,
						       HOTSPOT_BYTECODE_BITS);

	return passes_check(method.identity, frame.check) &&
	       hotspot_method_describe(target, &method, bytecode, out);
}

/* Returns whether the blob of @frame is still there. */
static bool read_blob(struct target *target, struct hotspot_frame frame, struct hotspot_blob *out)
{
	const struct hotspot_layout *layout = target->layout;
	bool is_method = frame.kind == HOTSPOT_COMPILED;

	*out = (struct hotspot_blob){ .address = frame.code };
	return target_read(target, frame.code - layout->block_bytes, out->header,
			   is_method ? sizeof(out->header) : HOTSPOT_LEAST_BLOCK_BYTES) &&
	       hotspot_blob_field(out, layout->blob.is_used) &&
	       hotspot_blob_is_method(layout, out) == is_method &&
	       hotspot_blob_check(layout, out) == frame.check;
}

static bool describe_stub(struct target *target, struct hotspot_frame frame,
			  struct description *out)
{
	const struct hotspot_layout *layout = target->layout;
	char name[MOST_STUB_NAME_BYTES];
	struct hotspot_blob blob;

	if (!read_blob(target, frame, &blob) ||
	    !target_string(target, hotspot_blob_field(&blob, layout->blob.name), name,
			   sizeof(name)))
		return false;
	for (const char *at = name; *at; at++) {
		if (*at < ' ' || *at > '~')
			return false;
	}
	description_add(out, (struct source_frame){ .name = name });
	return true;
}

/* The array of the Methods that scopes refer to. JDK 25 keeps it apart, after the relocations. */
static uint64_t find_metadata(const struct hotspot_layout *layout, const struct hotspot_blob *blob)
{
	const struct hotspot_blob_fields *fields = &layout->blob;
	uint64_t place = hotspot_blob_place(blob, fields->metadata);

	if (fields->metadata.origin == HOTSPOT_FROM_ZERO)
		return place + hotspot_blob_field(blob, fields->relocation_size);
	return place + (fields->immutable_data.size ? hotspot_blob_field(blob, fields->data) : 0);
}

/* A scope begins with its caller's, its method's number from 1, and its bytecode's index plus 1. */
static bool describe_scopes(struct target *target, const struct hotspot_blob *blob, uint32_t scope,
			    struct description *out)
{
	const struct hotspot_layout *layout = target->layout;
	uint64_t scopes = hotspot_find_debug_data(layout, blob, layout->blob.scopes);
	uint64_t metadata = find_metadata(layout, blob);

	for (int depth = 0; depth < DESCRIPTION_MOST_FRAMES && scope != HOTSPOT_NO_SCOPE; depth++) {
		uint64_t next = scopes + scope;

		scope = hotspot_read_number(target, &next);

		uint64_t index = hotspot_read_number(target, &next) - 1;
		uint32_t bytecode = hotspot_read_number(target, &next) - 1;
		const struct hotspot_method method = hotspot_method_read(
			target, target_u64(target, metadata + index * sizeof(uint64_t)));

		if (!hotspot_method_describe(target, &method, bytecode, out))
			return false;
	}
	return scope == HOTSPOT_NO_SCOPE;
}

static bool describe_compiled(struct target *target, struct hotspot_frame frame,
			      struct description *out)
{
	const struct hotspot_layout *layout = target->layout;
	struct hotspot_blob blob;

	/* The JVM clears the method before it frees any class that the blob refers to. */
	if (!read_blob(target, frame, &blob) || !hotspot_blob_field(&blob, layout->blob.method))
		return false;

	uint32_t scope = frame.position == HOTSPOT_NO_POSITION
				 ? HOTSPOT_NO_SCOPE
				 : hotspot_find_scope(target, &blob, frame.code + frame.position);

	if (scope != HOTSPOT_NO_SCOPE)
		return describe_scopes(target, &blob, scope, out);

	const struct hotspot_method method =
		hotspot_method_read(target, hotspot_blob_field(&blob, layout->blob.method));

	return hotspot_method_describe(target, &method, HOTSPOT_NO_BYTECODE, out);
}

bool hotspot_describe(struct target *target, struct script_frame packed, struct cursor code,
		      struct description *out)
{
	const struct hotspot_frame frame = hotspot_frame_unpack(packed);

	switch (frame.kind) {
	case HOTSPOT_INTERPRETED:
		return describe_interpreted(target, frame, out);
	case HOTSPOT_COMPILED:
		return describe_compiled(target, frame, out);
	case HOTSPOT_STUB:
		return describe_stub(target, frame, out);
	case HOTSPOT_FROZEN:
		description_add(out, (struct source_frame){ .name = "frozen frames" });
		return true;
	default:
		return false;
	}
}
