/* What the folder walk and the archive reader share. */
#pragma once
#include "data/array.h"

/* A stretch of an open file. A file under a folder has descriptor -1, and is opened when read. */
typedef struct {
  int descriptor;
  int64_t offset, size;
} hm_stretch;

typedef struct {
  char *name;
  hm_stretch place;
  size_t arrival; /* of two entries with one name, the later counts */
} hm_bundle_file;

struct hm_bundle {
  char *path;
  bool names_only;
  int references;
  int archive, spool; /* descriptors, or -1 */
  int64_t spooled;    /* bytes */
  HM_ARRAY(hm_bundle_file) files;
};

/* Adds `folder`/`name`, unless a part of it is hidden. */
bool hm_bundle_add(hm_bundle *bundle, const char *folder, const char *name, hm_stretch place);
bool hm_is_archive(hm_stretch source);
bool hm_bundle_add_archive(hm_bundle *bundle, hm_stretch source);
/* Moves `place` to its decompressed bytes, at the end of the spool. */
bool hm_bundle_spool_decompressed(hm_bundle *bundle, hm_stretch *place);
