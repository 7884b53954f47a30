/* What the sampler needs to walk PHP's frames, and what it copies from there. */
#pragma once

#include "core/runtime_records.h"
#include "core/unwind_state.h"

/* Offsets into one minor version's structures. tools/php_layout.py prints them. */
struct php_layout {
	__u16 globals_frame;
	__u16 globals_bailout;  /* Points to a jmp_buf on the stack that runs PHP. */
	__u16 function_handler; /* Of an internal function. The next three are of a script's. */
	__u16 function_opcode_count;
	__u16 function_opcodes;
	__u16 function_file;
	__u16 generator_frame;
	__u16 generator_node;
	__u16 generator_values_type; /* Of the array or iterator that it yields from. */
};

/* Addresses of the ELF file. */
struct php_range {
	__u32 start, size;
};

/* The layout of one interpreter's file. */
struct php_file {
	struct php_layout layout;
	/* executor_globals, or in a thread-safe build their offset in a thread's resources. */
	struct data_symbol globals;
	/* From the thread pointer to the pointer to those resources. 0 unless it is thread-safe. */
	__s32 resources_offset;
	__u32 resources_slot; /* Or the slot of the global offset table that holds that distance. */
	struct php_range text;
	struct php_range fiber_switch, generator_resume;
	struct php_range fiber_entry; /* The outermost frame of a fiber returns here. */
	/* Of execute_ex's body, if the JIT's code runs in that frame. Else UNWIND_NO_INFO. */
	struct unwind_rule evaluator_rule;
};

/* The rest is the same in every version, which tools/php_layout.py checks. */

/* The start of zend_execute_data. */
struct php_frame {
	__u64 opline;
	__u64 call;
	__u64 return_value; /* In a generator's frame: the generator. */
	__u64 function;
	__u64 object;
	__u32 call_info;
	__u32 argument_count;
	__u64 previous;
};

/* The start of zend_function. */
struct php_function {
	__u8 type;
	__u32 flags;
	__u64 name;
	__u64 scope;
};

/* The start of zend_generator_node. A generator's parent is the one that it yields from. */
struct php_generator_node {
	__u64 parent;
	__u32 child_count;
	__u64 only_child;
};

#define PHP_FUNCTION_BYTES 176
#define PHP_INTERNAL_FUNCTION_BYTES 96
#define PHP_INTERNAL_FUNCTION 1
#define PHP_USER_FUNCTION 2
#define PHP_EVAL_CODE 4
#define PHP_FUNCTION_IS_TRAMPOLINE (1 << 18)
#define PHP_CALL_TYPE_MASK 0xff
#define PHP_TYPE_NONE 0
#define PHP_TYPE_OBJECT 8
#define PHP_CALL_IS_TOP (1 << 17)
#define PHP_CALL_IS_GENERATOR (1 << 24)
#define PHP_CLASS_NAME 8
#define PHP_OPLINE_BYTES 32
#define PHP_OPLINE_LINE 24

#define PHP_TEXT_BYTES 512

/* A zend_string. Of a longer one this has the start, or if it is a path, the end. */
struct php_text {
	__u64 header[2];
	__u64 length;
	__u64 words[PHP_TEXT_BYTES / 8];
};

/*
 * A code record. A text that the function lacks is empty. Its id is a hash of the three, since
 * every request reuses the last one's addresses. A frame's detail is its line, or 0 if unknown.
 */
struct php_code {
	struct php_text class, name, file;
};
