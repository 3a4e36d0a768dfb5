/* From a file's bytes to UTF-8: zlib unpacks, and one iconv call decodes. */
#include "data/text.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "data/array.h"

static const size_t MAX_BYTES = (size_t)1 << 30;
enum { READ_BYTES = 1 << 18 };

static char *unpack(const char *path, bool whole, size_t *length) {
  gzFile file = gzopen(path, "rb");
  if (!file) {
    hm_record_error("%s: %s", path, strerror(errno));
    return NULL;
  }
  HM_ARRAY(char) bytes = {0};
  struct stat about;
  bool too_large = stat(path, &about) == 0 && (size_t)about.st_size > MAX_BYTES;
  while (!too_large && HM_RESERVE(bytes, READ_BYTES)) {
    int got = gzread(file, bytes.at + bytes.count, READ_BYTES);
    if (got <= 0) break;
    bytes.count += got;
    too_large = bytes.count > MAX_BYTES;
    if (!whole) break;
  }
  if (too_large) hm_record_error("%s: larger than the limit of 1 GiB unpacked", path);
  int status;
  const char *cause = gzerror(file, &status); /* it names the file */
  if (status != Z_OK) hm_record_error("%s", cause);
  gzclose(file);
  *length = bytes.count;
  if (!hm_failed()) return bytes.at;
  free(bytes.at);
  return NULL;
}

static const char *marked_encoding(const char *bytes, size_t length) {
  if (length >= 4 && (!memcmp(bytes, "\xff\xfe\0\0", 4) || !memcmp(bytes, "\0\0\xfe\xff", 4)))
    return "UTF-32";
  if (length >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2)))
    return "UTF-16";
  return "UTF-8";
}

/* Drops a byte-order mark and turns CR and CRLF into LF. Returns the line where the text ends. */
static size_t tidy(char *text, size_t length) {
  size_t line = 1;
  char *to = text;
  for (size_t i = strncmp(text, "\xef\xbb\xbf", 3) ? 0 : 3; i < length; i++) {
    if (text[i] == '\r' && text[i + 1] == '\n') continue;
    *to = (char)(text[i] == '\r' ? '\n' : text[i]);
    line += *to++ == '\n';
  }
  *to = '\0';
  return line;
}

static char *decode(const char *path, char *bytes, size_t length, const char *encoding,
                    bool whole) {
  encoding = encoding ? encoding : marked_encoding(bytes, length);
  iconv_t converter = iconv_open("UTF-8", encoding);
  if ((intptr_t)converter == -1) {
    hm_record_error("unknown encoding '%s'; `iconv -l` lists them", encoding);
    return NULL;
  }
  size_t room = 3 * length;
  char *text = hm_allocate(room + 1, 1), *end = text;
  if (text) {
    iconv(converter, &bytes, &length, &end, &room);
    bool has_nul = strlen(text) < (size_t)(end - text);
    size_t line = tidy(text, strlen(text));
    if (has_nul)
      hm_record_error("%s, line %zu: a NUL byte, which text does not have; save the table as UTF-8 "
                      "CSV, or name its encoding, as in --encoding UTF-16LE",
                      path, line);
    else if (length > 0 && whole)
      hm_record_error("%s, line %zu: this is not %s text; name its encoding, as in --encoding "
                      "windows-1252, or save it as UTF-8 CSV",
                      path, line, encoding);
  }
  iconv_close(converter);
  if (!hm_failed()) return text;
  free(text);
  return NULL;
}

char *hm_decode_text(const char *path, char *bytes, size_t length, const char *encoding) {
  return decode(path, bytes, length, encoding, true);
}

char *hm_read_text_start(const char *path, const char *encoding) {
  struct stat about;
  if (stat(path, &about) != 0 || !S_ISREG(about.st_mode)) {
    hm_record_error("%s: only a regular file can be read twice", path);
    return NULL;
  }
  size_t length;
  char *bytes = unpack(path, false, &length);
  char *text = bytes ? decode(path, bytes, length, encoding, false) : NULL;
  free(bytes);
  return text;
}

char *hm_read_text(const char *path, const char *encoding, EVP_MD_CTX *digest) {
  size_t length;
  char *bytes = unpack(path, true, &length);
  if (!bytes) return NULL;
  EVP_DigestUpdate(digest, bytes, length);
  char *text = hm_decode_text(path, bytes, length, encoding);
  free(bytes);
  return text;
}
