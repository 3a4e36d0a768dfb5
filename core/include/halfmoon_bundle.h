/* A bundle is the files under a folder, or in an archive. Part of halfmoon.h.
 * Hidden files and __MACOSX are left out. A tar file inside an archive counts as a folder. */
typedef struct hm_bundle hm_bundle;

/* Whether the path is a folder, or starts as an archive does. */
bool hm_is_bundle(const char *path);
/* Lists the files, in sorted order. A compressed archive is unpacked into one nameless temporary
 * file. */
hm_bundle *hm_bundle_open(const char *path);
/* The same names, without unpacking: the files cannot be read. */
hm_bundle *hm_bundle_list(const char *path);
void hm_bundle_release(hm_bundle *bundle);
int hm_bundle_count(const hm_bundle *bundle);
/* A path within the bundle, with "/" between its parts. `index` counts from 1; NULL outside. */
const char *hm_bundle_get_name(const hm_bundle *bundle, int index);
/* In bytes. */
double hm_bundle_size(const hm_bundle *bundle, int index);
/* A file's bytes and then a NUL, for free(). Any thread may call it. */
char *hm_bundle_read(const hm_bundle *bundle, int index, size_t *size);
/* A text file of at most 1 GiB as UTF-8 with "\n" line ends, for free(). `encoding` may be NULL. */
char *hm_bundle_read_text(const hm_bundle *bundle, int index, const char *encoding);
/* Exactly `size` bytes from `offset`. Any thread may call it. */
bool hm_bundle_read_part(const hm_bundle *bundle, int index, int64_t offset, size_t size,
                         void *bytes);
/* From now on a compressed file, such as one ending in .gz, reads as what it holds. */
bool hm_bundle_decompress(hm_bundle *bundle, int index);
