/* The safetensors format, little-endian throughout:
 *
 *   | n: u64 | header: n bytes of JSON | elements |
 *
 * The header maps each name to {dtype, shape, data_offsets: [begin, end]}, with offsets into the
 * elements, and "__metadata__" to an object of strings. */
#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "data/array.h"
#include "data/file.h"
#include "kernels/inline.h"
#include "tensor/tensor.h"

static const char *const TYPE_NAMES[HM_DTYPES] = {"F32", "BF16", "I32", "U8"};
static const char METADATA[] = "__metadata__", NOTE[] = "halfmoon";
static const uint64_t MAX_HEADER_BYTES = 100000000;

typedef struct {
  const char *name; /* held by the header */
  hm_tensor *tensor;
} member;

struct hm_archive {
  json_t *header;
  HM_ARRAY(member) members;
};

/* For free(). */
static char *make_header(const char *const *names, hm_tensor *const *tensors, int count,
                         const char *note) {
  json_t *header = json_pack("{s:{s:s}}", METADATA, NOTE, note);
  json_int_t offset = 0;
  for (int i = 0; header && i < count; i++) {
    json_t *shape = json_array();
    for (int d = 0; d < tensors[i]->dims; d++)
      json_array_append_new(shape, json_integer(tensors[i]->size[d]));
    json_int_t begin = offset;
    offset += (json_int_t)hm_bytes(tensors[i]);
    json_t *entry = json_pack("{s:s, s:o, s:[I, I]}", "dtype", TYPE_NAMES[tensors[i]->dtype],
                              "shape", shape, "data_offsets", begin, offset);
    if (json_object_set_new(header, names[i], entry) != 0 || json_object_size(header) != i + 2U)
      hm_record_error("the name '%s' is repeated, or is not UTF-8", names[i]);
  }
  char *text = json_dumps(header, JSON_COMPACT);
  json_decref(header);
  if (!text) hm_record_error("its note is not UTF-8");
  return text;
}

static void write_contents(FILE *file, const char *header, hm_tensor *const *tensors, int count) {
  uint64_t length = (strlen(header) + 7) / 8 * 8;
  fwrite(&length, sizeof length, 1, file);
  fprintf(file, "%-*s", (int)length, header);
  for (int i = 0; i < count && !hm_failed(); i++) {
    void *elements = hm_tensor_download(tensors[i]);
    if (elements) fwrite(elements, 1, hm_bytes(tensors[i]), file);
    free(elements);
  }
}

bool hm_archive_write(const char *path, const char *const *names, hm_tensor *const *tensors,
                      int count, const char *note) {
  hm_clear_error();
  char *header = make_header(names, tensors, count, note);
  hm_draft draft;
  hm_draft_open(&draft, path);
  if (draft.stream) write_contents(draft.stream, header, tensors, count);
  free(header);
  return hm_draft_close(&draft);
}

/* sign:1 | exponent:5 | fraction:10. Moved into place, it lacks only the difference of the biases.
 */
static bool from_f16(const void *stored, void *element) {
  uint16_t bits = *(const uint16_t *)stored;
  uint32_t magnitude = (uint32_t)(bits & 0x7fff) << 13;
  float value = (bits & 0x7c00) == 0x7c00 ? hm_bits_float(magnitude | 0x7f800000)
                                          : hm_bits_float(magnitude) * 0x1p112F;
  *(float *)element = bits >> 15 ? -value : value;
  return true;
}

static bool from_i64(const void *stored, void *element) {
  int64_t value = *(const int64_t *)stored;
  *(int32_t *)element = (int32_t)value;
  return value >= INT32_MIN && value <= INT32_MAX;
}

/* A type that only files have. It is read as one of four bytes. */
typedef struct {
  const char *name;
  size_t bytes;
  hm_dtype read_as;
  bool (*convert)(const void *stored, void *element);
} foreign_type;

static const foreign_type *find_foreign(const char *name) {
  static const foreign_type TYPES[] = {{"F16", 2, HM_F32, from_f16}, {"I64", 8, HM_I32, from_i64}};
  for (size_t i = 0; i < sizeof TYPES / sizeof *TYPES; i++)
    if (strcmp(TYPES[i].name, name) == 0) return &TYPES[i];
  return NULL;
}

static size_t stored_bytes(const hm_tensor *shape, const foreign_type *foreign) {
  return foreign ? hm_bytes(shape) / 4 * foreign->bytes : hm_bytes(shape);
}

static bool read_elements(FILE *file, hm_tensor *tensor, const foreign_type *foreign) {
  size_t bytes = stored_bytes(tensor, foreign);
  char *elements = hm_data(tensor), *stored = foreign ? hm_allocate(bytes + 1, 1) : elements;
  bool ok =
      !hm_failed() && (fread(stored, 1, bytes, file) == bytes || HM_FAIL("could not be read"));
  if (!foreign) return ok;
  for (size_t i = 0; ok && i < bytes / foreign->bytes; i++)
    ok = foreign->convert(stored + i * foreign->bytes, elements + 4 * i) ||
         HM_FAIL("element %zu does not fit in 32 bits", i + 1);
  free(stored);
  return ok;
}

static bool read_shape(const char *type, const json_t *sizes, hm_tensor *shape) {
  if (find_foreign(type)) type = TYPE_NAMES[find_foreign(type)->read_as];
  while (shape->dtype < HM_DTYPES && strcmp(TYPE_NAMES[shape->dtype], type) != 0) shape->dtype++;
  if (shape->dtype == HM_DTYPES) return HM_FAIL("the type %s is not supported", type);
  if (!json_is_array(sizes) || json_array_size(sizes) > HM_MAX_DIMS)
    return HM_FAIL("the shape must list at most %d sizes", HM_MAX_DIMS);
  shape->dims = (int)json_array_size(sizes);
  for (int d = 0; d < shape->dims; d++) {
    const json_t *size = json_array_get(sizes, d);
    shape->size[d] = json_is_integer(size) ? json_integer_value(size) : -1;
  }
  return hm_check_size(shape);
}

/* The elements are the `available` bytes from `start`. Adds those it takes to `total`. */
static hm_tensor *read_tensor(FILE *file, json_t *entry, int64_t start, int64_t available,
                              int64_t *total) {
  const char *type;
  json_t *sizes;
  json_int_t begin, end;
  hm_tensor shape = {.device = HM_CPU};
  if (json_unpack(entry, "{s:s, s:o, s:[II!]}", "dtype", &type, "shape", &sizes, "data_offsets",
                  &begin, &end) != 0)
    hm_record_error("needs a dtype, a shape and two data_offsets");
  else if (read_shape(type, sizes, &shape) &&
           (begin < 0 || end < begin || end > available ||
            (size_t)(end - begin) != stored_bytes(&shape, find_foreign(type))))
    hm_record_error("its offsets do not fit its shape %s or the file, which may be cut short",
                    HM_SHAPE(&shape));
  hm_tensor *tensor = hm_failed() ? NULL : hm_tensor_empty(&shape);
  if (!tensor) return NULL;
  *total += end - begin;
  if (fseeko(file, start + begin, SEEK_SET) == 0 || HM_FAIL("could not be read"))
    read_elements(file, tensor, find_foreign(type));
  return tensor;
}

static bool read_contents(FILE *file, hm_archive *archive) {
  struct stat status;
  uint64_t length;
  if (fstat(fileno(file), &status) != 0 || fread(&length, sizeof length, 1, file) != 1 ||
      length > MAX_HEADER_BYTES || (int64_t)(sizeof length + length) > status.st_size)
    return HM_FAIL("not a safetensors file, or cut short");
  char *text = hm_allocate(length, 1);
  if (!text) return false;
  json_error_t problem;
  archive->header =
      json_loadb(text, fread(text, 1, length, file), JSON_REJECT_DUPLICATES, &problem);
  free(text);
  if (!archive->header)
    return HM_FAIL("its header, at byte %d: %s", problem.position, problem.text);
  if (!json_is_object(archive->header)) return HM_FAIL("its header is not a JSON object");

  int64_t start = (int64_t)(sizeof length + length), available = status.st_size - start, total = 0;
  const char *name;
  json_t *entry;
  json_object_foreach(archive->header, name, entry) {
    if (strcmp(name, METADATA) == 0 || !HM_RESERVE(archive->members, 1)) continue;
    hm_tensor *tensor = read_tensor(file, entry, start, available, &total);
    archive->members.at[archive->members.count++] = (member){name, tensor};
    if (total > available) hm_record_error("it overlaps another tensor");
    if (!hm_failed()) continue;
    hm_prefix_error(name);
    break;
  }
  return !hm_failed();
}

hm_archive *hm_archive_read(const char *path) {
  hm_clear_error();
  FILE *file = fopen(path, "rb");
  if (!file) hm_record_error("%s", strerror(errno));
  hm_archive *archive = file ? hm_allocate(1, sizeof *archive) : NULL;
  bool ok = archive && read_contents(file, archive);
  if (file) fclose(file);
  if (ok) return archive;
  hm_prefix_error(path);
  hm_archive_release(archive);
  return NULL;
}

void hm_archive_release(hm_archive *archive) {
  if (!archive) return;
  for (size_t i = 0; i < archive->members.count; i++)
    hm_tensor_release(archive->members.at[i].tensor);
  free(archive->members.at);
  json_decref(archive->header);
  free(archive);
}

int hm_archive_count(const hm_archive *archive) { return (int)archive->members.count; }

static member member_at(const hm_archive *archive, int index) {
  return index >= 1 && index <= hm_archive_count(archive) ? archive->members.at[index - 1]
                                                          : (member){0};
}

const char *hm_archive_get_name(const hm_archive *archive, int index) {
  return member_at(archive, index).name;
}

hm_tensor *hm_archive_get_tensor(const hm_archive *archive, int index) {
  return member_at(archive, index).tensor;
}

const char *hm_archive_get_note(const hm_archive *archive) {
  return json_string_value(json_object_get(json_object_get(archive->header, METADATA), NOTE));
}
