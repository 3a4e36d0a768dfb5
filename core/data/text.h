/* Reading a text file whole. */
#pragma once
#include "data/digest.h"

/* The file, unpacked if gzipped, as NUL-terminated UTF-8 with "\n" line ends; for free().
 * `encoding` may be NULL. The unpacked bytes are added to `digest`. */
char *hm_read_text(const char *path, const char *encoding, EVP_MD_CTX *digest);
/* Likewise for its first lines, as far as they can be decoded. */
char *hm_read_text_start(const char *path, const char *encoding);
/* Likewise for bytes that have been read. */
char *hm_decode_text(const char *path, char *bytes, size_t length, const char *encoding);
