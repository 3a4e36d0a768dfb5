/* Views of texts. A word here lies between blanks, or is one Chinese character. A text's random
 * numbers depend on the stream and on its position in the batch alone. */
#include <string.h>

#include "data/words/words.h"
#include "kernels/random.h"
#include "tensor/ops/formula.h"

typedef struct {
  hm_texts texts, translations;
  const hm_text_view *view;
  hm_stream stream;
  uint64_t block; /* the text's position, above a count of its blocks */
  HM_ARRAY(hm_span) words;
  hm_packer packer;
} viewer;

static philox4x32_ctr_t next_block(viewer *v) { return hm_random_block(v->stream, v->block++); }

static bool find_words(viewer *v, hm_span text) {
  v->words.count = 0;
  for (bool open = false; text.at < text.end;) {
    const char *at = text.at;
    int32_t character = hm_next_character(&text);
    bool blank = hm_is_blank(character), alone = hm_is_ideograph(character);
    if (!blank && open && !alone) v->words.at[v->words.count - 1].end = text.at;
    else if (!blank && !HM_PUSH(v->words, (hm_span){at, text.at})) return false;
    open = !blank && !alone;
  }
  return true;
}

/* Each word is dropped, or else perhaps masked, and perhaps trades places with the one before it.
 * If all were dropped, the text stays as it is. */
static bool add_changed(viewer *v, hm_span text) {
  const char *mask = hm_special_names[HM_MASK];
  if (!find_words(v, text)) return false;
  hm_span *words = v->words.at;
  size_t kept = 0;
  for (size_t i = 0; i < v->words.count; i++) {
    philox4x32_ctr_t dice = next_block(v);
    if (hm_uniform(dice.v[0]) < v->view->drop) continue;
    hm_span word =
        hm_uniform(dice.v[1]) < v->view->mask ? (hm_span){mask, mask + strlen(mask)} : words[i];
    size_t place = kept > 0 && hm_uniform(dice.v[2]) < v->view->swap ? kept - 1 : kept;
    words[kept++] = words[place];
    words[place] = word;
  }
  for (size_t i = 0; i < kept; i++)
    if ((i > 0 && !HM_PUSH(v->packer.bytes, ' ')) || !hm_packer_add_text(&v->packer, words[i]))
      return false;
  return kept > 0 || hm_packer_add_text(&v->packer, text);
}

/* One of the text's translations that are not empty, each as likely as the others. */
static hm_span draw_translation(viewer *v, int64_t text) {
  hm_span chosen = {0};
  int64_t each = v->translations.count / v->texts.count;
  for (int64_t i = 0, found = 0; i < each; i++) {
    hm_span next = hm_text_at(&v->translations, text * each + i);
    if (next.at < next.end && hm_below(next_block(v).v[0], ++found) == 0) chosen = next;
  }
  return chosen;
}

static bool add_view(viewer *v, int64_t number, int64_t position) {
  hm_span text = hm_text_at(&v->texts, number);
  if (hm_failed()) return false;
  v->block = (v->stream.first + position) << 32;
  hm_span translation = draw_translation(v, number);
  bool changes = !translation.at && v->view->drop + v->view->mask + v->view->swap > 0;
  return (changes ? add_changed(v, text)
                  : hm_packer_add_text(&v->packer, translation.at ? translation : text)) &&
         hm_packer_end(&v->packer);
}

static bool check_view(const hm_text_view *view) {
  return expect_range("drop", view->drop, 0, 1) && expect_range("mask", view->mask, 0, 1) &&
         expect_range("swap", view->swap, 0, 1) && expect_range("key", view->key, 0, 0x1p53) &&
         expect_range("step", view->step, 0, UINT32_MAX) &&
         expect_range("draw", view->draw, 0, UINT32_MAX) &&
         expect_range("first", view->first, 0, INT32_MAX);
}

bool hm_texts_view(const hm_packed *texts, const hm_packed *translations, hm_tensor *index,
                   const hm_text_view *view, hm_packed *result) {
  hm_clear_error();
  size_t scope = hm_scope_open();
  viewer v = {.view = view};
  if (check_view(view) && expect_dims("index", index, 1) && hm_texts_open(texts, &v.texts) &&
      (!translations || hm_texts_open(translations, &v.translations))) {
    v.stream = hm_stream_of((double[]){view->key, view->step, view->draw, view->first});
    if (index->dtype != HM_I32) index = HM_OP("to_index", .in = {index});
    const int32_t *numbers = index ? hm_data(hm_contiguous(index, HM_I32)) : NULL;
    for (int64_t i = 0; numbers && i < hm_count(index); i++)
      if (!add_view(&v, (int64_t)numbers[i] - 1, i)) break;
  }
  free(v.words.at);
  hm_scope_close(scope);
  return hm_packer_finish(&v.packer, HM_U8, result);
}
