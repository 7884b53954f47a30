/* Names a V8 frame from the copy of its function, and adds its line and its inlined callees. */
#include "base/memory.h"
#include "base/scope.h"
#include "runtimes/common/wide_text.h"
#include "runtimes/v8/lines.h"
#include "runtimes/v8/positions.h"
#include "runtimes/v8/v8.h"

#define FILE_SCHEME "file://"

static const char *const other_code_names[] = {
	[V8_CODE_BUILTIN] = "[V8 builtin]",
	[V8_CODE_REGEXP] = "[RegExp]",
	[V8_CODE_WASM] = "[WebAssembly]",
};

/* Sets @out to the name or the path of @function, with a NUL. */
static bool join_pieces(const struct v8_function *function, bool is_path, struct buffer *out)
{
	struct cursor in = cursor_over(function->words, function->word_count * 8), text;
	/* A surrogate pair may span two pieces, so they are joined before they are decoded. */
	uint16_t units[sizeof(function->words)], *start = units + COUNT_OF(units);
	struct v8_piece piece;

	while (cursor_read(&in, &piece, sizeof(piece))) {
		if (!cursor_slice(&in, piece.size, &text) || !cursor_skip(&in, -piece.size & 7) ||
		    (piece.size && piece.width != 1 && piece.width != 2))
			return false;
		if (piece.is_path != is_path)
			continue;
		for (size_t at = text.left; at && at >= piece.width; at -= piece.width)
			*--start = piece.width == 1 ? text.at[at - 1]
						    : text.at[at - 2] | text.at[at - 1] << 8;
		if (piece.is_cut)
			buffer_append(out, TEXT_ELLIPSIS, strlen(TEXT_ELLIPSIS));
	}
	wide_text_append(out,
			 cursor_over(start, (units + COUNT_OF(units) - start) * sizeof(*units)),
			 TEXT_UTF_16);
	buffer_u8(out, 0);
	return true;
}

static bool add_function(struct target *target, const struct v8_function *function,
			 int64_t position, struct description *out)
{
	AUTO(buffer_release) struct buffer name = { 0 };
	AUTO(buffer_release) struct buffer url = { 0 };

	if (!join_pieces(function, false, &name) || !join_pieces(function, true, &url))
		return false;

	const char *path = *url.bytes ? (char *)url.bytes : "<eval>";
	uint32_t line = v8_line_of(target, function, position);

	target->has_failed |= position != V8_NO_POSITION && !line;
	if (strncmp(path, FILE_SCHEME, strlen(FILE_SCHEME)) == 0)
		path += strlen(FILE_SCHEME);
	if (*name.bytes) {
		description_add_in_file(out, (char *)name.bytes, path, line);
		return true;
	}

	/* The function that Node.js wraps around a module starts before the module's source. */
	int64_t start = function->identity.start;
	uint32_t first = v8_line_of(target, function, start < 0 ? 0 : start);
	AUTO(memory_release)
	char *shown = first ? string_format("<anonymous> (%s:%u)", basename(path), first)
			    : string_format("<anonymous> (%s)", basename(path));

	description_add(out, (struct source_frame){ .name = shown, .path = path, .line = line });
	return true;
}

/* Returns false, having added nothing, unless @compiled is @function's and can be read whole. */
static bool add_optimized(struct target *target, const struct v8_function *function,
			  const struct v8_compiled *compiled, struct description *out)
{
	AUTO(description_release) struct description frames = { 0 };
	struct v8_position position = v8_optimized_position(target, compiled);
	struct v8_function outer, inlined;

	/* V8 10 drops the data of code that it has given up, but one can still see that nothing was
	 * inlined here. */
	if (!v8_object_smi(target, compiled->data, V8_ARRAY_LENGTH))
		return position.offset != V8_NO_POSITION && position.inlining < 0 &&
		       add_function(target, function, V8_NO_POSITION, out);
	if (!v8_function_read(target, v8_optimized_function(target, compiled), &outer) ||
	    memcmp(&outer.identity, &function->identity, sizeof(outer.identity)) != 0)
		return false;
	while (position.inlining >= 0) {
		int64_t offset = position.offset;

		if (frames.count + 1 == DESCRIPTION_MOST_FRAMES ||
		    !v8_function_read(target, v8_leave_inlined_call(target, compiled, &position),
				      &inlined) ||
		    !add_function(target, &inlined, offset, &frames))
			return false;
	}
	if (!add_function(target, &outer, position.offset, &frames))
		return false;
	buffer_append(&out->bytes, frames.bytes.bytes, frames.bytes.size);
	out->count += frames.count;
	return true;
}

bool v8_describe(struct target *target, struct script_frame frame, struct cursor code,
		 struct description *out)
{
	int64_t position = V8_NO_POSITION;
	struct v8_function function;
	struct v8_compiled compiled;

	if (frame.code && frame.code < COUNT_OF(other_code_names)) {
		description_add(out, (struct source_frame){ .name = other_code_names[frame.code] });
		return true;
	}
	if (!cursor_read(&code, &function, offsetof(struct v8_function, words)) ||
	    function.word_count > COUNT_OF(function.words) ||
	    !cursor_read(&code, function.words, function.word_count * 8))
		return false;
	if (frame.detail & V8_PLACE_IS_ADDRESS) {
		bool is_found = v8_compiled_find(target, frame.detail, &compiled);

		if (is_found && compiled.is_baseline) {
			position = v8_baseline_position(target, &function, &compiled);
		} else if (is_found && add_optimized(target, &function, &compiled, out)) {
			return true;
		} else {
			/* Without this, a callee could seem to be called by the wrong function. */
			description_add(out, (struct source_frame){ .name = "" });
			target->has_failed = true;
		}
	} else if (frame.detail) {
		position = v8_interpreted_position(target, &function, frame.detail);
	}
	return add_function(target, &function, position, out);
}
