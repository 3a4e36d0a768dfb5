/* A bundle is the files under a folder, or in an archive. Part of halfmoon.h. */
typedef struct hm_bundle hm_bundle;

/* Lists the files, in sorted order. */
hm_bundle *hm_bundle_open(const char *path);
void hm_bundle_release(hm_bundle *bundle);
int hm_bundle_count(const hm_bundle *bundle);
/* A path within the bundle, with "/" between its parts. */
const char *hm_bundle_get_name(const hm_bundle *bundle, int index);
/* A file's bytes and then a NUL, for free(). */
char *hm_bundle_read(const hm_bundle *bundle, int index, size_t *size);
