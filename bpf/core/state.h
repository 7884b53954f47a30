/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The sampler's maps, and the working memory of one sample.
 *
 * All that changes during a sample lives in struct scratch, not on the stack, and the larger steps
 * are global functions. The verifier then checks each of them once, knowing nothing of the values,
 * which keeps the program far inside the limits of the oldest kernel. Calls nest eight deep at
 * most, loops' callbacks included, and the path from a copied stack to a file's name takes all
 * eight.
 */
#pragma once

#include "core/control.h"
#include "core/records.h"
#include "registers.h"

#define CACHED_RANGES 8
#define WINDOW_WORDS 64
#define SAMPLE_WORDS (MAX_KERNEL_FRAMES + 2 * MAX_USER_FRAMES)

/* Addresses with one meaning: a mapping, or a gap between two. */
struct range {
	struct code_mapping mapping;
	struct file_entry entry;
	__u64 is_code;
};

struct maple_walk {
	__u64 entry;
	__u64 first, last; /* The addresses that @entry covers. */
	__u64 node[32];
};

/* A stretch of the user stack. */
struct stack_window {
	__u64 start, size;
	__u64 words[WINDOW_WORDS];
};

struct path_walk {
	struct mount *mount, *root_mount;
	struct dentry *dentry, *root;
	struct kernfs_node *cgroup;
	struct path_record record;
};

struct scratch {
	__u64 thread_signature;
	__u64 ranges_signature; /* While it stays the same, so do the ranges. */
	__u64 epoch;
	__u64 spare;
	__u64 last_jit_process;
	__u64 python_evaluator; /* Its address, once the walk has met it. */
	struct python_image python;
	struct mm_struct *mm;
	__u32 python_spans;
	__u32 range_count;
	__u32 current_range;
	__u32 word_count;
	__u32 look_ups;
	bool in_scope;
	bool is_32_bit;
	bool saw_jit;
	bool wake_agent;
	bool announcement_lost;
	struct unwind_state unwind;
	struct range ranges[CACHED_RANGES];
	struct stack_window window;
	struct sample_record sample;
	__u64 words[SAMPLE_WORDS];
	struct maple_walk maple;
	struct range exe_range;
	struct path_walk path;
};

const volatile struct sampler_settings settings;
struct sampler_state shared;

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct scratch);
} scratches SEC(".maps");

/* The agent sets the size of the ring and of the arena. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct arena_line);
} arena SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_FILES);
	__type(key, __u64);
	__type(value, struct file_entry);
} files SEC(".maps");

/* What the agent has been told of already. To forget something costs only a repeat. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 8192);
	__type(key, __u64);
	__type(value, __u8);
} seen SEC(".maps");

static __always_inline struct scratch *scratch_get(void)
{
	return bpf_map_lookup_elem(&scratches, &(__u32){ 0 });
}

/* Copies leave half of the ring to samples. */
static __always_inline bool ring_has_room_for_copies(void)
{
	return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) < settings.ring_bytes / 2;
}

static __always_inline bool was_seen(__u64 key)
{
	return bpf_map_lookup_elem(&seen, &key);
}

static __always_inline void mark_seen(__u64 key)
{
	bpf_map_update_elem(&seen, &key, &(__u8){ 1 }, BPF_ANY);
}

static __always_inline __u64 mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ull;
	hash ^= hash >> 32;
	hash *= 0xd6e8feb86659fd93ull;
	return hash ^ hash >> 29;
}

/* Changes with the agent's tables, and about once a second lest a reused pointer go unnoticed. */
static __always_inline __u64 signature_begin(const struct scratch *scratch)
{
	return mix(scratch->sample.time_ns >> 30, scratch->epoch << 34);
}

/* Hides a value from the compiler, so that the verifier sees the bound that is checked on it. */
static __always_inline __u64 opaque(__u64 value)
{
	__asm__ volatile("" : "+r"(value));
	return value;
}

/* The verifier allows no arithmetic on a kernel pointer, until it has been through a map. */
static __always_inline __u64 number_of(struct scratch *scratch, const void *pointer)
{
	scratch->spare = (__u64)pointer;
	return *(volatile __u64 *)&scratch->spare;
}

static __always_inline struct attachment attachment_for(const struct scratch *scratch, __u32 kind)
{
	return (struct attachment){ kind, scratch->sample.cpu, scratch->sample.time_ns };
}
