/* Texts and their tokens. Part of halfmoon.h. */

/* B sequences, one after another, on the host. The items of texts are u8 and hold UTF-8; those of
 * tokens are i32. */
typedef struct {
  hm_tensor *items;  /* [N] */
  hm_tensor *starts; /* [B + 1] i32: each sequence's first item, then N + 1 */
} hm_packed;

/* For each row, its cells in `columns`: as one text with spaces between, or `apart`. With
 * `escaped`, a backslash followed by n is a line break. */
typedef struct {
  const int *columns;
  int count;
  bool apart, escaped;
} hm_text_columns;

bool hm_table_texts(const hm_table *table, const hm_text_columns *from, hm_packed *texts);
/* `size` bytes as a tensor of u8. */
hm_tensor *hm_byte_tensor(const char *bytes, size_t size);
/* One text, which lasts as long as the tensors do. They must be contiguous. */
const char *hm_texts_get(const hm_packed *texts, int index, size_t *size);

typedef struct {
  double drop, mask, swap;       /* the chance of each, for each word */
  double key, step, draw, first; /* as for a random op; `first` counts texts */
} hm_text_view;

/* A view of each of the texts at `index`. `translations` may be NULL, or holds the same number for
 * each text. A text with any that are not empty is replaced by one of them, and not changed
 * further.
 */
bool hm_texts_view(const hm_packed *texts, const hm_packed *translations, hm_tensor *index,
                   const hm_text_view *view, hm_packed *result);

/* The different runs of 1 to `order` words in each text, hashed to 1..buckets. */
bool hm_texts_ngrams(const hm_packed *texts, int order, int buckets, hm_packed *result);

/* What BERT's tokeniser does to characters. */
typedef struct {
  bool lower_case, strip_accents;
  bool split_ideographs; /* each Chinese character is a word */
} hm_spelling;

typedef struct hm_wordpiece hm_wordpiece;

/* From the text of a vocab.txt, in which a token's id is its line. */
hm_wordpiece *hm_wordpiece_new(const char *vocabulary, size_t size, const hm_spelling *spelling);
void hm_wordpiece_release(hm_wordpiece *tokeniser);
int hm_wordpiece_count(const hm_wordpiece *tokeniser);
/* Each text as [CLS], its pieces and [SEP], with pieces cut off to leave at most `longest` ids. */
bool hm_wordpiece_encode(const hm_wordpiece *tokeniser, const hm_packed *texts, int longest,
                         hm_packed *tokens);
