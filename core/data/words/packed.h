/* Reading and building packed sequences. */
#pragma once
#include "data/graph/adjacency.h"

typedef struct {
  const char *at, *end;
} hm_span;

/* Texts whose types and shapes have been checked. */
typedef struct {
  const char *bytes;
  const int32_t *starts;
  int64_t count, size;
} hm_texts;

/* Needs an open scope. */
bool hm_texts_open(const hm_packed *packed, hm_texts *texts);
/* Text number `index`, from 0. On failure it is empty, and an error is recorded. */
hm_span hm_text_at(const hm_texts *texts, int64_t index);

/* Sequences that grow at their end. Texts fill `bytes`, and tokens `ids`. */
typedef struct {
  HM_ARRAY(char) bytes;
  hm_integers ids, starts;
} hm_packer;

bool hm_packer_add_text(hm_packer *packer, hm_span text);
/* Ends the current sequence. */
bool hm_packer_end(hm_packer *packer);
/* Frees the arrays. Unless an error is recorded, gives references to their contents first. */
bool hm_packer_finish(hm_packer *packer, hm_dtype dtype, hm_packed *result);
