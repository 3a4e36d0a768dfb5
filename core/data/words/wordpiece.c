/* WordPiece: each word is cut greedily into the longest pieces in the vocabulary. A piece that
 * continues a word is listed with "##" before it. */
#include <string.h>

#include "data/words/words.h"
#include "tensor/ops/formula.h"

enum { MOST_BYTES = 1 << 28 };

/* A line of the vocabulary, in a table with open addressing. An empty slot has id 0. */
typedef struct {
  uint32_t hash, offset, size;
  int32_t id;
} entry;

struct hm_wordpiece {
  hm_spelling spelling;
  char *text;
  entry *slots;
  uint32_t mask;
  int count, longest_piece;
  int32_t special[HM_SPECIALS];
};

/* The slot of `prefix` marks "#" and then the piece, whose hash that is. */
static entry *find(const hm_wordpiece *t, uint64_t full_hash, int prefix, hm_span piece) {
  uint32_t hash = hm_hash_finish(full_hash), size = (uint32_t)(piece.end - piece.at);
  for (uint32_t at = hash;; at++) {
    entry *slot = &t->slots[at & t->mask];
    const char *known = t->text + slot->offset;
    if (!slot->id) return slot;
    if (slot->hash == hash && slot->size == prefix + size && memcmp(known, "##", prefix) == 0 &&
        memcmp(known + prefix, piece.at, size) == 0)
      return slot;
  }
}

static uint64_t hash_of(hm_span text) {
  uint64_t hash = HM_EMPTY_HASH;
  while (text.at < text.end) hash = hm_hash_byte(hash, *text.at++);
  return hash;
}

static void add_lines(hm_wordpiece *t, size_t size) {
  for (const char *line = t->text, *end; line < t->text + size; line = end + 1) {
    end = rawmemchr(line, '\n');
    hm_span piece = {line, end};
    while (piece.end > piece.at && strchr(" \t\r", piece.end[-1])) piece.end--;
    uint64_t hash = hash_of(piece);
    uint32_t length = (uint32_t)(piece.end - piece.at);
    *find(t, hash, 0, piece) =
        (entry){hm_hash_finish(hash), (uint32_t)(line - t->text), length, ++t->count};
    t->longest_piece = (int)hm_max(t->longest_piece, length);
  }
}

static bool fill(hm_wordpiece *t, const char *vocabulary, size_t size) {
  if (size > MOST_BYTES) return HM_FAIL("a vocabulary may have at most 256 MiB");
  size_t lines = 1, slots = 4;
  for (size_t i = 0; i < size; i++) lines += vocabulary[i] == '\n';
  while (slots < 2 * lines) slots *= 2;
  t->mask = (uint32_t)slots - 1;
  t->text = hm_allocate(size + 1, 1);
  t->slots = hm_allocate(slots, sizeof(entry));
  if (!t->text || !t->slots) return false;
  memcpy(t->text, vocabulary, size);
  t->text[size] = '\n';
  add_lines(t, size);
  for (hm_special special = HM_PAD; special < HM_SPECIALS; special++) {
    const char *name = hm_special_names[special];
    hm_span piece = {name, name + strlen(name)};
    t->special[special] = find(t, hash_of(piece), 0, piece)->id;
    if (!t->special[special]) return HM_FAIL("the vocabulary has no line %s", name);
  }
  return true;
}

hm_wordpiece *hm_wordpiece_new(const char *vocabulary, size_t size, const hm_spelling *spelling) {
  hm_clear_error();
  hm_wordpiece *tokeniser = hm_allocate(1, sizeof *tokeniser);
  if (tokeniser) tokeniser->spelling = *spelling;
  if (tokeniser && fill(tokeniser, vocabulary, size)) return tokeniser;
  hm_wordpiece_release(tokeniser);
  return NULL;
}

void hm_wordpiece_release(hm_wordpiece *tokeniser) {
  if (!tokeniser) return;
  free(tokeniser->text);
  free(tokeniser->slots);
  free(tokeniser);
}

int hm_wordpiece_count(const hm_wordpiece *tokeniser) { return tokeniser->count; }

/* The id of the longest piece at `*start`, which moves past it; 0 if there is none. */
static int32_t take_piece(const hm_wordpiece *t, const hm_word *word, int *start) {
  uint64_t hashes[sizeof word->bytes + 1];
  const char *rest = word->bytes + *start;
  int prefix = *start ? 2 : 0, most = (int)hm_min(word->size - *start, t->longest_piece);
  hashes[0] = prefix ? hm_hash_byte(hm_hash_byte(HM_EMPTY_HASH, '#'), '#') : HM_EMPTY_HASH;
  for (int i = 0; i < most; i++) hashes[i + 1] = hm_hash_byte(hashes[i], rest[i]);
  for (int size = most; size > 0; size--) {
    int32_t id = find(t, hashes[size], prefix, (hm_span){rest, rest + size})->id;
    if (!id) continue;
    *start += size;
    return id;
  }
  return 0;
}

typedef struct {
  const hm_wordpiece *tokeniser;
  hm_packer packer;
  size_t limit; /* on the count of ids, for the current text */
} encoder;

/* A word with any part that is not a piece is unknown as a whole. */
static bool add_word(const hm_word *word, void *context) {
  encoder *e = context;
  hm_integers *ids = &e->packer.ids;
  size_t first = ids->count;
  bool whole = word->special || word->too_long;
  for (int start = 0; !whole && start < word->size;) {
    int32_t id = take_piece(e->tokeniser, word, &start);
    if (!HM_PUSH(*ids, id)) return false;
    whole = !id;
  }
  if (whole) {
    ids->count = first;
    if (!HM_PUSH(*ids, e->tokeniser->special[word->special ? word->special : HM_UNK])) return false;
  }
  return ids->count < e->limit;
}

static bool add_text(encoder *e, hm_span text, int longest) {
  hm_integers *ids = &e->packer.ids;
  e->limit = ids->count + longest - 1;
  if (!HM_PUSH(*ids, e->tokeniser->special[HM_CLS])) return false;
  hm_split_words(text, &e->tokeniser->spelling, add_word, e);
  if (ids->count > e->limit) ids->count = e->limit;
  return HM_PUSH(*ids, e->tokeniser->special[HM_SEP]) && hm_packer_end(&e->packer);
}

bool hm_wordpiece_encode(const hm_wordpiece *tokeniser, const hm_packed *texts, int longest,
                         hm_packed *tokens) {
  hm_clear_error();
  size_t scope = hm_scope_open();
  encoder e = {.tokeniser = tokeniser};
  hm_texts source;
  bool ok = hm_texts_open(texts, &source) && expect_range("longest", longest, 2, INT32_MAX);
  for (int64_t i = 0; ok && i < source.count; i++)
    ok = add_text(&e, hm_text_at(&source, i), longest);
  hm_scope_close(scope);
  return hm_packer_finish(&e.packer, HM_I32, tokens);
}
