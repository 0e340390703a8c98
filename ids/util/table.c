#include "ids/util/table.h"

#include "ids/util/memory.h"

#include <stdalign.h>
#include <sys/random.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

struct table_entry {
    struct table_entry *next;
    uint64_t hash;
    size_t key_size, value_size;
    alignas(max_align_t) uint8_t value[]; /* and after it the key */
};

static uint64_t hash_of(const table *map, span key)
{
    return XXH3_64bits_withSeed(key.bytes, key.size, map->seed);
}

static struct table_entry **link_to(const table *map, span key, uint64_t hash)
{
    struct table_entry **link = &map->buckets[hash & (map->bucket_count - 1)];
    for (; *link; link = &(*link)->next) {
        const struct table_entry *entry = *link;
        if (entry->hash == hash && entry->key_size == key.size &&
            memcmp(entry->value + entry->value_size, key.bytes, key.size) == 0)
            break;
    }
    return link;
}

static void grow(table *map)
{
    /* Traffic chooses the keys, so it must not be able to predict the buckets. */
    if (!map->buckets && getrandom(&map->seed, sizeof map->seed, GRND_NONBLOCK) < 0)
        map->seed = (uintptr_t)map;
    const size_t count = map->buckets ? map->bucket_count * 4 : 64;
    struct table_entry **buckets = allocate_zeroed(count * sizeof *buckets);
    for (size_t i = 0; map->buckets && i < map->bucket_count; i++) {
        while (map->buckets[i]) {
            struct table_entry *entry = map->buckets[i];
            map->buckets[i] = entry->next;
            entry->next = buckets[entry->hash & (count - 1)];
            buckets[entry->hash & (count - 1)] = entry;
        }
    }
    free(map->buckets);
    map->buckets = buckets;
    map->bucket_count = count;
}

void *table_find(const table *map, span key)
{
    struct table_entry *entry = map->count ? *link_to(map, key, hash_of(map, key)) : NULL;
    return entry ? entry->value : NULL;
}

void *table_get(table *map, span key, size_t value_size)
{
    if (map->count >= map->bucket_count)
        grow(map);
    const uint64_t hash = hash_of(map, key);
    struct table_entry **link = link_to(map, key, hash);
    if (!*link) {
        struct table_entry *entry = allocate_zeroed(sizeof *entry + value_size + key.size);
        *entry = (struct table_entry){NULL, hash, key.size, value_size};
        memcpy(entry->value + value_size, key.bytes, key.size);
        *link = entry;
        map->count++;
    }
    return (*link)->value;
}

static void unlink_entry(table *map, struct table_entry **link)
{
    struct table_entry *entry = *link;
    *link = entry->next;
    free(entry);
    map->count--;
}

void table_remove(table *map, span key)
{
    struct table_entry **link = map->count ? link_to(map, key, hash_of(map, key)) : NULL;
    if (link && *link)
        unlink_entry(map, link);
}

void table_prune(table *map, bool (*is_done)(void *value, void *context), void *context)
{
    for (size_t i = 0; map->count && i < map->bucket_count; i++) {
        for (struct table_entry **link = &map->buckets[i]; *link;) {
            if (!is_done || is_done((*link)->value, context))
                unlink_entry(map, link);
            else
                link = &(*link)->next;
        }
    }
}

void table_visit(const table *map, void (*visit)(span key, void *value, void *context),
                 void *context)
{
    for (size_t i = 0; i < map->bucket_count; i++) {
        for (struct table_entry *entry = map->buckets[i]; entry; entry = entry->next)
            visit((span){entry->value + entry->value_size, entry->key_size}, entry->value, context);
    }
}

void table_free(table *map)
{
    table_prune(map, NULL, NULL);
    free(map->buckets);
    *map = (table){0};
}
