/* Seeded random numbers and growing arrays for the engine's tests. Running out of memory aborts. */
#ifndef GILLNET_TESTS_SUPPORT_H
#define GILLNET_TESTS_SUPPORT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PICK(rng, array) ((array)[below((rng), COUNT_OF(array))])

typedef struct rng {
    uint64_t state;
} rng;

static inline uint64_t scramble(uint64_t value)
{
    value = (value ^ value >> 31) * 0xD6E8FEB86659FD93u;
    value = (value ^ value >> 29) * 0x9FB21C651E98DF25u;
    return value ^ value >> 32;
}

static inline uint64_t next_random(rng *r)
{
    return scramble(r->state += 0x9E3779B97F4A7C15u);
}

static inline size_t below(rng *r, size_t limit)
{
    return limit ? next_random(r) % limit : 0;
}

static inline size_t between(rng *r, size_t low, size_t high)
{
    return low + below(r, high - low + 1);
}

static inline bool one_in(rng *r, size_t n)
{
    return below(r, n) == 0;
}

static inline size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* For what the test itself needs, as opposed to what it checks. */
static inline void require(bool done, const char *what)
{
    if (!done) {
        perror(what);
        abort();
    }
}

static inline void *zeroed(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    require(memory != NULL, "calloc");
    return memory;
}

/* Returns `array` with room for `needed` items. */
static inline void *with_room(void *array, size_t *capacity, size_t needed, size_t item_size)
{
    if (array && needed <= *capacity)
        return array;
    *capacity = 2 * needed + 16;
    array = realloc(array, *capacity * item_size);
    require(array != NULL, "realloc");
    return array;
}

typedef struct buffer {
    unsigned char *bytes;
    size_t size;
    size_t capacity;
} buffer;

static inline void append(buffer *to, const void *bytes, size_t size)
{
    to->bytes = with_room(to->bytes, &to->capacity, to->size + size, 1);
    if (size)
        memcpy(to->bytes + to->size, bytes, size);
    to->size += size;
}

static inline void append_string(buffer *to, const char *text)
{
    append(to, text, strlen(text));
}

static inline void append_run(buffer *to, int byte, size_t count)
{
    to->bytes = with_room(to->bytes, &to->capacity, to->size + count, 1);
    memset(to->bytes + to->size, byte, count);
    to->size += count;
}

#endif
