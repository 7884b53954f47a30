/* The labels in which MPI launchers give a process its rank. */
#pragma once

/* The launcher's own variable comes first: under Slurm, its children inherit its SLURM_PROCID. */
static const char *const rank_labels[] = { "OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK",
					   "SLURM_PROCID" };
