/* Bags of hashed word n-grams. */
#include "data/words/words.h"
#include "tensor/ops/formula.h"

enum { HIGHEST_ORDER = 8 };

typedef struct {
  hm_packer packer;
  int order, buckets;
  int open;                       /* how many n-grams end at the last word */
  uint64_t hashes[HIGHEST_ORDER]; /* of those, from the shortest */
} bag;

/* No n-gram spans a masked word. */
static bool add_word(const hm_word *word, void *context) {
  bag *b = context;
  b->open = word->special ? 0 : (int)hm_min(b->open + 1, b->order);
  for (int n = b->open - 1; n >= 0; n--) {
    uint64_t hash = n ? hm_hash_byte(b->hashes[n - 1], ' ') : HM_EMPTY_HASH;
    for (int i = 0; i < word->size; i++) hash = hm_hash_byte(hash, word->bytes[i]);
    b->hashes[n] = hash;
    int32_t bucket = (int32_t)((uint64_t)hm_hash_finish(hash) * b->buckets >> 32);
    if (!HM_PUSH(b->packer.ids, bucket + 1)) return false;
  }
  return true;
}

/* Keeps the first of each id from `first` on. `seen` has a bit for each, and is left clear. */
static void drop_repeats(hm_integers *ids, size_t first, uint8_t *seen) {
  size_t kept = first;
  for (size_t i = first; i < ids->count; i++) {
    int32_t id = ids->at[kept] = ids->at[i];
    kept += !(seen[id / 8] >> id % 8 & 1);
    seen[id / 8] |= 1 << id % 8;
  }
  ids->count = kept;
  for (size_t i = first; i < kept; i++) seen[ids->at[i] / 8] = 0;
}

bool hm_texts_ngrams(const hm_packed *texts, int order, int buckets, hm_packed *result) {
  static const hm_spelling uncased = {true, true, true};
  hm_clear_error();
  size_t scope = hm_scope_open();
  bag b = {.order = order, .buckets = buckets};
  hm_texts source;
  bool ok = hm_texts_open(texts, &source) && expect_range("order", order, 1, HIGHEST_ORDER) &&
            expect_range("buckets", buckets, 1, 1 << 26);
  uint8_t *seen = ok ? hm_allocate(buckets / 8 + 1, 1) : NULL;
  for (int64_t i = 0; seen && i < source.count; i++) {
    size_t first = b.packer.ids.count;
    b.open = 0;
    hm_split_words(hm_text_at(&source, i), &uncased, add_word, &b);
    drop_repeats(&b.packer.ids, first, seen);
    if (!hm_packer_end(&b.packer)) break;
  }
  free(seen);
  hm_scope_close(scope);
  return hm_packer_finish(&b.packer, HM_I32, result);
}
