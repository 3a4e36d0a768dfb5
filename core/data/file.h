/* Writing a file whole or not at all. */
#pragma once
#include <limits.h>
#include <stdio.h>

#include "tensor/error.h"

typedef struct {
  FILE *stream; /* NULL after a failure */
  const char *path;
  char partial[PATH_MAX + 32];
} hm_draft;

/* Opens a file beside `path`. */
void hm_draft_open(hm_draft *draft, const char *path);
/* Renames it into place, or removes it if any error is recorded. The error then names `path`. */
bool hm_draft_close(hm_draft *draft);
