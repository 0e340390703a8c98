#include "io/feeds/loader.h"

#include "io/feeds/folder.h"
#include "io/feeds/formats.h"
#include "io/feeds/idn.h"
#include "io/whole_file.h"
#include "lib/base/status.h"
#include "lib/base/text_file.h"

#include <stdio.h>

static gillnet_status open_list(list_loader *self, list_role role, gillnet_error *error)
{
    self->options.list.struct_size = sizeof self->options.list;
    return self->lists[role] ? GILLNET_OK
                             : gillnet_list_create(&self->options.list, &self->lists[role], error);
}

static gillnet_status start_feed(gillnet_list *list, const char *path, gillnet_error *error)
{
    char name[NAME_MAX + 1];
    const char *slash = strrchr(path, '/');
    const char *file = slash ? slash + 1 : path;
    const size_t dots = strspn(file, ".");
    snprintf(name, sizeof name, "%.*s", (int)(dots + strcspn(file + dots, ".")), file);
    return gillnet_list_set_feed(list, *name ? name : NULL, error);
}

static gillnet_status load_file(void *context, const char *path, gillnet_error *error)
{
    feed how = *(const feed *)context;
    const uint64_t flags = how.options->list.flags;
    gillnet_status status = flags & GILLNET_LIST_INDICATORS && !how.is_allowlist
                                ? start_feed(how.list, path, error)
                                : GILLNET_OK;
    if (status != GILLNET_OK)
        return status;
    /* The list copies text that it is given, but keeps a file that it reads where that lies. */
    if (is_read_by_library(&how) && is_plain_file(path))
        return gillnet_list_add_file(how.list, path, error);

    /* JSON may be all on one line. Other lines are refused as soon as they are far too long. */
    const bool is_json = how.format == FORMAT_MISP || how.format == FORMAT_STIX ||
                         (flags & GILLNET_LIST_INDICATORS && strstr(path, ".json"));
    const gn_file_limits limits = {"list", GILLNET_MAX_TOTAL_LENGTH,
                                   is_json ? 0 : GILLNET_MAX_PATTERN_LENGTH};
    const bool is_plain = how.format <= FORMAT_LIST && !how.options->columns.count;
    const bool is_raw =
        (is_read_by_library(&how) || (how.origins && is_plain)) && flags & GILLNET_LIST_RAW;
    text_file file = {0};
    status = (is_raw ? read_raw_file : read_text_file)(path, &limits, &file, error);
    if (status == GILLNET_OK && flags & GILLNET_LIST_INDICATORS && !(flags & GILLNET_LIST_RAW))
        status = gn_decode_list(file.name, &file.text, error);
    how.name = file.name;
    how.text = (gillnet_bytes){file.text.count ? file.text.items : "", file.text.count};
    if (status == GILLNET_OK)
        status = read_feed(&how, error);
    gn_vector_free(&file.text);
    return status;
}

static origins *origins_for(list_loader *self, list_role role)
{
    return role == TO_FIND && self->options.has_expressions ? &self->origins : NULL;
}

gillnet_status load_list(list_loader *self, list_role role, const char *path, gillnet_error *error)
{
    const gillnet_status status = open_list(self, role, error);
    if (status != GILLNET_OK)
        return status;
    feed how = {.list = self->lists[role],
                .options = &self->options,
                .format = self->options.format,
                .is_allowlist = role == TO_ALLOW,
                .labels = &self->labels,
                .origins = origins_for(self, role)};
    /* An allowlist is seldom in the format of the feeds that it corrects. */
    if (how.is_allowlist && how.format != FORMAT_LIST)
        how.format = FORMAT_AUTO;
    return (self->options.refuses_folders ? load_file(&how, path, error)
                                          : visit_lists(path, load_file, &how, error));
}

gillnet_status load_entry(list_loader *self, list_role role, gillnet_bytes entry,
                          gillnet_bytes label, gillnet_error *error)
{
    gillnet_status status = open_list(self, role, error);
    if (status == GILLNET_OK)
        status = gillnet_list_set_feed(self->lists[role], NULL, error);
    const feed alone = {.list = self->lists[role], .origins = origins_for(self, role)};
    return status == GILLNET_OK ? add_exact_entry(&alone, entry, label, error) : status;
}

gillnet_status finish_loading(list_loader *self, gillnet_error *error)
{
    if (!self->labels.is_found && *self->labels.first_miss.message)
        return gn_fail(error, GILLNET_BAD_FORMAT, "%s", self->labels.first_miss.message);
    gillnet_status status = GILLNET_OK;
    for (list_role role = 0; role < LIST_ROLES && status == GILLNET_OK; role++) {
        self->contents[role] = (gillnet_list_contents){.struct_size = sizeof *self->contents};
        if (self->lists[role])
            status = gillnet_list_view(self->lists[role], &self->contents[role], error);
    }
    if (status == GILLNET_OK)
        origins_settle(&self->origins, &self->contents[TO_FIND]);
    self->contents[TO_FIND].dropped_cr |= self->origins.dropped_cr;
    return status;
}

static gillnet_status compile_with_allowed(const gillnet_list_contents *found,
                                           const gillnet_list_contents *allowed,
                                           gillnet_compile_options rules, gillnet_dict **out,
                                           gillnet_error *error)
{
    const size_t count = found->count + allowed->count;
    gillnet_bytes *patterns = malloc(count * sizeof *patterns);
    gillnet_bytes *labels = found->labels ? calloc(count, sizeof *labels) : NULL;
    uint8_t *kinds = malloc(count);
    gillnet_status status;
    if (patterns && kinds && (labels || !found->labels)) {
        for (size_t id = 0; id < count; id++) {
            const bool is_found = id < found->count;
            patterns[id] = is_found ? found->patterns[id] : allowed->patterns[id - found->count];
            kinds[id] = !is_found     ? GILLNET_PATTERN_ALLOW
                        : rules.kinds ? rules.kinds[id]
                                      : (uint8_t)rules.kind;
        }
        if (labels)
            memcpy(labels, found->labels, found->count * sizeof *labels);
        rules.labels = labels;
        rules.kinds = kinds;
        status = gillnet_dict_compile(patterns, count, &rules, out, error);
    } else {
        status = gn_fail_memory(error, "the entries and the allowlist");
    }
    free(patterns);
    free(labels);
    free(kinds);
    return status;
}

gillnet_status compile_loaded(const list_loader *self, const gillnet_compile_options *rules,
                              gillnet_dict **out, gillnet_error *error)
{
    const gillnet_list_contents *found = &self->contents[TO_FIND];
    gillnet_compile_options filled = *rules;
    filled.labels = found->labels;
    filled.feeds = found->feeds;
    filled.feed_count = found->feed_count;
    filled.listings = found->listings;
    filled.listing_count = found->listing_count;
    filled.respell_name = respell_name;
    *out = NULL;
    const gillnet_status status =
        self->contents[TO_ALLOW].count
            ? compile_with_allowed(found, &self->contents[TO_ALLOW], filled, out, error)
            : gillnet_dict_compile(found->patterns, found->count, &filled, out, error);
    if (!respelling_has_failed() || status != GILLNET_OK)
        return status;
    gillnet_dict_free(*out);
    *out = NULL;
    return gn_fail_memory(error, "an international name");
}

/* An index holds such an expression only if it was skipped, with a warning, when it was made. */
static bool stays_refused(void *context, size_t id, size_t column, const char *reason)
{
    (void)context, (void)id, (void)column, (void)reason;
    return true;
}

gillnet_status recompile_allowing(const list_loader *self, const gillnet_dict *dict,
                                  gillnet_bytes metadata, size_t threads, gillnet_dict **out,
                                  gillnet_error *error)
{
    gillnet_dict_info info = {.struct_size = sizeof info};
    gillnet_dict_describe(dict, &info);
    const size_t count = info.pattern_count;
    gillnet_bytes *texts = malloc((2 * count + info.feed_count + 1) * sizeof *texts);
    uint8_t *kinds = malloc(count + 1);
    GN_VECTOR(gillnet_listing) listings = {0};
    bool has_memory = texts && kinds;
    for (size_t id = 0; has_memory && id < count; id++) {
        texts[id] = gillnet_dict_pattern(dict, id);
        texts[count + id] = gillnet_dict_label(dict, id);
        kinds[id] = (uint8_t)gillnet_dict_kind(dict, id);
        gillnet_listing listing;
        for (size_t i = 0; has_memory && gillnet_dict_listing(dict, id, i, &listing); i++)
            has_memory = gn_vector_push(&listings, listing);
    }
    for (size_t i = 0; has_memory && i < info.feed_count; i++)
        texts[2 * count + i] = gillnet_dict_feed(dict, i);

    gillnet_status status;
    if (has_memory) {
        list_loader both = *self;
        both.contents[TO_FIND] =
            (gillnet_list_contents){.patterns = texts,
                                    .labels = info.has_labels ? texts + count : NULL,
                                    .count = count,
                                    .feeds = texts + 2 * count,
                                    .feed_count = info.feed_count,
                                    .listings = listings.items,
                                    .listing_count = listings.count};
        const gillnet_compile_options rules = {.struct_size = sizeof rules,
                                               .characters = info.characters,
                                               .on_refusal = stays_refused,
                                               .letter_case = info.letter_case,
                                               .boundary = info.boundary,
                                               .metadata = metadata,
                                               .threads = threads,
                                               .kinds = kinds,
                                               .forms = info.forms,
                                               .normalization = info.normalization};
        status = compile_loaded(&both, &rules, out, error);
    } else {
        status = gn_fail_memory(error, "the index's entries");
    }
    free(texts);
    free(kinds);
    gn_vector_free(&listings);
    return status;
}

void list_loader_free(list_loader *self)
{
    for (list_role role = 0; role < LIST_ROLES; role++) {
        gillnet_list_free(self->lists[role]);
        self->lists[role] = NULL;
    }
    origins_free(&self->origins);
}
