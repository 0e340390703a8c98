/* The index loader, past its checksums. An input's first byte picks one of some indexes that are
 * compiled here, so that seeds outlive a change of layout, and the rest are edits to it.
 *
 * What loads with its own tables may answer wrongly, but only with matches that lie in the text.
 * What loads with rebuilt tables must give the naive matcher's answer for its patterns. */
#include "lib/dictionary/dict.h"
#include "lib/engine/cuda/probe_groups.h"
#include "tests/engine/characters.h"
#include "tests/engine/generate.h"
#include "tests/engine/naive_entry.h"
#include "tests/standin/standin.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* As in docs/index-format.md. */
typedef struct header {
    char magic[8];
    uint32_t version, zero;
    struct {
        uint64_t size, checksum;
    } sections[2];
    uint64_t checksum;
} header;

enum { PLAIN_ORIGINALS = 16, ORIGINALS = 32, EDIT_SIZE = 4 };
enum { REBUILD = 1 << 4, LONG_TEXT = 1 << 5, HUNT = 1 << 6 };
enum { WHOLE_WORDS = 11 }; /* an original with so many classes that the CPU looks up its tokens */

static struct original {
    sample sample;
    buffer long_text; /* some of the CPU's filters start only after a few tiles */
    buffer index;
} originals[ORIGINALS];

static void make_original(struct original *o, size_t number)
{
    static const size_t counts[] = {1, 6, 40, 300};
    rng r = {number};
    sample *s = &o->sample;
    *s = (sample){.alphabet = number % ALPHABET_COUNT,
                  .letter_case = number % 4 == 3 ? GILLNET_CASE_FOLD : number % 3,
                  .boundary = number < PLAIN_ORIGINALS / 2 ? GILLNET_BOUNDARY_NONE : number % 8};
    size_t shortest = between(&r, 1, 12);
    if (number == WHOLE_WORDS) {
        *s = (sample){.alphabet = ALPHABET_WORDS, .boundary = GILLNET_BOUNDARY_WORD};
        shortest = 2;
    }
    if (number >= PLAIN_ORIGINALS)
        *s = (sample){.alphabet = number % 3 ? ALPHABET_ENTRIES : ALPHABET_ADDRESSES,
                      .boundary = number % 5 ? GILLNET_BOUNDARY_INDICATOR : GILLNET_BOUNDARY_WORD,
                      .kind = GILLNET_PATTERN_INDICATOR,
                      .forms = number % 4 == 3 ? 0 : number / 4 % 4,
                      .mixes_kinds = number % 4 != 0};
    add_random_patterns(s, &r, counts[number % COUNT_OF(counts)], shortest, shortest + 12);
    add_random_text(s, &r, 500, 10);
    const problem p = pose(s, &r);
    while (o->long_text.size < 32768) {
        append(&o->long_text, p.text, p.size);
        append_string(&o->long_text, "\n");
    }
    const gillnet_bytes feeds[] = {{"north", 5}, {"south", 5}};
    const gillnet_listing listings[] = {{0, 1, {"phishing", 8}},
                                        {(uint32_t)p.count - 1, 0, {"", 0}}};
    const gillnet_compile_options options = {sizeof options,
                                             p.letter_case,
                                             p.boundary,
                                             p.ignore_ascii_case,
                                             .labels = number % 2 ? p.patterns : NULL,
                                             .metadata = {"metadata", number % 8},
                                             .kinds = p.kinds,
                                             .kind = p.kind,
                                             .forms = p.forms,
                                             .feeds = feeds,
                                             .feed_count = number < PLAIN_ORIGINALS ? 0 : 2,
                                             .listings = listings,
                                             .listing_count = number < PLAIN_ORIGINALS ? 0 : 2};
    gillnet_dict *dict;
    require(gillnet_dict_compile(p.patterns, p.count, &options, &dict, NULL) == GILLNET_OK,
            "compiling");
    append_run(&o->index, 0, gillnet_dict_serialized_size(dict));
    gillnet_dict_serialize(dict, o->index.bytes, o->index.size, NULL);
    gillnet_dict_free(dict);
}

/* An edit is a part and a way, a place in that part, and a value. */
static void edit(buffer *index, size_t tables, const uint8_t *at)
{
    const size_t head_end = tables + sizeof(struct gn_tables);
    const size_t parts[][2] = {{0, sizeof(header) + 64},
                               {sizeof(header), tables},
                               {tables, tables + offsetof(struct gn_tables, teddies)},
                               {tables, head_end},
                               {head_end, smaller(head_end + 1024, index->size)},
                               {head_end, index->size}};
    const size_t *part = parts[at[0] % 8 % COUNT_OF(parts)];
    uint8_t *byte = index->bytes + part[0] + (size_t)(at[1] << 8 | at[2]) % (part[1] - part[0]);
    *byte = at[0] & 8 ? (uint8_t)(*byte + at[3]) : at[3];
}

static void seal(buffer *index)
{
    header *h = (header *)index->bytes;
    size_t at = sizeof *h;
    for (size_t i = 0; i < 2 && h->sections[i].size <= index->size - at;
         at += h->sections[i++].size)
        h->sections[i].checksum = XXH3_64bits(index->bytes + at, h->sections[i].size);
    h->checksum = XXH3_64bits(h, offsetof(header, checksum));
}

static bool check_bounds(void *context, const gillnet_results *results)
{
    const problem *p = context;
    for (const gillnet_match *m = results->matches; m < results->matches + results->count; m++)
        require(m->pattern < p->count && m->start + m->length <= p->size,
                "a match is out of range");
    return true;
}

static void scan_everywhere(const gillnet_dict *dict, problem p, bool must_be_right, rng *r)
{
    const match_list occurrences = must_be_right ? find_occurrences(&p, SIZE_MAX) : (match_list){0};
    gillnet_scanner_options options = {sizeof options, GILLNET_ENGINE_CPU, .threads = 1};
    for (size_t i = 0; options.engine == GILLNET_ENGINE_CPU; i++) {
        /* The GPU comes last, where the stand-in driver is at hand: it is too slow to fuzz with. */
        options.instruction_set = gillnet_instruction_set(i);
        if (!options.instruction_set && !standin())
            break;
        options.engine = options.instruction_set ? GILLNET_ENGINE_CPU : GILLNET_ENGINE_GPU;
        static const input_form forms[] = {FORM_BUFFER, FORM_ROWS, FORM_READ, FORM_STREAM};
        const plan how = {.form = PICK(r, forms),
                          .selection = below(r, 4),
                          .outputs = WANT_RESULTS,
                          .piece = between(r, 40, 400),
                          .seed = next_random(r)};
        const gillnet_query query = {sizeof query, how.selection, .on_results = check_bounds,
                                     .context = &p};
        gillnet_scanner *scanner;
        verdict v = {0};
        require(gillnet_scanner_create(dict, &options, &scanner, NULL) == GILLNET_OK, "a scanner");
        if (must_be_right)
            v = run_plan(&p, &occurrences, dict, scanner, &how);
        else
            v.status = scan_in_form(&p, dict, scanner, &how, &query, NULL, &v.error);
        require(passed(&v), v.complaint[0] ? v.complaint : v.error.message);
        gillnet_scanner_free(scanner);
    }
    free(occurrences.items);
}

static bool is_settled(const problem *p, size_t id)
{
    const gillnet_bytes pattern = p->patterns[id];
    if (is_indicator(p, id))
        return read_entry(pattern).type != GILLNET_TYPE_NONE;
    if (kind_of(p, id) != GILLNET_PATTERN_BYTES && !can_normalize(pattern.bytes, pattern.length))
        return false;
    buffer copy = {0};
    append(&copy, pattern.bytes, pattern.length);
    break_unsettled_characters(copy.bytes, copy.size);
    const bool unchanged = memcmp(copy.bytes, pattern.bytes, copy.size) == 0;
    free(copy.bytes);
    return unchanged;
}

/* A sanitizer then sees any that lies outside the dictionary. */
static void copy_labels(buffer *copies, const gillnet_dict *dict, size_t id)
{
    const gillnet_bytes label = gillnet_dict_label(dict, id);
    append(copies, label.bytes, label.length);
    gillnet_listing listing;
    for (size_t i = 0; gillnet_dict_listing(dict, id, i, &listing); i++) {
        const gillnet_bytes feed = gillnet_dict_feed(dict, listing.feed);
        append(copies, feed.bytes, feed.length);
        append(copies, listing.label.bytes, listing.label.length);
    }
}

static void use(const gillnet_dict *dict, const buffer *text, bool is_rebuilt, rng *r)
{
    gillnet_dict_info info = {.struct_size = sizeof info};
    gillnet_dict_describe(dict, &info);
    gillnet_bytes *patterns = zeroed(info.pattern_count, sizeof *patterns);
    uint8_t *kinds = zeroed(info.pattern_count, 1);
    const problem p = {patterns,
                       dict->patterns.ignore_ascii_case,
                       info.pattern_count,
                       info.letter_case,
                       info.boundary,
                       text->bytes,
                       text->size,
                       .kinds = kinds,
                       .forms = (unsigned)info.forms,
                       .is_untyped =
                           info.boundary == GILLNET_BOUNDARY_INDICATOR && !info.has_indicators};
    buffer copies = {0};
    append(&copies, info.metadata.bytes, info.metadata.length);
    for (size_t id = 0; id < info.pattern_count; id++) {
        copy_labels(&copies, dict, id);
        require(gillnet_dict_type(dict, id) <= GILLNET_TYPE_EMAIL, "a type is out of range");
        patterns[id] = gillnet_dict_pattern(dict, id);
        kinds[id] = (uint8_t)gillnet_dict_kind(dict, id);
        is_rebuilt &= is_settled(&p, id);
    }
    scan_everywhere(dict, p, is_rebuilt, r);
    const gillnet_gpu_info gpu = {.shared_bytes_per_block = 64 << 10, .l2_bytes = 4 << 20};
    struct gn_pass passes[GN_PASS_KINDS];
    gn_plan_passes(dict, &gpu, passes);
    for (size_t i = 0; i < GN_PASS_KINDS; i++)
        require(gn_pass_shared_bytes(&passes[i]) <= gpu.shared_bytes_per_block,
                "the GPU's plan is too large");
    free(copies.bytes);
    free(kinds);
    free(patterns);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    const size_t number = data[0] % PLAIN_ORIGINALS + (data[0] & HUNT ? PLAIN_ORIGINALS : 0);
    struct original *o = &originals[number];
    if (!o->index.size)
        make_original(o, number);
    buffer index = {0};
    append(&index, o->index.bytes, o->index.size);
    const size_t tables = sizeof(header) + ((const header *)index.bytes)->sections[0].size;
    for (size_t at = 1; at + EDIT_SIZE <= size; at += EDIT_SIZE)
        edit(&index, tables, data + at);
    if (data[0] & REBUILD)
        memset(index.bytes + tables + offsetof(struct gn_tables, layout), 0, sizeof(uint32_t));
    seal(&index);

    gillnet_dict *dict;
    gillnet_error error;
    const gillnet_status status = gillnet_dict_deserialize(index.bytes, index.size, &dict, &error);
    free(index.bytes);
    const bool is_edited = size > EDIT_SIZE;
    require(status == GILLNET_OK || (status == GILLNET_BAD_FORMAT && is_edited), error.message);
    if (dict)
        use(dict, data[0] & LONG_TEXT ? &o->long_text : &o->sample.text,
            data[0] & REBUILD || !is_edited, &(rng){data[0] + size});
    gillnet_dict_free(dict);
    return 0;
}
