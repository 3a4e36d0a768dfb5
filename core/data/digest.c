/* Digests of files and tensors. */
#include "data/digest.h"

#include <errno.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tensor/tensor.h"

EVP_MD_CTX *hm_digest_start(void) {
  EVP_MD_CTX *digest = EVP_MD_CTX_new();
  if (digest && EVP_DigestInit_ex(digest, EVP_sha256(), NULL)) return digest;
  EVP_MD_CTX_free(digest);
  hm_record_error("libcrypto could not start a SHA-256");
  return NULL;
}

void hm_digest_finish(EVP_MD_CTX *digest, char *hex) {
  unsigned char bytes[SHA256_DIGEST_LENGTH];
  EVP_DigestFinal_ex(digest, bytes, NULL);
  EVP_MD_CTX_free(digest);
  for (size_t i = 0; i < sizeof bytes; i++) snprintf(hex + 2 * i, 3, "%02x", bytes[i]);
}

bool hm_tensor_digest(hm_tensor *const *tensors, int count, char *hex) {
  hm_clear_error();
  EVP_MD_CTX *digest = hm_digest_start();
  if (!digest) return false;
  for (int i = 0; i < count && !hm_failed(); i++) {
    void *elements = hm_tensor_download(tensors[i]);
    if (elements) EVP_DigestUpdate(digest, elements, hm_bytes(tensors[i]));
    free(elements);
  }
  hm_digest_finish(digest, hex);
  return !hm_failed();
}

bool hm_digest(const char *bytes, size_t size, char *hex) {
  hm_clear_error();
  EVP_MD_CTX *digest = hm_digest_start();
  if (!digest) return false;
  EVP_DigestUpdate(digest, bytes, size);
  hm_digest_finish(digest, hex);
  return true;
}

bool hm_file_digest(const char *path, char *hex) {
  hm_clear_error();
  FILE *file = fopen(path, "rbe");
  if (!file) return HM_FAIL("%s: %s", path, strerror(errno));
  EVP_MD_CTX *digest = hm_digest_start();
  char bytes[1 << 16];
  while (digest && !feof(file) && !ferror(file))
    EVP_DigestUpdate(digest, bytes, fread(bytes, 1, sizeof bytes, file));
  if (ferror(file)) hm_record_error("%s: could not be read", path);
  if (digest) hm_digest_finish(digest, hex);
  fclose(file);
  return !hm_failed();
}
