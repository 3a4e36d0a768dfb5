/* Decoding batches on threads of their own, so that it can go on during a training step.
 * The last few batches asked for are kept. One lock guards them; nobody holds it while decoding. */
#include <pthread.h>
#include <signal.h>
#include <string.h>

#include "data/image/set.h"
#include "tensor/tensor.h"

enum { KEPT = 6, MOST_WORKERS = 64, LARGEST_SIDE = 4096 };

typedef struct {
  int32_t *rows;
  int count, side, channels;
  uint8_t *pixels;
  int claimed, finished; /* rows are claimed in order, so the first failure is always found */
  int failed_at;
  char *failure;
  uint64_t asked; /* when, by the loader's clock */
} batch;

struct hm_loader {
  const hm_images *images;
  pthread_mutex_t lock;
  pthread_cond_t has_work, has_finished;
  pthread_t workers[MOST_WORKERS];
  int worker_count;
  bool stopping;
  uint64_t clock;
  batch batches[KEPT];
};

static size_t image_bytes(const batch *work) {
  return (size_t)work->side * work->side * work->channels;
}

static bool has_unclaimed(const batch *work) { return work->claimed < work->failed_at; }

static void decode_next(hm_loader *loader, batch *work) {
  int at = work->claimed++;
  pthread_mutex_unlock(&loader->lock);
  bool decoded = hm_images_decode(loader->images, work->rows[at], work->side, work->channels,
                                  work->pixels + at * image_bytes(work));
  pthread_mutex_lock(&loader->lock);
  if (!decoded && at < work->failed_at) {
    free(work->failure);
    work->failure = strdup(hm_error());
    work->failed_at = at;
  }
  if (++work->finished == work->claimed) pthread_cond_signal(&loader->has_finished);
}

static void *serve(void *context) {
  hm_loader *loader = context;
  pthread_mutex_lock(&loader->lock);
  while (!loader->stopping) {
    batch *oldest = NULL;
    for (batch *work = loader->batches; work < loader->batches + KEPT; work++)
      if (has_unclaimed(work) && (!oldest || work->asked < oldest->asked)) oldest = work;
    if (oldest) decode_next(loader, oldest);
    else pthread_cond_wait(&loader->has_work, &loader->lock);
  }
  pthread_mutex_unlock(&loader->lock);
  return NULL;
}

/* Ctrl-C stays with the main thread. If none can start, that thread does all the decoding. */
static void hire(hm_loader *loader, int64_t wanted) {
  if (loader->worker_count >= wanted) return;
  sigset_t all, previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  while (loader->worker_count < hm_min(wanted, MOST_WORKERS) &&
         pthread_create(&loader->workers[loader->worker_count], NULL, serve, loader) == 0)
    loader->worker_count++;
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

static void await_claimed(hm_loader *loader, const batch *work) {
  while (work->finished < work->claimed) pthread_cond_wait(&loader->has_finished, &loader->lock);
}

static void discard(hm_loader *loader, batch *work) {
  work->failed_at = 0;
  await_claimed(loader, work);
  free(work->rows);
  free(work->pixels);
  free(work->failure);
  *work = (batch){0};
}

/* The kept batch that is like `wanted`, or else `wanted` in place of the oldest. Takes its rows. */
static batch *find_or_start(hm_loader *loader, batch wanted) {
  batch *oldest = loader->batches;
  for (batch *work = loader->batches; work < loader->batches + KEPT; work++) {
    if (work->rows && work->count == wanted.count && work->side == wanted.side &&
        work->channels == wanted.channels &&
        memcmp(work->rows, wanted.rows, wanted.count * sizeof *wanted.rows) == 0) {
      free(wanted.rows);
      return work;
    }
    if (work->asked < oldest->asked) oldest = work;
  }
  discard(loader, oldest);
  if (!(wanted.pixels = hm_allocate(wanted.count, image_bytes(&wanted)))) {
    free(wanted.rows);
    return NULL;
  }
  *oldest = wanted;
  pthread_cond_broadcast(&loader->has_work);
  return oldest;
}

/* Returns holding the lock, unless it fails. */
static batch *request(hm_images *images, hm_tensor *rows, int side, int channels, int64_t workers) {
  hm_clear_error();
  if (rows->dtype != HM_I32 || rows->dims != 1)
    hm_record_error("rows must be a list of i32, got %s of shape %s", hm_dtype_name(rows->dtype),
                    HM_SHAPE(rows));
  else if (side < 1 || side > LARGEST_SIDE || (channels != 1 && channels != 3))
    hm_record_error("images must have a side of 1 to %d and 1 or 3 channels, got %d and %d",
                    LARGEST_SIDE, side, channels);
  else if (!images->loader && (images->loader = hm_allocate(1, sizeof(hm_loader))))
    *images->loader = (hm_loader){images, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                                  .has_finished = PTHREAD_COND_INITIALIZER};
  hm_loader *loader = images->loader;
  int32_t *numbers = hm_failed() || !loader ? NULL : hm_tensor_download(rows);
  if (!numbers) return NULL;
  hire(loader, workers);
  pthread_mutex_lock(&loader->lock);
  int count = (int)rows->size[0];
  batch *work = find_or_start(loader, (batch){numbers, count, side, channels, .failed_at = count});
  if (work) work->asked = ++loader->clock;
  else pthread_mutex_unlock(&loader->lock);
  return work;
}

bool hm_images_prefetch(hm_images *images, hm_tensor *rows, int side, int channels) {
  if (!request(images, rows, side, channels, hm_max(hm_threads() - 1, 1))) return false;
  pthread_mutex_unlock(&images->loader->lock);
  return true;
}

hm_tensor *hm_images_load(hm_images *images, hm_tensor *rows, int side, int channels) {
  batch *work = request(images, rows, side, channels, hm_threads() - 1);
  if (!work) return NULL;
  hm_loader *loader = images->loader;
  while (has_unclaimed(work)) decode_next(loader, work);
  await_claimed(loader, work);
  hm_clear_error();
  if (work->failed_at < work->count) {
    hm_record_error("%s", work->failure ? work->failure : "out of memory");
    discard(loader, work); /* the file may be mended before the next try */
  }
  pthread_mutex_unlock(&loader->lock);
  hm_tensor shape = {.device = rows->device,
                     .dtype = HM_U8,
                     .dims = 4,
                     .size = {rows->size[0], side, side, channels}};
  return hm_failed() ? NULL : hm_tensor_upload(&shape, work->pixels);
}

void hm_loader_release(hm_loader *loader) {
  if (!loader) return;
  pthread_mutex_lock(&loader->lock);
  for (int i = 0; i < KEPT; i++) discard(loader, &loader->batches[i]);
  loader->stopping = true;
  pthread_cond_broadcast(&loader->has_work);
  pthread_mutex_unlock(&loader->lock);
  for (int i = 0; i < loader->worker_count; i++) pthread_join(loader->workers[i], NULL);
  free(loader);
}
