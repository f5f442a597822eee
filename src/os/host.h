/* Where this runs: the machine, and the rank in a parallel job. */
#pragma once

#include <stdint.h>

#define HOST_NO_RANK (-1)

/* These two give "" if it is not known. */
const char *host_name(void);
const char *host_cpu_brand(void);
/* This process's rank under Open MPI, MPICH or Slurm. */
int64_t host_rank(void);
/* Replaces %p, %h, %r and %% in an output's name. The caller frees `*path`. */
int host_expand_path(char **path, const char *pattern);
