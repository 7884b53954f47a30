/* What the agent may assume of the kernel's page tables on x86-64. */
#pragma once

/* The kernel maps all RAM from a multiple of this. */
#define ARCH_DIRECT_MAP_ALIGNMENT (1ull << 30)
#define ARCH_LEAST_TABLE_LEVELS 4
#define ARCH_MOST_TABLE_LEVELS 5
