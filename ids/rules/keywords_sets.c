/* Keywords that look a value up in a set, or an address in the reputations. */
#include "ids/rules/draft.h"

enum { DEFAULT_ADDED_BYTES = 32 * 1024 * 1024 }; /* as in Suricata */

typedef struct set_options {
    int type;
    span load, save;
    bool may_lack_file, subdomains;
    uint64_t most;
} set_options;

static bool read_option(draft *self, span text, set_options *out)
{
    enum { TYPE, LOAD, SAVE, STATE, MEMCAP, HASHSIZE, MATCH, FORMAT };
    int word, choice;
    comparison amount;
    if (!read_word(self, next_word(&text), "type|load|save|state|memcap|hashsize|match|format",
                   &word))
        return false;
    if (word == TYPE) {
        if (!read_word(self, text, "string|md5|sha256|ipv4|ip|ipv6", &out->type))
            return false;
        out->type = MIN(out->type, DATASET_IP);
    } else if (word <= STATE) {
        out->load = word == SAVE ? out->load : text;
        out->save = word == LOAD ? out->save : text;
        out->may_lack_file |= word == STATE;
        return text.size || reject(self, "a file's name is missing");
    } else if (word <= HASHSIZE) {
        if (!read_comparison(self, text, &amount))
            return false;
        out->most = word == MEMCAP && amount.low ? amount.low : out->most;
    } else {
        out->subdomains |= word == MATCH;
        return read_word(self, text, word == MATCH ? "subdomain" : "csv", &choice);
    }
    return true;
}

static bool load_set(draft *self, dataset *set, span file, bool may_lack_file,
                     bool needs_reputation)
{
    static const char *const spellings[] = {"base64",          "an MD5 digest", "a SHA-256 digest",
                                            "an IPv4 address", "an address",    "a digest"};
    gn_byte_vector text = {0};
    bool ok = read_named_file(self, file, may_lack_file, &text);
    span rest = {(const uint8_t *)text.items, text.count};
    for (size_t number = 1; ok && rest.size; number++) {
        const span line = span_trim(span_split(&rest, '\n'));
        if (line.size && line.bytes[0] != '#' && !dataset_read_line(set, line, needs_reputation))
            ok = reject(self, "%.*s:%zu: this is not %s%s", QUOTED(file), number,
                        spellings[set->type],
                        needs_reputation ? ", a comma and a number up to 65535" : "");
    }
    gn_vector_free(&text);
    if (ok)
        set->loaded = (const char *)keep_bytes(self, file).bytes;
    else
        table_free(&set->entries);
    return ok;
}

/* Rules often lie beside other things, which `save` must not destroy. */
static bool may_replace(draft *self, dataset_type type, span file)
{
    dataset old = {.type = type};
    const bool is_set = load_set(self, &old, file, true, false);
    table_free(&old.entries);
    return is_set ||
           reject(self, "'%.*s' holds no such set, so none is saved in its place", QUOTED(file));
}

/* The first rule that gives a set's type defines it. Later ones may leave the options out. */
static dataset *find_set(draft *self, span name, const set_options *given, bool needs_reputation)
{
    dataset *set = table_get(&self->set->datasets, name, sizeof *set);
    if (name.size == 0 || (!set->is_defined && given->type < 0))
        return reject(self, "it needs a name, and where the set is first named, a type"), NULL;
    if (set->is_defined && given->type >= 0 && (dataset_type)given->type != set->type)
        return reject(self, "an earlier rule gave this set another type"), NULL;
    if (set->loaded && given->load.size && !span_is_like(given->load, set->loaded))
        return reject(self, "an earlier rule loaded this set from another file"), NULL;
    if (!set->is_defined)
        *set = (dataset){(dataset_type)given->type, .most = given->most};
    const char *path = given->save.size ? path_to_write(self, given->save) : set->save_path;
    const bool loads = given->load.size && !set->loaded;
    const bool is_checked = (loads && given->load.bytes == given->save.bytes) ||
                            (path && set->save_path && strcmp(path, set->save_path) == 0);
    if (given->save.size && !(path && (is_checked || may_replace(self, set->type, given->save))))
        return NULL;
    if (loads && !load_set(self, set, given->load, given->may_lack_file, needs_reputation))
        return NULL;
    set->save_path = path;
    set->is_defined = true;
    return set;
}

static bool add_lookup(draft *self, span name, span options, step added, bool needs_reputation)
{
    set_options given = {.type = -1, .most = DEFAULT_ADDED_BYTES};
    while (options.size) {
        const span text = next_argument(&options);
        if (text.size && !read_option(self, text, &given))
            return false;
    }
    if (!self->has_sticky)
        return reject(self, "it needs a sticky buffer before it");
    if (!(added.lookup.set = find_set(self, name, &given, needs_reputation)))
        return false;
    added.lookup.subdomains = given.subdomains;
    if (given.subdomains && (added.lookup.set->type != DATASET_STRING || added.lookup.changes))
        return reject(self, "match subdomain is for isset and isnotset, on strings");
    return add_step(self, sticky_clause(self), added);
}

static const comparison any_reputation = {0, UINT64_MAX, UINT64_MAX, false};

static bool parse_dataset(draft *self, span value, int detail)
{
    (void)detail;
    enum { IS_SET, IS_NOT_SET, UNSET, SET };
    int command;
    if (!read_word(self, next_argument(&value), "isset|isnotset|unset|set", &command))
        return false;
    const span name = next_argument(&value);
    const step added = {STEP_LOOKUP, .negated = command == IS_NOT_SET || command == SET,
                        .lookup = {.reputation = any_reputation, .changes = command >= UNSET}};
    return add_lookup(self, name, value, added, false);
}

static bool parse_data_reputation(draft *self, span value, int detail)
{
    (void)detail;
    step added = {.kind = STEP_LOOKUP};
    const span name = next_argument(&value), relation = next_argument(&value);
    return read_relation(self, relation, next_argument(&value), &added.lookup.reputation) &&
           add_lookup(self, name, value, added, true);
}

static bool parse_file_digests(draft *self, span value, int id)
{
    step added = {STEP_LOOKUP, .negated = take_prefix(&value, "!"),
                  .lookup.reputation = any_reputation};
    const set_options given = {DATASET_DIGESTS, .load = unquote(value)};
    if (given.load.size == 0)
        return reject(self, "a file's name is missing");
    /* No rule's name for a set has a comma, and each folder has its own files. */
    buffer name = {0};
    append_span(&name, given.load);
    append_byte(&name, ',');
    append_text(&name, self->file);
    added.lookup.set = find_set(self, buffer_span(&name), &given, false);
    buffer_free(&name);
    PUSH(self->clauses, (draft_clause){.field = id});
    return added.lookup.set && add_step(self, self->clauses.count - 1, added);
}

static bool parse_file_size(draft *self, span value, int needs_value)
{
    step added = {STEP_NUMBER, .comparison = {0, UINT64_MAX, UINT64_MAX, false}};
    PUSH(self->clauses, (draft_clause){.field = FIELD_FILE_SIZE});
    return (!needs_value || read_comparison(self, value, &added.comparison)) &&
           add_step(self, self->clauses.count - 1, added);
}

static bool parse_reputation(draft *self, span value, int measured)
{
    int side;
    if (!read_word(self, next_argument(&value), "src|dst|both|any", &side))
        return false;
    const span name = next_argument(&value), relation = next_argument(&value);
    const int *category = table_find(&self->set->reputations.categories, name);
    if (!category)
        return reject(self, "no file given with --iprep has the category '%.*s'", QUOTED(name));
    /* An address without a score is tested as UINT64_MAX. */
    comparison expected = {0, TOP_SCORE, UINT64_MAX, span_is_like(relation, "isnotset")};
    if (find_word(relation, "isset|isnotset") < 0) {
        if (!read_relation(self, relation, span_trim(value), &expected))
            return false;
        if (!expected.negated)
            expected.high = MIN(expected.high, TOP_SCORE);
        else if (expected.high == UINT64_MAX) /* less than */
            expected.low = MIN(expected.low, TOP_SCORE + 1);
        else if (expected.low == 0) /* more than */
            expected = (comparison){expected.high + 1, TOP_SCORE, UINT64_MAX, false};
        else
            return reject(self, "it takes <, <=, >, >=, =, isset or isnotset");
    }
    self->rule.reputations = &self->set->reputations;
    return add_test(self, measured, *category * REPUTATION_SIDES + side, expected);
}

const keyword set_keywords[] = {
    {"dataset", parse_dataset, 0, "the buffer is in a set, or is added to it; or its score there"},
    {"datarep", parse_data_reputation, 0, NULL},
    {"iprep", parse_reputation, REPUTATION, "an address's score in the files of `--iprep`"},
    {"filemd5", parse_file_digests, FIELD_FILE_MD5, "a whole file's digest is in a list"},
    {"filesha1", parse_file_digests, FIELD_FILE_SHA1, NULL},
    {"filesha256", parse_file_digests, FIELD_FILE_SHA256, NULL},
    {"filesize", parse_file_size, true, "a file's size"},
    {"filestore", parse_file_size, false, "there is a file; it is not stored"},
    {0}};
