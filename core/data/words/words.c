/* Cutting text into words. utf8proc knows the characters beyond ASCII. */
#include "data/words/words.h"

#include <string.h>
#include <utf8proc.h>

enum { REPLACEMENT = 0xFFFD, DOTTED_I = 0x130, DOT_ABOVE = 0x307, MOST_PARTS = 8 };

const char *const hm_special_names[HM_SPECIALS] = {"",      "[PAD]", "[UNK]",
                                                   "[CLS]", "[SEP]", "[MASK]"};

typedef struct {
  const hm_spelling *spelling;
  hm_word_visitor *visit;
  void *context;
  bool stopped;
  hm_word word;
} splitter;

int32_t hm_next_character(hm_span *text) {
  int32_t character = (unsigned char)*text->at;
  utf8proc_ssize_t size = character < 0x80 ? 1
                                           : utf8proc_iterate((const uint8_t *)text->at,
                                                              text->end - text->at, &character);
  text->at += size > 0 ? size : 1;
  return size > 0 ? character : REPLACEMENT;
}

/* The ranges that Hugging Face's tokenisers use. */
bool hm_is_ideograph(int32_t character) {
  static const int32_t ranges[][2] = {{0x3400, 0x4DBF},   {0x4E00, 0x9FFF},   {0xF900, 0xFAFF},
                                      {0x20000, 0x2A6DF}, {0x2A700, 0x2B81F}, {0x2B920, 0x2CEAF},
                                      {0x2F800, 0x2FA1F}};
  for (size_t i = 0; i < sizeof ranges / sizeof *ranges && character >= ranges[i][0]; i++)
    if (character <= ranges[i][1]) return true;
  return false;
}

bool hm_is_blank(int32_t character) {
  if (character < 0x80)
    return character == ' ' || character == '\t' || character == '\n' || character == '\r';
  utf8proc_category_t category = utf8proc_category(character);
  return category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP;
}

static bool is_control(int32_t character) {
  utf8proc_category_t category = utf8proc_category(character);
  return character == REPLACEMENT || category == UTF8PROC_CATEGORY_CC ||
         category == UTF8PROC_CATEGORY_CF || category == UTF8PROC_CATEGORY_CO;
}

static bool is_ascii_word(int32_t c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

/* All of ASCII's symbols count. */
static bool is_punctuation(int32_t character) {
  if (character < 0x80) return !is_ascii_word(character);
  utf8proc_category_t category = utf8proc_category(character);
  return category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_PO;
}

static void end_word(splitter *s) {
  hm_word *word = &s->word;
  if (!s->stopped && (word->size || word->special)) s->stopped = !s->visit(word, s->context);
  word->size = word->characters = 0;
  word->too_long = false;
  word->special = HM_ORDINARY;
}

static void append(hm_word *word, int32_t character) {
  word->too_long = word->characters == HM_LONGEST_WORD;
  if (word->too_long) return;
  word->characters++;
  if (character < 0x80) word->bytes[word->size++] = (char)character;
  else word->size += (int)utf8proc_encode_char(character, (uint8_t *)word->bytes + word->size);
}

static void add_part(splitter *s, int32_t character) {
  bool alone = is_punctuation(character), lower = s->spelling->lower_case;
  if (alone) end_word(s);
  append(&s->word, lower ? utf8proc_tolower(character) : character);
  if (lower && character == DOTTED_I) append(&s->word, DOT_ABOVE); /* its lower case has two */
  if (alone) end_word(s);
}

static void add_character(splitter *s, int32_t character) {
  int32_t parts[MOST_PARTS] = {character};
  bool strip = s->spelling->strip_accents;
  utf8proc_ssize_t count =
      strip ? utf8proc_decompose_char(character, parts, MOST_PARTS, UTF8PROC_DECOMPOSE, NULL) : 1;
  bool alone = s->spelling->split_ideographs && hm_is_ideograph(character);
  if (alone) end_word(s);
  for (int i = 0; i < count && i < MOST_PARTS; i++)
    if (!strip || utf8proc_category(parts[i]) != UTF8PROC_CATEGORY_MN) add_part(s, parts[i]);
  if (alone) end_word(s);
}

static bool take_special(splitter *s, hm_span *text) {
  for (hm_special special = HM_PAD; special < HM_SPECIALS; special++) {
    size_t size = strlen(hm_special_names[special]);
    if ((size_t)(text->end - text->at) < size ||
        memcmp(text->at, hm_special_names[special], size) != 0)
      continue;
    text->at += size;
    end_word(s);
    s->word.special = special;
    end_word(s);
    return true;
  }
  return false;
}

void hm_split_words(hm_span text, const hm_spelling *spelling, hm_word_visitor *visit,
                    void *context) {
  splitter s = {.spelling = spelling, .visit = visit, .context = context};
  while (text.at < text.end && !s.stopped) {
    if (*text.at == '[' && take_special(&s, &text)) continue;
    int32_t character = hm_next_character(&text);
    if (is_ascii_word(character)) append(&s.word, character | (spelling->lower_case ? 0x20 : 0));
    else if (hm_is_blank(character)) end_word(&s);
    else if (!is_control(character)) add_character(&s, character);
  }
  end_word(&s);
}
