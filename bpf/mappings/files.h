/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Turns a kernel file into an id, and finds what the agent has published for it. */
#pragma once

#include "mappings/paths.h"

/* It never changes. Here it takes none of the stack. */
struct file_entry pending_entry;

_Static_assert(FILE_PENDING == 0, "pending_entry is zeroed");

static __always_inline void file_read_mtime(struct inode *inode, struct file_identity *identity)
{
	struct inode___6_1 *oldest = (void *)inode;
	struct inode___6_7 *older = (void *)inode;

	if (bpf_core_field_exists(inode->i_mtime_sec)) {
		identity->mtime_seconds = BPF_CORE_READ(inode, i_mtime_sec);
		identity->mtime_nanoseconds = BPF_CORE_READ(inode, i_mtime_nsec);
	} else if (bpf_core_field_exists(older->__i_mtime)) {
		identity->mtime_seconds = BPF_CORE_READ(older, __i_mtime.tv_sec);
		identity->mtime_nanoseconds = BPF_CORE_READ(older, __i_mtime.tv_nsec);
	} else {
		identity->mtime_seconds = BPF_CORE_READ(oldest, i_mtime.tv_sec);
		identity->mtime_nanoseconds = BPF_CORE_READ(oldest, i_mtime.tv_nsec);
	}
}

/* Fills in @identity, and returns the id. */
static __always_inline __u64 file_id(__u64 file, struct file_identity *identity)
{
	struct inode *inode = BPF_CORE_READ((struct file *)file, f_inode);
	__u64 id = settings.file_seed;
	__u32 magic = BPF_CORE_READ(inode, i_sb, s_magic);

	identity->inode = BPF_CORE_READ(inode, i_ino);
	identity->size = BPF_CORE_READ(inode, i_size);
	identity->generation = BPF_CORE_READ(inode, i_generation);
	identity->device = BPF_CORE_READ(inode, i_sb, s_dev);
	file_read_mtime(inode, identity);
	/*
	 * Files in two subvolumes of btrfs, or in two layers of an overlay, can agree in all of
	 * that. The inode's address tells them apart, at the price of a new id if it leaves the
	 * cache.
	 */
	if (magic == BTRFS_SUPER_MAGIC || magic == OVERLAYFS_SUPER_MAGIC)
		id = mix(id, (__u64)inode);
	id = mix(id, identity->inode);
	id = mix(id, identity->size);
	id = mix(id, identity->mtime_seconds);
	id = mix(id, (__u64)identity->mtime_nanoseconds << 32 | identity->device);
	return mix(id, identity->generation) | FIRST_HASHED_FILE;
}

/* Sets the identity and the id of @record. */
__noinline int file_identify(__u64 file, struct path_record *record)
{
	if (record)
		record->id = file_id(file, &record->identity);
	return 0;
}

/*
 * Sets the file and the entry of @range, whose bounds are where the thread maps @file, or both
 * zero for its executable. A file is announced before it enters the map, so that no sample of it
 * from another CPU can reach the agent first.
 */
__noinline int file_find(struct scratch *scratch, __u64 file, struct range *range)
{
	if (!scratch || !range)
		return 0;

	struct path_record *record = &scratch->path.record;

	file_identify(file, record);

	__u64 id = record->id;
	struct file_entry *entry = bpf_map_lookup_elem(&files, &id);

	range->mapping.first.file = id;
	if (entry) {
		range->entry = *entry;
		return 0;
	}
	range->entry = (struct file_entry){ .state = FILE_PENDING };
	record->start = range->mapping.start;
	record->end = range->mapping.end;
	if (announce_file(scratch, (struct file *)file))
		bpf_map_update_elem(&files, &id, &pending_entry, BPF_NOEXIST);
	else
		scratch->announcement_lost = true;
	scratch->wake_agent = true;
	return 0;
}
