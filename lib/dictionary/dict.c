#include "lib/dictionary/dict.h"

#include "lib/base/memory.h"
#include "lib/base/status.h"
#include "lib/base/threads.h"
#include "lib/dictionary/expressions.h"
#include "lib/dictionary/networks.h"
#include "lib/dictionary/spellings.h"

#include <stdlib.h>

enum { ARRAY_ALIGNMENT = 64 };

struct gn_image_map gn_map_image(const struct gn_tables *tables)
{
    const size_t word = sizeof(uint32_t);
    struct gn_image_map at;
    at.entries = gn_round_up(sizeof *tables, ARRAY_ALIGNMENT);
    at.links = at.entries + tables->entry_count * sizeof(struct gn_entry);
    at.buckets = at.links + tables->entry_count * word;
    at.filters = gn_round_up(at.buckets + (tables->bucket_count + 1) * word, ARRAY_ALIGNMENT);
    at.networks = gn_round_up(at.filters + tables->filter_words * word, ARRAY_ALIGNMENT);
    at.search = at.networks + gn_network_table_size(tables->traits.network_count);
    at.end = at.search + tables->search_size + GN_LOAD_REACH;
    return at;
}

struct gn_view gn_view_tables(const struct gn_tables *tables, const uint8_t *image,
                              const uint8_t *pattern_bytes, const struct gn_unicode *unicode)
{
    const struct gn_image_map at = gn_map_image(tables);
    struct gn_view view = {.entries = (const void *)(image + at.entries),
                           .links = (const void *)(image + at.links),
                           .buckets = (const void *)(image + at.buckets),
                           .filters = (const void *)(image + at.filters),
                           .search = tables->search_size ? image + at.search : pattern_bytes,
                           .unicode = unicode,
                           .networks =
                               gn_view_networks(image + at.networks, tables->traits.network_count),
                           .traits = tables->traits};
    memcpy(view.classes, tables->classes, sizeof view.classes);
    return view;
}

struct gn_view gn_view_on_host(const gillnet_dict *dict)
{
    return gn_view_tables(dict->tables, (const uint8_t *)dict->tables, dict->patterns.strings.bytes,
                          gn_unicode_of(&dict->patterns));
}

gillnet_status gillnet_dict_compile(const gillnet_bytes *patterns, size_t count,
                                    const gillnet_compile_options *options, gillnet_dict **out,
                                    gillnet_error *error)
{
    *out = NULL;
    gillnet_compile_options ours;
    gillnet_status status =
        gn_import_struct(&ours, sizeof ours, options, "gillnet_compile_options", error);
    if (status != GILLNET_OK)
        return status;
    ours.threads = gn_thread_count(ours.threads);
    gillnet_dict *dict = calloc(1, sizeof *dict);
    if (!dict)
        return gn_fail_memory(error, "a dictionary");
    status = gn_patterns_copy(&dict->patterns, patterns, count, &ours, error);
    if (status == GILLNET_OK)
        status = gn_compile_expressions(dict, &ours, error);
    if (status == GILLNET_OK)
        status = gn_refuse_normalized_away(&dict->patterns, &ours, error);
    if (status == GILLNET_OK && ours.on_copied)
        ours.on_copied(ours.context);
    if (status == GILLNET_OK)
        status = gn_build_tables(dict, ours.threads, error);
    if (status == GILLNET_OK)
        *out = dict;
    else
        gillnet_dict_free(dict);
    return status;
}

void gillnet_dict_free(gillnet_dict *dict)
{
    if (!dict)
        return;
    for (struct gn_lazy_table *table = dict->lazy_tables, *next; table; table = next) {
        next = table->next;
        table->free(table);
    }
    gn_expressions_free(dict->expressions);
    gn_patterns_free(&dict->patterns);
    gn_pages_free(dict->tables, dict->tables_size);
    free(dict);
}

void gillnet_dict_describe(const gillnet_dict *dict, gillnet_dict_info *info)
{
    const struct gn_patterns *patterns = &dict->patterns;
    bool has_text = false;
    for (size_t id = 0; id < patterns->kind_count && !has_text; id++)
        has_text = patterns->kinds[id] != GILLNET_PATTERN_BYTES;
    const size_t longest_match = gn_longest_match(dict);
    const gillnet_dict_info ours = {
        .pattern_count = patterns->count,
        .pattern_bytes = patterns->strings.offsets[patterns->count],
        .table_bytes = dict->tables_size,
        .shortest_pattern = patterns->shortest,
        .longest_pattern = patterns->longest,
        .letter_case = patterns->letter_case,
        .boundary = patterns->boundary,
        .metadata = patterns->metadata,
        .unicode_version = dict->view.unicode->version,
        .format_version = dict->format_version,
        .has_labels = patterns->labels.offsets != NULL,
        .longest_match = longest_match,
        .has_text = has_text,
        .context = gn_context(dict) +
                   (patterns->allow_count || patterns->normalization ? longest_match : 0),
        .has_indicators = patterns->has_indicators,
        .allow_count = patterns->allow_count,
        .forms = patterns->forms,
        .feed_count = patterns->listings.feed_count,
        .normalization = patterns->normalization,
        .has_expressions = patterns->has_expressions,
        .characters = patterns->characters};
    gn_export_struct(info, &ours, sizeof ours);
}

static gillnet_bytes string_or_empty(const gillnet_dict *dict, struct gn_strings strings, size_t id)
{
    return strings.offsets && id < dict->patterns.count ? gn_string(strings, id)
                                                        : (gillnet_bytes){"", 0};
}

gillnet_bytes gillnet_dict_pattern(const gillnet_dict *dict, size_t id)
{
    return string_or_empty(dict, dict->patterns.strings, id);
}

gillnet_bytes gillnet_dict_label(const gillnet_dict *dict, size_t id)
{
    return string_or_empty(dict, dict->patterns.labels, id);
}

gillnet_pattern_kind gillnet_dict_kind(const gillnet_dict *dict, size_t id)
{
    return id < dict->patterns.count ? gn_pattern_kind(&dict->patterns, id) : GILLNET_PATTERN_BYTES;
}

gillnet_type gillnet_dict_type(const gillnet_dict *dict, size_t id)
{
    struct gn_indicator indicator = {.type = GILLNET_TYPE_NONE};
    if (id < dict->patterns.count && gn_is_indicator(&dict->patterns, id))
        gn_parse_indicator(gn_string(dict->patterns.strings, id), &indicator);
    return indicator.type;
}

bool gillnet_dict_listing(const gillnet_dict *dict, size_t id, size_t index, gillnet_listing *out)
{
    const struct gn_listings *listings = &dict->patterns.listings;
    if (!listings->firsts || id >= dict->patterns.count ||
        index >= listings->firsts[id + 1] - listings->firsts[id])
        return false;
    index += listings->firsts[id];
    *out = (gillnet_listing){(uint32_t)id, listings->feeds[index], {"", 0}};
    if (listings->labels.offsets)
        out->label = gn_string(listings->labels, index);
    return true;
}

gillnet_bytes gillnet_dict_feed(const gillnet_dict *dict, size_t feed)
{
    const struct gn_listings *listings = &dict->patterns.listings;
    return feed < listings->feed_count ? gn_string(listings->feed_names, feed)
                                       : (gillnet_bytes){"", 0};
}

static struct gn_lazy_table *find_lazy_table(struct gn_lazy_table *table, int key)
{
    while (table && table->key != key)
        table = table->next;
    return table;
}

struct gn_lazy_table *gn_find_lazy_table(const gillnet_dict *dict, int key)
{
    return find_lazy_table(atomic_load(&((gillnet_dict *)dict)->lazy_tables), key);
}

/* Without a lock, which a fork could leave held. */
struct gn_lazy_table *gn_add_lazy_table(const gillnet_dict *dict, struct gn_lazy_table *table)
{
    _Atomic(struct gn_lazy_table *) *head = &((gillnet_dict *)dict)->lazy_tables;
    struct gn_lazy_table *first = atomic_load(head);
    do {
        struct gn_lazy_table *earlier = find_lazy_table(first, table->key);
        if (earlier) {
            table->free(table);
            return earlier;
        }
        table->next = first;
    } while (!atomic_compare_exchange_weak(head, &first, table));
    return table;
}
