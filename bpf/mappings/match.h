/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Tells a helper whether the file that it has opened is the one that the sampler saw. A mapping
 * through an overlay holds the file of the layer that has the bytes, however deeply overlays are
 * nested, while stat() describes the layer that has the metadata. So the helper maps its file too,
 * and the two are compared as the kernel sees them.
 */
#pragma once

#include "mappings/files.h"

static long note_mapped_file(struct task_struct *task, struct vm_area_struct *area, __u64 *file)
{
	*file = (__u64)BPF_CORE_READ(area, vm_file);
	return 0;
}

/* The arguments are a file id, the caller's descriptor, and where the caller has mapped that. */
SEC("raw_tp")
int stacklog_match(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct file **descriptors = BPF_CORE_READ(task, files, fdt, fd);
	__u64 id = context->args[0], opened = 0, mapped = 0;
	struct file_identity identity;

	/* A process's executable is the file that was opened, and not the one beneath it. */
	bpf_probe_read_kernel(&opened, sizeof(opened), descriptors + (__u32)context->args[1]);
	if (file_id(opened, &identity) == id)
		return CHECK_AGREES;
	if (bpf_find_vma(task, context->args[2], note_mapped_file, &mapped, 0))
		return CHECK_BUSY;
	return file_id(mapped, &identity) == id ? CHECK_AGREES : CHECK_DISAGREES;
}
