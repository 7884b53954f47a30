#include "arch/x86_64/instruction.h"

/* Registers as instructions number them. */
enum {
	NUMBER_BX = 3,
	NUMBER_SP = 4,
	NUMBER_FP = 5
};

enum {
	REX_B = 1,
	REX_X = 2,
	REX_R = 4,
	REX_W = 8
};

/*
 * What follows each opcode, sixteen to a line:
 *   .  nothing       b  a byte      z  2 or 4 bytes      v  2, 4 or 8 bytes
 *   m  ModRM         B  ModRM, b    Z  ModRM, z          t  ModRM, and a constant for TEST alone
 *   p  it is a prefix               x  not decoded
 */
static const char one_byte_forms[] = "mmmmbzxxmmmmbzxx"
				     "mmmmbzxxmmmmbzxx"
				     "mmmmbzpxmmmmbzpx"
				     "mmmmbzpxmmmmbzpx"
				     "pppppppppppppppp"
				     "................"
				     "xxxmppppzZbBxxxx"
				     "bbbbbbbbbbbbbbbb"
				     "BZxBmmmmmmmmmmmm"
				     "..........x....."
				     "xxxx....bz......"
				     "bbbbbbbbvvvvvvvv"
				     "BBx.xxBZx.xx.bxx"
				     "mmmmxxx.mmmmmmmm"
				     "bbbbxxxxzzxbxxxx"
				     "pxpp..tt......mm";

static const char two_byte_forms[] = "mmmmx.xxxxx.xm.x"
				     "mmmmmmmmmmmmmmmm"
				     "xxxxxxxxmmmmmmmm"
				     "x.xxxxxxxxxxxxxx"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "BBBBmmm.mmmmmmmm"
				     "zzzzzzzzzzzzzzzz"
				     "mmmmmmmmmmmmmmmm"
				     "xx.mBmxxxxxmBmmm"
				     "mmmmmmmmmmBmmmmm"
				     "mmBmBBBm........"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm";

struct fields {
	uint8_t map, opcode, rex;
	bool is_short; /* Its operands have 16 bits. */
	int reg;       /* ModRM's register, or more of the opcode. */
	int rm;        /* Its other operand if that is a register, else -1. */
	bool from_pc, from_sp;
	int64_t displacement, constant;
};

static bool read_signed(struct cursor *in, size_t size, int64_t *out)
{
	uint64_t value = 0;

	if (!cursor_read(in, &value, size))
		return false;
	if (size && value >> (8 * size - 1))
		value |= UINT64_MAX << (8 * size - 1);
	*out = (int64_t)value;
	return true;
}

/* The vector prefixes name an opcode map. What else they say does not change the length. */
static bool read_vector_opcode(struct cursor *in, struct fields *fields)
{
	uint8_t prefix[3];
	size_t size = fields->opcode == 0xc5 ? 1 : fields->opcode == 0xc4 ? 2 : 3;

	if (!cursor_read(in, prefix, size))
		return false;
	fields->map = size == 1 ? 1 : prefix[0] & 7;
	return fields->map >= 1 && fields->map <= 3 && cursor_u8(in, &fields->opcode);
}

static bool read_opcode(struct cursor *in, struct fields *fields)
{
	for (;;) {
		if (!cursor_u8(in, &fields->opcode))
			return false;
		if (one_byte_forms[fields->opcode] != 'p')
			break;
		fields->is_short |= fields->opcode == 0x66;
		fields->rex = fields->opcode >> 4 == 4 ? fields->opcode : 0;
	}
	if (fields->opcode == 0xc4 || fields->opcode == 0xc5 || fields->opcode == 0x62)
		return read_vector_opcode(in, fields);
	if (fields->opcode != 0x0f)
		return true;
	fields->map = 1;
	if (!cursor_u8(in, &fields->opcode))
		return false;
	if (fields->opcode != 0x38 && fields->opcode != 0x3a)
		return true;
	fields->map = fields->opcode == 0x38 ? 2 : 3;
	return cursor_u8(in, &fields->opcode);
}

static bool read_modrm(struct cursor *in, struct fields *fields)
{
	uint8_t modrm, sib = 0;

	if (!cursor_u8(in, &modrm))
		return false;

	int mode = modrm >> 6, rm = modrm & 7;

	fields->reg = (modrm >> 3 & 7) | (fields->rex & REX_R ? 8 : 0);
	if (mode == 3) {
		fields->rm = rm | (fields->rex & REX_B ? 8 : 0);
		return true;
	}
	if (rm == NUMBER_SP && !cursor_u8(in, &sib))
		return false;
	fields->from_pc = mode == 0 && rm == NUMBER_FP;
	fields->from_sp = (sib & 0x3f) == 0x24 && !(fields->rex & (REX_B | REX_X));

	bool is_long = mode == 2 || fields->from_pc || (mode == 0 && (sib & 7) == NUMBER_FP);

	return read_signed(in, is_long ? 4 : mode, &fields->displacement);
}

static bool read_operands(struct cursor *in, struct fields *fields)
{
	char form = fields->map == 0   ? one_byte_forms[fields->opcode]
		    : fields->map == 1 ? two_byte_forms[fields->opcode]
		    : fields->map == 2 ? 'm'
				       : 'B';
	bool is_wide = fields->rex & REX_W;
	size_t size = 0;

	if (form == 'x' || (strchr("mBZt", form) && !read_modrm(in, fields)))
		return false;
	if (form == 't' && (fields->reg & 7) < 2)
		form = fields->opcode & 1 ? 'z' : 'b';
	if (form == 'b' || form == 'B')
		size = 1;
	else if (form == 'v' && is_wide)
		size = 8;
	else if (form == 'z' || form == 'Z' || form == 'v')
		size = fields->is_short && !is_wide ? 2 : 4;
	return read_signed(in, size, &fields->constant);
}

static bool writes_sp(const struct fields *fields)
{
	uint8_t opcode = fields->opcode;
	bool arithmetic = opcode < 0x38;

	if (!(fields->rex & REX_W))
		return false;
	if (opcode == 0x87)
		return fields->reg == NUMBER_SP || fields->rm == NUMBER_SP;
	if ((arithmetic && (opcode & 7) == 3) || opcode == 0x8b || opcode == 0x8d)
		return fields->reg == NUMBER_SP;
	if (opcode == 0x81 || opcode == 0x83)
		return fields->rm == NUMBER_SP && fields->reg != 7;
	return fields->rm == NUMBER_SP && (arithmetic || opcode == 0x89 || opcode >= 0xc0);
}

static enum instruction_kind classify_data(struct fields *fields)
{
	uint8_t opcode = fields->opcode;
	int destination = opcode & 2 ? fields->reg : fields->rm;
	int source = opcode & 2 ? fields->rm : fields->reg;

	if (writes_sp(fields)) {
		if (opcode == 0x8d && fields->from_sp)
			fields->constant = fields->displacement;
		else if ((opcode | 2) == 0x83 && fields->reg == 5)
			fields->constant = -fields->constant;
		else if ((opcode | 2) != 0x83 || fields->reg != 0)
			return INSTRUCTION_SET_SP;
		return INSTRUCTION_ADD_TO_SP;
	}
	if ((opcode | 2) == 0x8b && destination == NUMBER_FP && source == NUMBER_SP)
		return INSTRUCTION_SP_TO_FP;
	if ((opcode | 2) == 0x33 && destination == NUMBER_FP && source == NUMBER_FP)
		return INSTRUCTION_CLEAR_FP;
	return opcode == 0x8d && fields->from_pc ? INSTRUCTION_TAKE_ADDRESS : INSTRUCTION_PLAIN;
}

static enum instruction_kind classify_one_byte(struct fields *fields)
{
	static const enum instruction_kind group[8] = {
		[2] = INSTRUCTION_CALL, [4] = INSTRUCTION_JUMP, [6] = INSTRUCTION_PUSH
	};

	switch (fields->opcode) {
	case 0x50 ... 0x57:
	case 0x68:
	case 0x6a:
	case 0x9c:
		return INSTRUCTION_PUSH;
	case 0x58 ... 0x5f:
	case 0x8f:
	case 0x9d:
		return fields->opcode == 0x5c && !(fields->rex & REX_B) ? INSTRUCTION_SET_SP
									: INSTRUCTION_POP;
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
		return INSTRUCTION_BRANCH;
	case 0x90:
		return INSTRUCTION_PADDING;
	case 0xc3:
		return INSTRUCTION_RETURN;
	case 0xc9:
		return INSTRUCTION_LEAVE;
	case 0xcc:
	case 0xf4:
		return INSTRUCTION_TRAP;
	case 0xe8:
		return INSTRUCTION_CALL;
	case 0xe9:
	case 0xeb:
		return INSTRUCTION_JUMP;
	case 0xff:
		return group[fields->reg & 7];
	default:
		return classify_data(fields);
	}
}

static enum instruction_kind classify(struct fields *fields)
{
	if (fields->map != 1)
		return fields->map ? INSTRUCTION_PLAIN : classify_one_byte(fields);
	if (fields->opcode >> 4 == 8)
		return INSTRUCTION_BRANCH;
	if (fields->opcode == 0x0b)
		return INSTRUCTION_TRAP;
	return fields->opcode == 0x1f ? INSTRUCTION_PADDING : INSTRUCTION_PLAIN;
}

bool instruction_decode(struct cursor in, uint64_t address, struct instruction *out)
{
	struct fields fields = { .reg = -1, .rm = -1 };
	size_t available = in.left;

	if (!read_opcode(&in, &fields) || !read_operands(&in, &fields) ||
	    available - in.left > ARCH_MAX_INSTRUCTION_BYTES)
		return false;
	*out = (struct instruction){ .kind = classify(&fields), .size = available - in.left };
	out->constant = fields.constant;
	if (!fields.map && fields.opcode >> 4 == 5 && !(fields.rex & REX_B)) {
		out->moves_fp = (fields.opcode & 7) == NUMBER_FP;
		out->moves_bx = (fields.opcode & 7) == NUMBER_BX;
	}
	if (fields.from_pc)
		out->memory = address + out->size + fields.displacement;
	if (out->kind >= INSTRUCTION_CALL && out->kind <= INSTRUCTION_JUMP && fields.opcode != 0xff)
		out->target = address + out->size + fields.constant;
	return true;
}
