/* Thresholds, hosts' bits, and the sets that rules change. */
#include "ids/alerts/alerts.h"

/* A backoff count has no period, so it is kept for longer than its flow can be idle.
 * FIRST_PRUNING is a guess. */
enum { BACKOFF_SECONDS = 3600, FIRST_PRUNING = 4096 };

typedef struct record_key {
    address addresses[2];
    uint64_t flow_id;
    uint64_t subject; /* a rule's gid and sid, or a bit's name */
    uint64_t is_bit, is_pair;
} record_key;

typedef struct record {
    microseconds expires;
    uint64_t count, next_alert;
} record;

static record_key key_for(const finding *found, scope owner, uint64_t subject, bool is_bit)
{
    const address *addresses = found->ends.addresses;
    record_key key = {.subject = subject, .is_bit = is_bit, .is_pair = owner == BY_PAIR};
    if (owner == BY_PAIR) {
        key.addresses[0] = MIN(addresses[0], addresses[1]);
        key.addresses[1] = MAX(addresses[0], addresses[1]);
    } else if (owner == BY_FLOW) {
        key.flow_id = found->flow_id;
    } else if (owner != BY_RULE) {
        key.addresses[0] = addresses[owner == BY_DESTINATION];
    }
    return key;
}

static bool has_expired(void *value, void *now)
{
    return ((const record *)value)->expires < *(const microseconds *)now;
}

/* NULL if there is no room. */
static record *get_record(host_records *self, const record_key *key, microseconds now)
{
    record *known = table_find(&self->records, KEY_OF(*key));
    if (known)
        return known;
    if (self->prune_at-- == 0) {
        table_prune(&self->records, has_expired, &now);
        self->prune_at = MAX(self->records.count, FIRST_PRUNING);
    }
    if (self->records.count < MAX_HOST_RECORDS)
        return table_get(&self->records, KEY_OF(*key), sizeof(record));
    self->counts->of[COUNT_HOST_LIMIT]++;
    return NULL;
}

static bool is_set(const host_records *self, const record_key *key, microseconds now)
{
    const record *bit = table_find(&self->records, KEY_OF(*key));
    return bit && bit->expires >= now;
}

static bool bits_hold(const host_records *self, const finding *found)
{
    for (size_t i = 0; i < found->rule->test_count; i++) {
        const test *asked = &found->rule->tests[i];
        if (asked->quantity != HOST_BIT)
            continue;
        const record_key key = key_for(found, asked->scope, (uint64_t)asked->which, true);
        if (!holds(&asked->comparison, is_set(self, &key, found->time)))
            return false;
    }
    return true;
}

/* A field that repeats has a lookup for each of its values, and any one will do. */
static bool step_holds(host_records *self, const step *asked, span lookups)
{
    bool holding = false;
    for (postponed_lookup next; lookups.size; lookups = span_after(lookups, next.size)) {
        memcpy(&next, lookups.bytes, sizeof next);
        lookups = span_after(lookups, sizeof next);
        const span value = span_first(lookups, next.size);
        if (next.asked != asked)
            continue;
        holding |= !asked->lookup.changes ? lookup_holds(asked, value)
                   : asked->negated
                       ? dataset_add(asked->lookup.set, value, &self->counts->of[COUNT_HOST_LIMIT])
                       : dataset_remove(asked->lookup.set, value);
    }
    return holding;
}

/* Sets are changed only after all the tests of them have held. */
static bool lookups_hold(host_records *self, const finding *found, bool that_change)
{
    const rule *matched = found->rule;
    const span lookups = {found->match, found->match_size};
    for (const clause *part = matched->clauses; part < matched->clauses + matched->clause_count;
         part++) {
        for (const step *next = part->steps; next < part->steps + part->step_count; next++) {
            if (next->kind == STEP_LOOKUP && next->lookup.set->is_changed &&
                next->lookup.changes == that_change && !step_holds(self, next, lookups))
                return false;
        }
    }
    return true;
}

static void change_bits(host_records *self, const finding *found)
{
    for (size_t i = 0; i < found->rule->effect_count; i++) {
        const effect *each = &found->rule->effects[i];
        if (each->scope == BY_FLOW)
            continue;
        const record_key key = key_for(found, each->scope, (uint64_t)each->name, true);
        record *bit;
        if (each->change == CHANGE_UNSET ||
            (each->change == CHANGE_TOGGLE && is_set(self, &key, found->time)))
            table_remove(&self->records, KEY_OF(key));
        else if ((bit = get_record(self, &key, found->time)))
            bit->expires = found->time + SECONDS(each->value);
    }
}

static bool rate_allows(host_records *self, const finding *found, const rate *limit,
                        uint64_t identity)
{
    if (limit->scope == BY_FLOW && !found->flow_id)
        return false;
    const record_key key = key_for(found, limit->scope, identity, false);
    record *seen = get_record(self, &key, found->time);
    if (!seen) /* too many alerts are better than a missed one */
        return true;
    if (seen->next_alert == 0 || found->time > seen->expires)
        *seen = (record){found->time + SECONDS(limit->seconds), 0, limit->count};
    seen->count++;
    switch (limit->kind) {
    case RATE_LIMIT:
        return seen->count <= limit->count;
    case RATE_THRESHOLD:
        return seen->count % limit->count == 0;
    case RATE_BOTH:
        return seen->count == limit->count;
    case RATE_FILTER:
        return seen->count > limit->count;
    default:
        seen->expires = found->time + SECONDS(BACKOFF_SECONDS);
        if (seen->count != seen->next_alert)
            return false;
        seen->next_alert *= limit->multiplier;
        return true;
    }
}

bool host_records_admit(host_records *self, const finding *found)
{
    const rule *matched = found->rule;
    if (matched && !bits_hold(self, found))
        return false;
    if (matched && found->match &&
        !(lookups_hold(self, found, false) && lookups_hold(self, found, true)))
        return false;
    if (matched)
        change_bits(self, found);
    if ((matched && matched->is_silent) || found->is_passed)
        return false;
    const uint32_t gid = matched ? matched->gid : 1,
                   sid = matched ? matched->sid : FIRST_WORD_SID + found->word;
    static const rate unlimited = {.kind = RATE_NONE};
    const rate *limit = matched ? &matched->rate : &unlimited;
    if (self->thresholds)
        limit = rate_in_force(self->thresholds, gid, sid, limit);
    const bool is_allowed =
        !(self->thresholds && is_suppressed(self->thresholds, gid, sid, &found->ends)) &&
        (limit->kind == RATE_NONE || rate_allows(self, found, limit, rule_identity(gid, sid)));
    self->counts->of[COUNT_SUPPRESSED] += !is_allowed;
    return is_allowed;
}
