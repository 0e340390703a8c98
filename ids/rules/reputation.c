#include "ids/rules/reputation.h"

typedef struct network_key {
    address first;
    uint64_t host_bits, category;
} network_key;

/* -1 unless the text is a number up to `most`. */
static int read_small(span text, int most)
{
    int number = text.size ? 0 : -1;
    for (size_t i = 0; i < text.size; i++) {
        number = number * 10 + (text.bytes[i] & 15);
        if (text.bytes[i] < '0' || text.bytes[i] > '9' || number > most)
            return -1;
    }
    return number;
}

bool reputations_read_line(reputations *self, span line)
{
    const span first = span_trim(span_split(&line, ',')),
               second = span_trim(span_split(&line, ','));
    int category = read_small(first, MOST_CATEGORIES - 1);
    if (category >= 0 && second.size) {
        *(int *)table_get(&self->categories, second, sizeof category) = category;
        return true;
    }
    range network;
    category = read_small(second, MOST_CATEGORIES - 1);
    const int score = read_small(span_trim(line), TOP_SCORE);
    if (category < 0 || score < 0 || memchr(first.bytes, '-', first.size) ||
        !read_addresses(first, &network))
        return false;
    network_key key = {network.low, 0, (uint64_t)category};
    for (address hosts = network.high - network.low; hosts; hosts >>= 1)
        key.host_bits++;
    self->has_size[category][key.host_bits] = true;
    *(int *)table_get(&self->scores, KEY_OF(key), sizeof score) = score;
    return true;
}

int reputation_of(const reputations *self, int category, address host)
{
    const unsigned width = host >> 32 == IPV4_PREFIX >> 32 ? 32 : 128;
    for (unsigned bits = 0; bits <= width; bits++) {
        if (!self->has_size[category][bits])
            continue;
        const network_key key = {bits == 128 ? 0 : host >> bits << bits, bits, (uint64_t)category};
        const int *score = table_find(&self->scores, KEY_OF(key));
        if (score)
            return *score;
    }
    return -1;
}

void reputations_free(reputations *self)
{
    table_free(&self->categories);
    table_free(&self->scores);
}
