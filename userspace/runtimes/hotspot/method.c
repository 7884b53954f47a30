#include "runtimes/hotspot/method.h"

#include "base/scope.h"
#include "runtimes/hotspot/names.h"
#include "runtimes/hotspot/numbers.h"

/* A byte of a line table is its end, an escape, or five bits of bytecodes and three of lines. */
enum {
	LINES_END = 0,
	LINES_ESCAPE = 0xff,
	LINE_BITS = 3,
	MOST_LINES = 1 << HOTSPOT_BYTECODE_BITS,
};

struct hotspot_method hotspot_method_read(struct target *target, uint64_t address)
{
	const struct hotspot_layout *layout = target->layout;
	const struct hotspot_method_fields *fields = &layout->method;
	uint64_t body = hotspot_read_field(target, address, fields->const_method);
	uint64_t pool = hotspot_read_field(target, body, fields->pool);
	uint64_t class = hotspot_read_field(target, pool, fields->pool_class);
	uint64_t name = hotspot_read_field(target, class, fields->class_name);

	return (struct hotspot_method){
		.const_method = body,
		.pool = pool,
		.class = class,
		.bytecodes = body + layout->const_method_bytes,
		.identity = {
			.class_name = name,
			.class_name_hash = hotspot_read_field(target, name, fields->symbol_hash),
			.name_index = hotspot_read_field(target, body, fields->name_index),
			.signature_index = hotspot_read_field(target, body, fields->signature_index),
			.code_size = hotspot_read_field(target, body, fields->code_size),
		},
	};
}

/* Empty if it cannot be read. The text is kept in @storage, which must be empty. */
static struct cursor read_symbol(struct target *target, uint64_t symbol, struct buffer *storage)
{
	const struct hotspot_layout *layout = target->layout;
	uint16_t length = hotspot_read_field(target, symbol, layout->method.symbol_length);

	if (!length || !target_read(target, symbol + layout->symbol_bytes,
				    buffer_extend(storage, length), length))
		return cursor_over(NULL, 0);
	return cursor_over(storage->bytes, length);
}

/* The entries of a constant pool follow its header. None has the index 0. */
static struct cursor read_constant(struct target *target, const struct hotspot_method *method,
				   uint16_t index, struct buffer *storage)
{
	const struct hotspot_layout *layout = target->layout;
	uint64_t entry = method->pool + layout->pool_bytes + index * sizeof(uint64_t);

	return index ? read_symbol(target, target_u64(target, entry), storage)
		     : cursor_over(NULL, 0);
}

/* The table follows the bytecodes. Its entries need not be in order. */
static uint32_t find_line(struct target *target, const struct hotspot_method *method,
			  uint32_t bytecode)
{
	const struct hotspot_layout *layout = target->layout;
	uint64_t flags = hotspot_read_field(target, method->const_method, layout->method.flags);
	uint64_t next = method->bytecodes + method->identity.code_size;
	uint32_t start = 0, line = 0, best_start = 0, best_line = 0;

	if (bytecode >= method->identity.code_size || !(flags & layout->has_line_table))
		return 0;
	for (int i = 0; i < MOST_LINES; i++) {
		uint8_t byte = target_u8(target, next++);

		if (byte == LINES_END)
			return best_line <= UINT16_MAX ? best_line : 0;
		if (byte == LINES_ESCAPE) {
			start += hotspot_read_signed(target, &next);
			line += hotspot_read_signed(target, &next);
		} else {
			start += byte >> LINE_BITS;
			line += HOTSPOT_LOW_BITS(byte, LINE_BITS);
		}
		if (start <= bytecode && start >= best_start) {
			best_start = start;
			best_line = line;
		}
	}
	return 0;
}

bool hotspot_method_describe(struct target *target, const struct hotspot_method *method,
			     uint32_t bytecode, struct description *out)
{
	const struct hotspot_layout *layout = target->layout;
	AUTO(buffer_release) struct buffer class = { 0 };
	AUTO(buffer_release) struct buffer name = { 0 };
	AUTO(buffer_release) struct buffer descriptor = { 0 };
	AUTO(buffer_release) struct buffer source = { 0 };
	AUTO(buffer_release) struct buffer shown = { 0 };
	AUTO(buffer_release) struct buffer path = { 0 };
	uint16_t source_index =
		hotspot_read_field(target, method->pool, layout->method.pool_source_index) |
		hotspot_read_field(target, method->class, layout->method.class_source_index);
	const struct java_method java = {
		.class = read_symbol(target, method->identity.class_name, &class),
		.name = read_constant(target, method, method->identity.name_index, &name),
		.descriptor = read_constant(target, method, method->identity.signature_index,
					    &descriptor),
		.source = read_constant(target, method, source_index, &source),
	};

	if (!java.class.left || !java.name.left || !java_method_name(&java, &shown))
		return false;
	java_method_path(&java, &path);
	description_add(out, (struct source_frame){ .name = (char *)shown.bytes,
						    .path = (char *)path.bytes,
						    .line = find_line(target, method, bytecode) });
	return true;
}
