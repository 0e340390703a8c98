#include "ids/rules/datasets.h"

#include "app/messages.h"
#include "ids/rules/ranges.h"
#include "ids/util/encodings.h"
#include "lib/base/bytes.h"
#include "lib/base/new_file.h"

#include <arpa/inet.h>
#include <errno.h>
#include <openssl/evp.h>
#include <stdio.h>

enum { ENTRY_OVERHEAD = 64 }; /* a rough charge for a table's entry */

static size_t digest_size(dataset_type type)
{
    return type == DATASET_MD5 ? 16 : type == DATASET_SHA256 ? 32 : 0;
}

/* Addresses are held in 16 bytes. The key's bytes are NULL if the value cannot be of this type. */
static span key_for(const dataset *self, span value, uint8_t storage[16])
{
    if (self->type != DATASET_IPV4 && self->type != DATASET_IP)
        return !digest_size(self->type) || value.size == digest_size(self->type) ? value
                                                                                 : (span){0};
    if (value.size != 4 && (value.size != 16 || self->type == DATASET_IPV4))
        return (span){0};
    return (span){storage,
                  store_address(storage, load_address(value.bytes, value.size == 4 ? 4 : 6), 6)};
}

const uint32_t *dataset_find(const dataset *self, span value, bool subdomains)
{
    enum { LONGEST_SUFFIX = 1024 }; /* longer than any name, and it keeps the time linear */
    uint8_t storage[16];
    const span key = key_for(self, value, storage);
    if (!key.bytes)
        return NULL;
    const uint32_t *found = table_find(&self->entries, key);
    for (size_t i = key.size - MIN(key.size, LONGEST_SUFFIX); subdomains && !found && i < key.size;
         i++) {
        if (i && key.bytes[i] == '.')
            found = table_find(&self->entries, span_after(key, i));
    }
    return found;
}

bool dataset_add(dataset *self, span value, uint64_t *refusals)
{
    uint8_t storage[16];
    const span key = key_for(self, value, storage);
    if (!key.bytes || table_find(&self->entries, key))
        return false;
    if (self->added + key.size + ENTRY_OVERHEAD > self->most) {
        ++*refusals;
        return true;
    }
    self->added += key.size + ENTRY_OVERHEAD;
    table_get(&self->entries, key, sizeof(uint32_t));
    return true;
}

bool dataset_remove(dataset *self, span value)
{
    uint8_t storage[16];
    const span key = key_for(self, value, storage);
    if (!key.bytes || !table_find(&self->entries, key))
        return false;
    self->added -= MIN(self->added, key.size + ENTRY_OVERHEAD);
    table_remove(&self->entries, key);
    return true;
}

/* ---- Files ---- */

static bool decode_hex(buffer *out, span text)
{
    for (size_t i = 0; i + 1 < text.size && gn_hex_pair(text.bytes + i) >= 0; i += 2)
        append_byte(out, (uint8_t)gn_hex_pair(text.bytes + i));
    return 2 * out->size == text.size;
}

static bool is_base64(span text)
{
    while (text.size && text.bytes[text.size - 1] == '=')
        text.size--;
    for (size_t i = 0; i < text.size; i++) {
        const uint8_t byte = to_lower(text.bytes[i]);
        if ((byte < 'a' || byte > 'z') && (byte < '0' || byte > '9') && byte != '+' && byte != '/')
            return false;
    }
    return text.size % 4 != 1;
}

static bool decode_value(dataset_type type, span text, buffer *out)
{
    if (type == DATASET_STRING) {
        decode_base64(out, text, BASE64_STOPS);
        return is_base64(text);
    }
    if (type == DATASET_IPV4 || type == DATASET_IP) {
        address value;
        const unsigned width = read_address(text, &value);
        if (width)
            out->size = store_address(reserve_bytes(out, 16), value, 6);
        return width == 32 || (width && type == DATASET_IP);
    }
    if (type != DATASET_DIGESTS)
        return decode_hex(out, text) && out->size == digest_size(type);
    const bool is_hex =
        decode_hex(out, text) && (out->size == 16 || out->size == 20 || out->size == 32);
    out->size = 0;
    for (size_t i = 0; i < text.size; i++)
        append_byte(out, to_lower(text.bytes[i]));
    return is_hex;
}

bool dataset_read_line(dataset *self, span line, bool needs_reputation)
{
    /* md5sum and its kin write the file's name after the digest. */
    const span text = span_trim(span_split(&line, self->type == DATASET_DIGESTS ? ' ' : ','));
    line = span_trim(span_first(line, self->type == DATASET_DIGESTS ? 0 : SIZE_MAX));
    uint32_t reputation = 0;
    for (size_t i = 0; i < line.size; i++) {
        reputation = reputation * 10 + (line.bytes[i] & 15);
        if (line.bytes[i] < '0' || line.bytes[i] > '9' || reputation > UINT16_MAX)
            return false;
    }
    buffer key = {0};
    const bool ok = decode_value(self->type, text, &key) && (line.size || !needs_reputation);
    if (ok)
        *(uint32_t *)table_get(&self->entries, buffer_span(&key), sizeof reputation) = reputation;
    buffer_free(&key);
    return ok;
}

typedef GN_VECTOR(span) span_list;

static void list_key(span key, void *value, void *keys)
{
    (void)value;
    PUSH(*(span_list *)keys, key);
}

static int compare_keys(const void *left, const void *right)
{
    const span *a = left, *b = right;
    const int order = memcmp(a->bytes, b->bytes, MIN(a->size, b->size));
    return order ? order : (a->size > b->size) - (a->size < b->size);
}

static void append_value(buffer *out, dataset_type type, span key)
{
    if (type == DATASET_STRING) {
        uint8_t *room = reserve_bytes(out, key.size / 3 * 4 + 5);
        out->size += (size_t)EVP_EncodeBlock(room, key.bytes, (int)key.size);
    } else if (digest_size(type)) {
        append_hex(out, key, HEX_PLAIN);
    } else {
        char text[INET6_ADDRSTRLEN];
        const bool is_ipv4 = load_address(key.bytes, 6) >> 32 == IPV4_PREFIX >> 32;
        append_text(out, inet_ntop(is_ipv4 ? AF_INET : AF_INET6, key.bytes + (is_ipv4 ? 12 : 0),
                                   text, sizeof text));
    }
}

/* Returns 0 or errno. */
static int write_file(const char *path, span text)
{
    struct gn_new_file file;
    int failure = gn_new_file_open(&file, path);
    if (!failure) {
        FILE *stream = allocated(fdopen(file.fd, "w"));
        const bool is_written =
            fwrite(text.bytes, 1, text.size, stream) == text.size && !fflush(stream);
        failure = is_written ? gn_new_file_publish(&file) : errno;
        fclose(stream);
    }
    gn_new_file_release(&file);
    return failure;
}

static void save_dataset(span name, void *value, void *ok)
{
    (void)name;
    const dataset *self = value;
    if (!self->save_path || !self->is_used)
        return;
    span_list keys = {0};
    table_visit(&self->entries, list_key, &keys);
    SORT(keys, compare_keys);
    buffer text = {0};
    for (size_t i = 0; i < keys.count; i++) {
        append_value(&text, self->type, keys.items[i]);
        append_byte(&text, '\n');
    }
    const int failure = write_file(self->save_path, buffer_span(&text));
    if (failure) {
        complain("%s: %s", self->save_path, strerror(failure));
        *(bool *)ok = false;
    }
    buffer_free(&text);
    free(keys.items);
}

bool save_datasets(const table *sets)
{
    bool ok = true;
    table_visit(sets, save_dataset, &ok);
    return ok;
}

static void pass_dataset(span name, void *value, void *sets)
{
    dataset *old = value, *heir = table_find(sets, name);
    if (!heir || !old->is_changed || !heir->is_changed || heir->type != old->type)
        return;
    table_free(&heir->entries);
    heir->entries = old->entries;
    heir->added = old->added;
    old->entries = (table){0};
}

void pass_datasets(table *old_sets, table *sets)
{
    table_visit(old_sets, pass_dataset, sets);
}

static bool free_dataset(void *value, void *context)
{
    (void)context;
    table_free(&((dataset *)value)->entries);
    return true;
}

void free_datasets(table *sets)
{
    table_prune(sets, free_dataset, NULL);
    table_free(sets);
}
