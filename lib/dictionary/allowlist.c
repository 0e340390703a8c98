#include "lib/dictionary/allowlist.h"

#include "lib/base/bytes.h"
#include "lib/base/status.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { LONGEST_NAME = 1024 };

static void lower(gillnet_bytes name, uint8_t *to)
{
    const uint8_t *bytes = name.bytes;
    for (size_t i = 0; i < name.length; i++)
        to[i] = gn_ascii_lower(bytes[i]);
}

/* The slot that has the name in either case, or an empty one. The table's address seeds the hash,
 * so that no list can be written to collide. */
static struct gn_allowed_domain *slot_for(const struct gn_allowlist *allowlist, gillnet_bytes name)
{
    uint8_t ours[LONGEST_NAME], theirs[LONGEST_NAME];
    lower(name, ours);
    const uint64_t hash = XXH3_64bits_withSeed(ours, name.length, (uintptr_t)allowlist->domains);
    for (size_t at = hash % allowlist->slot_count;; at = (at + 1) % allowlist->slot_count) {
        struct gn_allowed_domain *slot = &allowlist->domains[at];
        if (slot->name && slot->length != name.length)
            continue;
        if (slot->name)
            lower((gillnet_bytes){slot->name, name.length}, theirs);
        if (!slot->name || memcmp(ours, theirs, name.length) == 0)
            return slot;
    }
}

static bool add(struct gn_allowlist *allowlist, gn_network_list *networks,
                const struct gn_speller *speller)
{
    const struct gn_indicator *indicator = &speller->indicator;
    const gillnet_bytes name = speller->ascii_host;
    if (indicator->type == GILLNET_TYPE_DOMAIN && name.length <= LONGEST_NAME) {
        struct gn_allowed_domain *slot = slot_for(allowlist, name);
        *slot = (struct gn_allowed_domain){name.bytes, (uint32_t)name.length,
                                           slot->covers_itself || !indicator->is_wildcard};
    }
    return (indicator->type != GILLNET_TYPE_IP && indicator->type != GILLNET_TYPE_NETWORK) ||
           gn_add_networks(networks, indicator, speller->id);
}

gillnet_status gn_allowlist_make(struct gn_allowlist *out, const struct gn_patterns *patterns,
                                 gillnet_error *error)
{
    if (!patterns->allow_count || patterns->boundary != GILLNET_BOUNDARY_INDICATOR)
        return GILLNET_OK;
    out->slot_count = 2 * patterns->allow_count + 1;
    out->domains = calloc(out->slot_count, sizeof *out->domains);
    struct gn_speller speller = {patterns, patterns->respellings, .count = 0};
    gn_network_list networks = {0};
    gillnet_status status = GILLNET_OK;
    bool has_memory = out->domains;
    for (uint32_t id = 0; has_memory && status == GILLNET_OK && id < patterns->count; id++)
        if (gn_pattern_kind(patterns, id) == GILLNET_PATTERN_ALLOW &&
            (status = gn_spell(&speller, id, error)) == GILLNET_OK)
            has_memory = add(out, &networks, &speller);
    if (has_memory && networks.count &&
        (has_memory = (out->image = calloc(1, gn_network_table_size(networks.count))))) {
        gn_fill_networks(&networks, out->image);
        out->networks = gn_view_networks(out->image, networks.count);
    }
    gn_speller_free(&speller);
    gn_vector_free(&networks);
    return has_memory ? status : gn_fail_memory(error, "the allowlist");
}

void gn_allowlist_free(struct gn_allowlist *allowlist)
{
    free(allowlist->domains);
    free(allowlist->image);
}

bool gn_is_allowed(const struct gn_allowlist *allowlist, const struct gn_speller *speller)
{
    const struct gn_indicator *indicator = &speller->indicator;
    if (!allowlist->domains ||
        gn_pattern_kind(speller->patterns, speller->id) == GILLNET_PATTERN_ALLOW)
        return false;
    if (indicator->has_addresses) {
        const struct gn_endpoint address = {(uint64_t)(indicator->first >> 64),
                                            (uint64_t)indicator->first, 0, indicator->is_ipv4};
        return allowlist->image && indicator->type != GILLNET_TYPE_NETWORK &&
               gn_find_network(&allowlist->networks, address) != GN_NO_ENTRY;
    }
    const char *host = speller->ascii_host.bytes;
    for (size_t at = 0, length = speller->ascii_host.length; at < length; at++) {
        if ((at && host[at - 1] != '.') || length - at > LONGEST_NAME)
            continue;
        const struct gn_allowed_domain *slot =
            slot_for(allowlist, (gillnet_bytes){host + at, length - at});
        if (slot->name && (at || slot->covers_itself))
            return true;
    }
    return false;
}
