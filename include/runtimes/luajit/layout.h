/* Where LuaJIT 2.1 keeps what tells a running trace, in a build with 64-bit references (GC64). */
#pragma once

#include <linux/types.h>

/* These have been the same in every such build. */
enum {
	LUAJIT_STATE_GLOBAL = 16, /* lua_State.glref */
	LUAJIT_STATE_C_FRAME = 80,
	LUAJIT_C_FRAME_FLAGS = 3, /* The low bits of that pointer. */
	LUAJIT_VMSTATE_COLLECTING = ~2,
	LUAJIT_MAX_TRACES = 65535,
};

/* These move from one commit to the next. All but the last count from the global_State. */
struct luajit_layout {
	__s32 vmstate;  /* The number of the running trace, or a negative state. */
	__s32 jit_base; /* Not NULL while a trace runs, or waits for a call. */
	__s32 traces;
	__s32 trace_code; /* GCtrace.mcode. Its 32-bit size lies just before it. */
};
