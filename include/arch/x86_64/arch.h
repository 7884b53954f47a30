/* What is particular to x86-64. */
#pragma once

/* Registers by their DWARF numbers. */
enum arch_register {
	REGISTER_AX,
	REGISTER_DX,
	REGISTER_CX,
	REGISTER_BX, /* The loader's lazy-binding trampoline keeps its frame here. */
	REGISTER_SI,
	REGISTER_DI,
	REGISTER_FP,
	REGISTER_SP,
	REGISTER_R8,
	REGISTER_R9,
	REGISTER_R10,
	REGISTER_R11,
	REGISTER_R12,
	REGISTER_R13,
	REGISTER_R14,
	REGISTER_R15,
	REGISTER_PC,
	REGISTERS,
};

/* Go's code keeps the address of the running goroutine here. */
#define REGISTER_GOROUTINE REGISTER_R14

/* Those that a called function may change, as a mask. */
#define ARCH_SCRATCH_REGISTERS 0xf37

#define ARCH_NAME "x86_64"
#define ARCH_ELF_MACHINE 62
#define ARCH_WORD 8
#define ARCH_PAGE_SHIFT 12
#define ARCH_PAGE_SIZE (1 << ARCH_PAGE_SHIFT)
/* A function may keep data this far below the stack pointer. */
#define ARCH_RED_ZONE 128

/* Where the kernel saves the interrupted registers, from a signal trampoline's stack pointer. */
#define ARCH_SIGNAL_FP 120
#define ARCH_SIGNAL_BX 128
#define ARCH_SIGNAL_SP 160
#define ARCH_SIGNAL_PC 168
