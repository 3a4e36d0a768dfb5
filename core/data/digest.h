/* SHA-256 in hex. */
#pragma once
#include <openssl/evp.h>

#include "tensor/error.h"

enum { HM_DIGEST_CHARS = 65 };

/* NULL with an error on failure. Feed it with EVP_DigestUpdate(). */
EVP_MD_CTX *hm_digest_start(void);
/* Writes the digest and frees the context. */
void hm_digest_finish(EVP_MD_CTX *digest, char *hex);
