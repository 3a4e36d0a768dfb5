/* Writing a file whole or not at all. */
#include "data/file.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

void hm_draft_open(hm_draft *draft, const char *path) {
  draft->path = path;
  snprintf(draft->partial, sizeof draft->partial, "%s.%d.partial", path, (int)getpid());
  draft->stream = hm_failed() ? NULL : fopen(draft->partial, "wbe");
  if (!draft->stream) hm_record_error("%s", strerror(errno));
}

bool hm_draft_close(hm_draft *draft) {
  FILE *stream = draft->stream;
  if (stream) {
    if (hm_failed() || fflush(stream) != 0 || ferror(stream) || fsync(fileno(stream)) != 0 ||
        rename(draft->partial, draft->path) != 0) {
      hm_record_error("%s", strerror(errno));
      remove(draft->partial);
    }
    fclose(stream);
  }
  if (hm_failed()) hm_prefix_error(draft->path);
  return !hm_failed();
}

bool hm_file_write(const char *path, const char *bytes, size_t size) {
  hm_clear_error();
  hm_draft draft;
  hm_draft_open(&draft, path);
  if (draft.stream) fwrite(bytes, 1, size, draft.stream);
  return hm_draft_close(&draft);
}
