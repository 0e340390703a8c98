/* Linear probing, in a table that is at most half full. */
#include "ids/flows/flow.h"

#include <sys/random.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { SMALLEST_SIZE = 64 };

static size_t wrap(const flow_table *self, size_t place)
{
    return place & (self->size - 1);
}

static void resize(flow_table *self, size_t size)
{
    /* Traffic chooses the keys, so it must not be able to predict the slots. */
    if (!self->slots && getrandom(&self->seed, sizeof self->seed, GRND_NONBLOCK) < 0)
        self->seed = (uintptr_t)self;
    const flow_table old = *self;
    *self = (flow_table){allocate_zeroed(size * sizeof *self->slots), size, old.count, 0, old.seed};
    for (size_t i = 0; old.slots && i < old.size; i++) {
        if (!old.slots[i].flow)
            continue;
        size_t place = wrap(self, old.slots[i].hash);
        while (self->slots[place].flow)
            place = wrap(self, place + 1);
        self->slots[place] = old.slots[i];
    }
    free(old.slots);
}

static bool has_key(const flow *each, const endpoints *key)
{
    const endpoints *own = &each->key;
    return own->addresses[0] == key->addresses[0] && own->addresses[1] == key->addresses[1] &&
           memcmp(own->ports, key->ports, sizeof *key - sizeof key->addresses) == 0;
}

flow_slot *flow_table_get(flow_table *self, const endpoints *key)
{
    if (2 * self->count >= self->size)
        resize(self, MAX(2 * self->size, SMALLEST_SIZE));
    flow_slot *slot = &self->slots[self->latest]; /* often the same flow again */
    if (slot->flow && has_key(slot->flow, key))
        return slot;
    const uint32_t hash = (uint32_t)XXH3_64bits_withSeed(key, sizeof *key, self->seed);
    for (size_t place = wrap(self, hash);; place = wrap(self, place + 1)) {
        slot = &self->slots[self->latest = place];
        if (!slot->flow)
            break;
        if (slot->hash == hash && has_key(slot->flow, key))
            return slot;
    }
    self->count++;
    slot->hash = hash;
    return slot;
}

void flow_table_remove(flow_table *self, const flow *ended, uint32_t hash)
{
    size_t gap = wrap(self, hash);
    while (self->slots[gap].flow != ended)
        gap = wrap(self, gap + 1);
    /* A later flow of the run moves into the gap, unless that lies before its own place. */
    for (size_t at = wrap(self, gap + 1); self->slots[at].flow; at = wrap(self, at + 1)) {
        if (wrap(self, at - self->slots[at].hash) >= wrap(self, at - gap)) {
            self->slots[gap] = self->slots[at];
            gap = at;
        }
    }
    self->slots[gap].flow = NULL;
    self->count--;
}

void flow_table_shrink(flow_table *self)
{
    if (self->size >= 4 * (size_t)SMALLEST_SIZE && 16 * self->count < self->size)
        resize(self, self->size / 4);
}

void flow_table_free(flow_table *self)
{
    free(self->slots);
}
