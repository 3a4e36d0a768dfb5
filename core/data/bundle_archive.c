/* Archives, through libarchive. The files of a plain tar are read where they lie. Any others are
 * unpacked end to end into the spool, a temporary file without a name, so no path in an archive is
 * ever written to. */
#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "data/bundle.h"

/* Something may unpack to LEAST_ALLOWANCE bytes, or MOST_RATIO times its size if that is more. */
enum { MOST_RATIO = 100, BLOCK = 1 << 14 };
static const int64_t LEAST_ALLOWANCE = (int64_t)4 << 30;

typedef struct {
  struct archive *archive;
  hm_stretch source;
  int64_t position, unpacked;
  char block[BLOCK];
} reader;

static la_ssize_t read_block(struct archive *archive, void *context, const void **block) {
  reader *in = context;
  int64_t left = in->source.size - in->position;
  ssize_t got = pread(in->source.descriptor, in->block, left < BLOCK ? left : BLOCK,
                      in->source.offset + in->position);
  if (got < 0) archive_set_error(archive, errno, "%s", strerror(errno));
  else in->position += got;
  *block = in->block;
  return got;
}

static la_int64_t seek(struct archive *archive, void *context, la_int64_t offset, int whence) {
  (void)archive;
  reader *in = context;
  int64_t size = in->source.size;
  int64_t base = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? in->position : size;
  in->position = offset < -base ? 0 : offset > size - base ? size : base + offset;
  return in->position;
}

static la_int64_t skip(struct archive *archive, void *context, la_int64_t bytes) {
  int64_t before = ((reader *)context)->position;
  return seek(archive, context, bytes, SEEK_CUR) - before;
}

/* Filters are named one by one, since some of the others start programs. Free `in->archive`. */
static bool start(reader *in, bool one_file) {
  struct archive *archive = in->archive = archive_read_new();
  if (!archive) return false;
  archive_read_support_filter_gzip(archive);
  archive_read_support_filter_bzip2(archive);
  archive_read_support_filter_xz(archive);
  archive_read_support_filter_zstd(archive);
  if (one_file) {
    archive_read_support_format_raw(archive);
  } else {
    archive_read_support_format_tar(archive);
    archive_read_support_format_zip(archive);
    archive_read_support_format_7zip(archive);
    archive_read_set_format_option(archive, "zip", "mac-ext", NULL);
  }
  archive_read_set_seek_callback(archive, seek);
  return archive_read_open2(archive, in, NULL, read_block, skip, NULL) == ARCHIVE_OK;
}

static bool damaged(const reader *in) {
  const char *cause = in->archive ? archive_error_string(in->archive) : "out of memory";
  cause = cause ? cause : "it is damaged";
  return HM_FAIL("cannot unpack it: %.*s", (int)strcspn(cause, "\n"), cause);
}

bool hm_is_archive(hm_stretch source) {
  reader in = {.source = source};
  bool recognised = start(&in, false);
  archive_read_free(in.archive);
  return recognised;
}

static bool append(hm_bundle *bundle, const char *bytes, ssize_t size) {
  const char *folder = getenv("TMPDIR");
  folder = folder && *folder ? folder : P_tmpdir;
  if (bundle->spool < 0) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/halfmoon-XXXXXX", folder);
    bundle->spool = mkostemp(path, O_CLOEXEC);
    if (bundle->spool >= 0) unlink(path);
  }
  for (ssize_t written = 0; bundle->spool >= 0 && written >= 0; bytes += written, size -= written) {
    if (size == 0) return true;
    written = pwrite(bundle->spool, bytes, size, bundle->spooled);
    if (written < 0) break;
    bundle->spooled += written;
  }
  return HM_FAIL("cannot unpack it in %s (TMPDIR names another folder): %s", folder,
                 strerror(errno));
}

/* Copies the current entry to the end of the spool. */
static bool spool(hm_bundle *bundle, reader *in, hm_stretch *place) {
  char bytes[4 * BLOCK];
  int64_t first = bundle->spooled;
  la_ssize_t got;
  do {
    got = archive_read_data(in->archive, bytes, sizeof bytes);
    if (got < 0) return damaged(in);
    in->unpacked += got;
    if (in->unpacked > LEAST_ALLOWANCE && in->unpacked / MOST_RATIO > in->source.size)
      return HM_FAIL("it unpacks to over 4 GiB and over %d times its size", MOST_RATIO);
    if (!append(bundle, bytes, got)) return false;
  } while (got > 0);
  *place = (hm_stretch){bundle->spool, first, bundle->spooled - first};
  return true;
}

bool hm_bundle_spool_decompressed(hm_bundle *bundle, hm_stretch *place) {
  reader in = {.source = *place};
  struct archive_entry *entry;
  bool done = start(&in, true) && archive_read_next_header(in.archive, &entry) == ARCHIVE_OK
                  ? spool(bundle, &in, place)
                  : damaged(&in);
  archive_read_free(in.archive);
  return done;
}

/* Where the current entry's bytes can be read, once they have been unpacked if they must be. */
static bool place_entry(hm_bundle *bundle, reader *in, struct archive_entry *entry, bool wanted,
                        hm_stretch *place) {
  int64_t offset = archive_filter_bytes(in->archive, 0), size = archive_entry_size(entry);
  bool lies_plain =
      (archive_format(in->archive) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR &&
      archive_filter_count(in->archive) == 1 && archive_entry_sparse_count(entry) == 0;
  *place = (hm_stretch){in->source.descriptor, in->source.offset + offset, size};
  if (lies_plain)
    return (size >= 0 && size <= in->source.size - offset) || HM_FAIL("it is cut short");
  return !wanted || spool(bundle, in, place);
}

/* A tar file holds a hard link's bytes under an earlier name. */
static bool add_link(hm_bundle *bundle, const char *folder, const char *name, const char *target) {
  size_t before = bundle->files.count;
  if (!hm_bundle_add(bundle, folder, target, (hm_stretch){0}) || bundle->files.count == before)
    return !hm_failed();
  char *tidy = bundle->files.at[--bundle->files.count].name;
  while (before > 0 && strcmp(bundle->files.at[before - 1].name, tidy) != 0) before--;
  free(tidy);
  return before == 0 || hm_bundle_add(bundle, folder, name, bundle->files.at[before - 1].place);
}

static bool add_entries(hm_bundle *bundle, hm_stretch source, const char *folder);

static bool add_entry(hm_bundle *bundle, reader *in, struct archive_entry *entry,
                      const char *folder) {
  const char *name = archive_entry_pathname(entry), *target = archive_entry_hardlink(entry);
  if (!name) return HM_FAIL("a file's name cannot be decoded");
  if (target) return add_link(bundle, folder, name, target);
  if (archive_entry_filetype(entry) != AE_IFREG) return true;
  size_t length = strlen(name);
  bool nested =
      !*folder && length > 4 && length < PATH_MAX && strcmp(name + length - 4, ".tar") == 0;
  hm_stretch place;
  if (place_entry(bundle, in, entry, nested || !bundle->names_only, &place)) {
    char inner[PATH_MAX];
    if (nested) snprintf(inner, sizeof inner, "%.*s", (int)length - 4, name);
    if (nested && hm_is_archive(place)) add_entries(bundle, place, inner);
    else hm_bundle_add(bundle, folder, name, place);
  }
  if (hm_failed()) hm_prefix_error(name);
  return !hm_failed();
}

static bool add_entries(hm_bundle *bundle, hm_stretch source, const char *folder) {
  reader in = {.source = source};
  struct archive_entry *entry;
  int status = start(&in, false) ? ARCHIVE_OK : ARCHIVE_FATAL;
  while (status == ARCHIVE_OK || status == ARCHIVE_WARN) {
    status = archive_read_next_header(in.archive, &entry);
    if ((status == ARCHIVE_OK || status == ARCHIVE_WARN) && !add_entry(bundle, &in, entry, folder))
      break;
  }
  if (status != ARCHIVE_EOF) damaged(&in);
  archive_read_free(in.archive);
  return !hm_failed();
}

bool hm_bundle_add_archive(hm_bundle *bundle, hm_stretch source) {
  /* libarchive gives names in the thread's character set. */
  locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), previous = uselocale(utf8);
  add_entries(bundle, source, "");
  uselocale(previous);
  if (utf8) freelocale(utf8);
  return !hm_failed();
}
