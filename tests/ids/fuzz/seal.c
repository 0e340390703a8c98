#include "seal.h"

#include <openssl/evp.h>

/* The connection of RFC 9001, appendix A.1. */
static const uint8_t start[] = "\xc0\0\0\0\1\x08\x83\x94\xc8\xf0\x3e\x51\x57\x08\0";
static const struct {
    uint8_t key[17], nonce[13], header_key[17];
} secrets[] = {{"\x1f\x36\x96\x13\xdd\x76\xd5\x46\x77\x30\xef\xcb\xe3\xb1\xa2\x2d",
                "\xfa\x04\x4b\x2f\x42\xa3\xfd\x3b\x46\xfb\x25\x5c",
                "\x9f\x50\x44\x9e\x04\xa0\xe8\x10\x28\x3a\x1e\x99\x33\xad\xed\xd2"},
               {"\xcf\x3a\x53\x31\x65\x3c\x36\x4c\x88\xf0\xf3\x79\xb6\x06\x7e\x37",
                "\x0a\xc1\x49\x3c\xa1\x90\x58\x53\xb0\xbb\xa0\x3e",
                "\xc2\x06\xb8\xd9\xb9\xf0\xf3\x76\x44\x43\x0b\x49\x0e\xea\xa3\x14"}};

void append_initial(buffer *out, direction dir, span frames)
{
    enum { TAG_SIZE = 16, HEADER_SIZE = sizeof start + 3, LONGEST = 8000 };
    frames = span_first(frames, LONGEST);
    const size_t rest_size = 1 + frames.size + TAG_SIZE;
    uint8_t sealed[HEADER_SIZE + LONGEST + 2 * TAG_SIZE] = {0}, mask[2 * TAG_SIZE];
    memcpy(sealed, start, sizeof start);
    sealed[sizeof start] = (uint8_t)(0x40 | rest_size >> 8);
    sealed[sizeof start + 1] = (uint8_t)rest_size;
    uint8_t *body = sealed + HEADER_SIZE;
    EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
    int size;
    if (!EVP_EncryptInit_ex2(cipher, EVP_aes_128_gcm(), secrets[dir].key, secrets[dir].nonce,
                             NULL) ||
        !EVP_EncryptUpdate(cipher, NULL, &size, sealed, HEADER_SIZE) ||
        !EVP_EncryptUpdate(cipher, body, &size, frames.bytes, (int)frames.size) ||
        !EVP_EncryptFinal_ex(cipher, mask, &size) ||
        !EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_GET_TAG, TAG_SIZE, body + frames.size) ||
        !EVP_EncryptInit_ex2(cipher, EVP_aes_128_ecb(), secrets[dir].header_key, NULL, NULL) ||
        !EVP_EncryptUpdate(cipher, mask, &size, body + 3, TAG_SIZE))
        abort();
    EVP_CIPHER_CTX_free(cipher);
    sealed[0] ^= mask[0] & 0x0f;
    body[-1] ^= mask[1];
    append_span(out, (span){sealed, HEADER_SIZE - 1 + rest_size});
}
