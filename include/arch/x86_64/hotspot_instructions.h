/* The few x86-64 instructions that tell HotSpot's steps what state a frame is in. */
#pragma once

#include "runtimes/hotspot/work.h"

/* As HotSpot's assembler encodes them, with the first byte lowest. */
#define X86_PUSH_DX 0x52
#define X86_PUSH_FP 0x55
#define X86_POP_AX 0x58
#define X86_POP_FP 0x5d
#define X86_POP_TO_MEMORY 0x8f48
#define X86_RET 0xc3
#define X86_LEAVE 0xc9
#define X86_CALL 0xe8
#define X86_JUMP_IF 0x800f /* With a condition in the low four bits of its second byte. */
#define X86_MOV_FP_SP 0xec8b48ull
#define X86_MOV_R13_SP 0xec8b4cull
#define X86_LEA_R13_ABOVE_SP 0x08246c8d4cull
#define X86_DROP_WORD_POP_DX 0x5a08c48348ull
#define X86_JUMP_CX 0xe1ff
#define X86_CALL_R10 0xd2ff41
#define X86_MOV_R10 0xba49
#define X86_SUB_SP_8 0xec8348 /* These four are followed by a number of so many bits. */
#define X86_SUB_SP_32 0xec8148
#define X86_ADD_SP_8 0xc48348
#define X86_ADD_SP_32 0xc48148
#define X86_SHORT_OPERAND 0x200      /* The bit that tells those for 8 from those for 32. */
#define X86_CMP_SP_THREAD_8 0x673b49 /* R15 points to the thread. */
#define X86_CMP_SP_THREAD_32 0xa73b49
#define X86_MOV_SP_THREAD_32 0xa78b49
#define X86_TEST_AX_AT_PC 0x0585
#define X86_TEST_AX_AT_R10 0x028541

#define X86_CALL_BYTES 5
#define X86_JUMP_IF_BYTES 6

/* Whether @bytes begin with the @size bytes of @pattern. */
UNWIND_INLINE bool x86_begins(__u64 bytes, __u64 pattern, int size)
{
	return HOTSPOT_LOW_BITS(bytes, 8 * size) == pattern;
}

/* Whether @bytes end with them. */
UNWIND_INLINE bool x86_ends(__u64 bytes, __u64 pattern, int size)
{
	return bytes >> 8 * (ARCH_WORD - size) == pattern;
}

#define X86_WORDS_BEFORE 16
#define X86_WORDS_AFTER 2

/* The instructions on both sides of an address. */
struct x86_code {
	__u64 words[X86_WORDS_BEFORE + X86_WORDS_AFTER];
};

/* Zeros if they cannot be read. They hold until the next call. */
UNWIND_INLINE const struct x86_code *x86_read_code(struct walk *walk, __u64 address)
{
	struct x86_code *code = WALK_CODE(walk, struct x86_code);

	walk_read(walk, address - (__u64)X86_WORDS_BEFORE * ARCH_WORD, code, sizeof(*code));
	return code;
}

/* The eight bytes that begin @distance bytes from that address. */
UNWIND_INLINE __u64 x86_bytes_at(const struct x86_code *code, int distance)
{
	__u32 at = X86_WORDS_BEFORE * ARCH_WORD + distance, shift = 8 * (at % ARCH_WORD);
	const __u64 *word = &code->words[at / ARCH_WORD];

	return shift ? word[0] >> shift | word[1] << (64 - shift) : word[0];
}

/* The length of the pop that @bytes begin with, or 0. That of the frame pointer does not count. */
UNWIND_INLINE __u32 x86_pop_length(__u64 bytes)
{
	if ((bytes & 0xf8ff) == 0x5841)
		return 2;
	return (bytes & 0xf8) == X86_POP_AX && !x86_begins(bytes, X86_POP_FP, 1);
}

UNWIND_INLINE bool x86_jumps_to_register(__u64 bytes)
{
	return (bytes & 0xf8ff) == 0xe0ff || (bytes & 0xf8ffff) == 0xe0ff41;
}

/* C1 pushes two arguments for its slow subtype check, and pops them after the call. */
UNWIND_INLINE __u64 x86_pushed_argument_bytes(__u64 after_call)
{
	__u32 first = x86_pop_length(after_call);

	return first && x86_pop_length(after_call >> 8 * first) ? 2 * ARCH_WORD : 0;
}

/* Where the call that ends at @end goes, or 0 if it does not say. */
UNWIND_INLINE __u64 x86_call_target(const struct x86_code *code, __u64 end)
{
	__u64 last = x86_bytes_at(code, -ARCH_WORD);

	if (x86_ends(last, X86_CALL_R10, 3) && x86_begins(x86_bytes_at(code, -13), X86_MOV_R10, 2))
		return x86_bytes_at(code, -11);
	if (x86_begins(x86_bytes_at(code, -X86_CALL_BYTES), X86_CALL, 1))
		return end + (__s32)(last >> 32);
	return 0;
}
