#include "ids/protocols/quic_crypto.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>

enum { SALT_SIZE = 20, SECRET_SIZE = 32, KEY_SIZE = 16, NONCE_SIZE = 12, TAG_SIZE = 16 };
enum { LONGEST_NUMBER = 4, SAMPLE_SIZE = 16 };

typedef uint8_t secret[SECRET_SIZE];

static const char *salt_of(uint32_t version)
{
    enum { FACEBOOK_DRAFT_27 = 0xb002 };
    const uint32_t draft = version >> 8 == 0xff0000                       ? version & 0xff
                           : version == (0xface0000U | FACEBOOK_DRAFT_27) ? 27
                                                                          : 0;
    if (version == 1 || draft >= 33)
        return "\x38\x76\x2c\xf7\xf5\x59\x34\xb3\x4d\x17\x9a\xe6\xa4\xc8\x0c\xad\xcc\xbb\x7f\x0a";
    if (version == QUIC_VERSION_2)
        return "\x0d\xed\xe3\xde\xf7\x00\xa6\xdb\x81\x93\x81\xbe\x6e\x26\x9d\xcb\xf9\xbd\x2e\xd9";
    if (draft >= 29)
        return "\xaf\xbf\xec\x28\x99\x93\xd2\x4c\x9e\x97\x86\xf1\x9c\x61\x11\xe0\x43\x90\xa8\x99";
    if (draft >= 23)
        return "\xc3\xee\xf7\x12\xc7\x2e\xbb\x5a\x11\xa7\xd2\x43\x2b\xb4\x63\x65\xbe\xf9\xf5\x02";
    return NULL;
}

bool has_initial_keys(uint32_t version)
{
    return salt_of(version);
}

/* With inputs like these, OpenSSL fails only for lack of memory. */
static void require(bool succeeded)
{
    if (!succeeded)
        exit_out_of_memory();
}

/* TLS 1.3's HKDF-Expand-Label, which up to this size is one HMAC. */
static void expand(secret out, const secret from, const char *prefix, const char *label,
                   uint8_t size)
{
    uint8_t info[32] = {0, size};
    const int length = snprintf((char *)info + 3, sizeof info - 3, "tls13 %s%s", prefix, label);
    info[2] = (uint8_t)length;
    info[3 + length + 1] = 1; /* after an empty context, the block's number */
    require(HMAC(EVP_sha256(), from, SECRET_SIZE, info, 3 + (size_t)length + 2, out, NULL));
}

bool decrypt_initial(uint32_t version, span client_id, direction dir, span whole, size_t number_at,
                     buffer *out)
{
    const char *salt = salt_of(version);
    if (!salt || whole.size < number_at + LONGEST_NUMBER + SAMPLE_SIZE)
        return false;
    const char *prefix = version == QUIC_VERSION_2 ? "quicv2 " : "quic ";
    secret shared, own, key, nonce, header_key;
    require(HMAC(EVP_sha256(), salt, SALT_SIZE, client_id.bytes, client_id.size, shared, NULL));
    expand(own, shared, "", dir == TO_SERVER ? "client in" : "server in", SECRET_SIZE);
    expand(key, own, prefix, "key", KEY_SIZE);
    expand(nonce, own, prefix, "iv", NONCE_SIZE);
    expand(header_key, own, prefix, "hp", KEY_SIZE);

    EVP_CIPHER_CTX *cipher = allocated(EVP_CIPHER_CTX_new());
    uint8_t mask[2 * SAMPLE_SIZE];
    int size;
    require(EVP_EncryptInit_ex2(cipher, EVP_aes_128_ecb(), header_key, NULL, NULL) &&
            EVP_EncryptUpdate(cipher, mask, &size, whole.bytes + number_at + LONGEST_NUMBER,
                              SAMPLE_SIZE));
    out->size = 0;
    uint8_t *plain =
        memcpy(reserve_bytes(out, whole.size), whole.bytes, number_at + LONGEST_NUMBER);
    plain[0] ^= mask[0] & 0x0f;
    const size_t number_size = (plain[0] & 3U) + 1, header_size = number_at + number_size;
    for (size_t i = 0; i < number_size; i++) {
        plain[number_at + i] ^= mask[1 + i];
        nonce[NONCE_SIZE - number_size + i] ^= plain[number_at + i];
    }

    uint8_t tag[TAG_SIZE];
    memcpy(tag, whole.bytes + whole.size - TAG_SIZE, TAG_SIZE);
    const size_t frames_size = whole.size - header_size - TAG_SIZE;
    require(EVP_DecryptInit_ex2(cipher, EVP_aes_128_gcm(), key, nonce, NULL) &&
            EVP_DecryptUpdate(cipher, NULL, &size, plain, (int)header_size) &&
            EVP_DecryptUpdate(cipher, plain, &size, whole.bytes + header_size, (int)frames_size) &&
            EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_SET_TAG, TAG_SIZE, tag));
    const bool is_genuine = EVP_DecryptFinal_ex(cipher, mask, &size) > 0;
    EVP_CIPHER_CTX_free(cipher);
    out->size = is_genuine ? frames_size : 0;
    return is_genuine;
}
