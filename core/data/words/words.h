/* Cutting text into words, as BERT does before it looks for their pieces. */
#pragma once
#include "data/words/packed.h"

enum { HM_LONGEST_WORD = 100 }; /* in characters */

/* The names that stand for themselves wherever they occur. */
typedef enum { HM_ORDINARY, HM_PAD, HM_UNK, HM_CLS, HM_SEP, HM_MASK, HM_SPECIALS } hm_special;
extern const char *const hm_special_names[HM_SPECIALS];

typedef struct {
  char bytes[4 * HM_LONGEST_WORD];
  int size;
  bool too_long; /* `bytes` then holds its start */
  int characters;
  hm_special special;
} hm_word;

/* Returns whether to go on. */
typedef bool hm_word_visitor(const hm_word *word, void *context);

/* Leaves out control characters, splits at blanks, and makes each mark of punctuation a word. */
void hm_split_words(hm_span text, const hm_spelling *spelling, hm_word_visitor *visit,
                    void *context);

/* Steps over a character. A byte that is not UTF-8 reads as U+FFFD. */
int32_t hm_next_character(hm_span *text);
bool hm_is_ideograph(int32_t character);
bool hm_is_blank(int32_t character);

/* FNV-1a, which can be continued. */
static const uint64_t HM_EMPTY_HASH = 0xCBF29CE484222325U;
static inline uint64_t hm_hash_byte(uint64_t hash, char byte) {
  return (hash ^ (unsigned char)byte) * 0x100000001B3U;
}

/* Spreads a hash over 32 bits. */
static inline uint32_t hm_hash_finish(uint64_t hash) {
  return (uint32_t)((hash ^ hash >> 29) * 0x9E3779B97F4A7C15U >> 32);
}
