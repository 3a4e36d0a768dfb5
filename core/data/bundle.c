/* Listing and reading the files of a folder or an archive. */
#include "data/bundle.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "data/text.h"

enum { MOST_FILES = 1 << 25, MOST_TEXT_BYTES = 1 << 30 };
static const int64_t MOST_BYTES_AT_ONCE = (int64_t)8 << 30;

static bool is_hidden(const char *part) { return part[0] == '.' || strcmp(part, "__MACOSX") == 0; }

bool hm_bundle_add(hm_bundle *bundle, const char *folder, const char *name, hm_stretch place) {
  char whole[PATH_MAX], tidy[PATH_MAX], *rest = NULL, *end = tidy;
  if (snprintf(whole, sizeof whole, "%s/%s", folder, name) >= PATH_MAX)
    return HM_FAIL("a name is longer than %d bytes", PATH_MAX);
  const char *separators = place.descriptor < 0 ? "/" : "/\\"; /* Windows has written both */
  for (char *part = strtok_r(whole, separators, &rest); part;
       part = strtok_r(NULL, separators, &rest)) {
    if (strcmp(part, ".") == 0 || strcmp(part, "..") == 0) continue;
    if (is_hidden(part)) return true;
    if (end != tidy) *end++ = '/';
    end = stpcpy(end, part);
  }
  if (end == tidy) return true;
  if (bundle->files.count == MOST_FILES) return HM_FAIL("it holds over %d files", MOST_FILES);
  hm_bundle_file file = {strdup(tidy), place, bundle->files.count};
  if (file.name && HM_PUSH(bundle->files, file)) return true;
  free(file.name);
  return HM_FAIL("out of memory");
}

/* Follows links; fts marks one that leads back to an ancestor, and does not enter it. */
static void add_folder(hm_bundle *bundle) {
  FTS *walk = fts_open((char *[]){bundle->path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
  if (!walk) hm_record_error("%s", strerror(errno));
  for (FTSENT *entry; !hm_failed() && (entry = fts_read(walk));) {
    const char *name = entry->fts_path + strlen(bundle->path);
    if (entry->fts_level > 0 && is_hidden(entry->fts_name)) fts_set(walk, entry, FTS_SKIP);
    else if (entry->fts_info == FTS_F ||
             entry->fts_info == FTS_SLNONE) /* reading names the fault */
      hm_bundle_add(bundle, "", name, (hm_stretch){-1, 0, entry->fts_statp->st_size});
    else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR)
      hm_record_error("%s: %s", entry->fts_name, strerror(entry->fts_errno));
  }
  if (walk) fts_close(walk);
}

static int by_name(const void *left, const void *right) {
  const hm_bundle_file *a = left, *b = right;
  int order = strcmp(a->name, b->name);
  return order ? order : a->arrival < b->arrival ? 1 : -1;
}

static void sort_files(hm_bundle *bundle) {
  hm_bundle_file *files = bundle->files.at;
  if (!files) return;
  qsort(files, bundle->files.count, sizeof *files, by_name);
  size_t kept = 0;
  for (size_t i = 0; i < bundle->files.count; i++) {
    if (kept > 0 && strcmp(files[i].name, files[kept - 1].name) == 0) free(files[i].name);
    else files[kept++] = files[i];
  }
  bundle->files.count = kept;
}

bool hm_is_bundle(const char *path) {
  struct stat status;
  if (stat(path, &status) != 0) return false;
  if (!S_ISREG(status.st_mode)) return S_ISDIR(status.st_mode);
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  bool is_archive = hm_is_archive((hm_stretch){descriptor, 0, status.st_size});
  close(descriptor);
  return is_archive;
}

static void add_files(hm_bundle *bundle) {
  struct stat status;
  bundle->archive = open(bundle->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (bundle->archive < 0 || fstat(bundle->archive, &status) != 0)
    hm_record_error("%s", strerror(errno));
  else if (S_ISDIR(status.st_mode)) add_folder(bundle);
  else if (!hm_is_bundle(bundle->path)) hm_record_error("it is neither a folder nor an archive");
  else hm_bundle_add_archive(bundle, (hm_stretch){bundle->archive, 0, status.st_size});
}

static hm_bundle *open_bundle(const char *path, bool names_only) {
  hm_clear_error();
  hm_bundle *bundle = hm_allocate(1, sizeof *bundle);
  if (!bundle) return NULL;
  *bundle = (hm_bundle){strdup(path), names_only, .references = 1, .archive = -1, .spool = -1};
  if (bundle->path) add_files(bundle);
  else hm_record_error("out of memory");
  if (hm_failed()) {
    hm_prefix_error(path);
    hm_bundle_release(bundle);
    return NULL;
  }
  sort_files(bundle);
  return bundle;
}

hm_bundle *hm_bundle_open(const char *path) { return open_bundle(path, false); }
hm_bundle *hm_bundle_list(const char *path) { return open_bundle(path, true); }

void hm_bundle_release(hm_bundle *bundle) {
  if (!bundle || --bundle->references > 0) return;
  for (size_t i = 0; i < bundle->files.count; i++) free(bundle->files.at[i].name);
  if (bundle->archive >= 0) close(bundle->archive);
  if (bundle->spool >= 0) close(bundle->spool);
  free(bundle->files.at);
  free(bundle->path);
  free(bundle);
}

int hm_bundle_count(const hm_bundle *bundle) { return (int)bundle->files.count; }

static hm_bundle_file *file_at(const hm_bundle *bundle, int index) {
  return index >= 1 && index <= hm_bundle_count(bundle) ? &bundle->files.at[index - 1] : NULL;
}

const char *hm_bundle_get_name(const hm_bundle *bundle, int index) {
  const hm_bundle_file *file = file_at(bundle, index);
  return file ? file->name : NULL;
}

double hm_bundle_size(const hm_bundle *bundle, int index) {
  const hm_bundle_file *file = file_at(bundle, index);
  return file ? (double)file->place.size : 0;
}

/* The descriptor is -1 after a failure. Pair with close_file(). */
static hm_stretch open_file(const hm_bundle *bundle, int index) {
  hm_clear_error();
  const hm_bundle_file *file = file_at(bundle, index);
  if (!file || bundle->names_only) {
    hm_record_error("there is no file %d to read", index);
    return (hm_stretch){.descriptor = -1};
  }
  hm_stretch place = file->place;
  if (place.descriptor < 0) place.descriptor = openat(bundle->archive, file->name, O_CLOEXEC);
  if (place.descriptor < 0) hm_record_error("%s", strerror(errno));
  return place;
}

/* Puts the bundle's path and the file's name before any error. */
static bool close_file(const hm_bundle *bundle, int index, int descriptor) {
  const hm_bundle_file *file = file_at(bundle, index);
  if (descriptor >= 0 && descriptor != bundle->archive && descriptor != bundle->spool)
    close(descriptor);
  if (hm_failed() && file) hm_prefix_error(file->name);
  if (hm_failed()) hm_prefix_error(bundle->path);
  return !hm_failed();
}

bool hm_bundle_read_part(const hm_bundle *bundle, int index, int64_t offset, size_t size,
                         void *bytes) {
  hm_stretch place = open_file(bundle, index);
  bool inside = offset >= 0 && offset <= place.size && size <= (size_t)(place.size - offset);
  for (size_t done = 0; done < size && !hm_failed();) {
    ssize_t got = inside ? pread(place.descriptor, (char *)bytes + done, size - done,
                                 place.offset + offset + (int64_t)done)
                         : 0;
    if (got > 0) done += got;
    else if (got == 0) hm_record_error("the file is cut short");
    else if (errno != EINTR) hm_record_error("%s", strerror(errno));
  }
  return close_file(bundle, index, place.descriptor);
}

char *hm_bundle_read(const hm_bundle *bundle, int index, size_t *size) {
  hm_clear_error();
  *size = (size_t)hm_bundle_size(bundle, index);
  char *bytes = *size <= (size_t)MOST_BYTES_AT_ONCE ? malloc(*size + 1) : NULL;
  if (!bytes) {
    hm_record_error("%zu bytes are too many to read at once", *size);
    close_file(bundle, index, -1);
  } else if (hm_bundle_read_part(bundle, index, 0, *size, bytes)) {
    bytes[*size] = 0;
    return bytes;
  }
  free(bytes);
  return NULL;
}

char *hm_bundle_read_text(const hm_bundle *bundle, int index, const char *encoding) {
  if (hm_bundle_size(bundle, index) > MOST_TEXT_BYTES) {
    hm_clear_error();
    hm_record_error("a text file may have at most 1 GiB");
    close_file(bundle, index, -1);
    return NULL;
  }
  size_t size;
  char *bytes = hm_bundle_read(bundle, index, &size);
  if (!bytes) return NULL;
  char *text = hm_decode_text(hm_bundle_get_name(bundle, index), bytes, size, encoding);
  free(bytes);
  if (!text) hm_prefix_error(bundle->path);
  return text;
}

bool hm_bundle_decompress(hm_bundle *bundle, int index) {
  hm_stretch place = open_file(bundle, index);
  int descriptor = place.descriptor;
  if (!hm_failed() && hm_bundle_spool_decompressed(bundle, &place))
    file_at(bundle, index)->place = place;
  return close_file(bundle, index, descriptor);
}
