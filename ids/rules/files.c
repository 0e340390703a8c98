/* Reads files of rules as people save them. */
#include "app/messages.h"
#include "ids/rules/draft.h"
#include "io/whole_file.h"

#include <errno.h>
#include <fnmatch.h>

/* A line that ends in CR alone would otherwise swallow the next: after a comment, unnoticed. */
static void replace_lone_returns(char *bytes, const char *end)
{
    for (char *at = bytes; (at = memchr(at, '\r', (size_t)(end - at))); at++) {
        if (at + 1 == end || at[1] != '\n')
            *at = '\n';
    }
}

bool is_name_of_rules(const char *name)
{
    return fnmatch("@(*.rules?(.@(gz|zst|xz|lzma|bz2|lz4|Z))|classification.config)", name,
                   FNM_EXTMATCH) == 0;
}

static bool add_input(ruleset *set, input *in, const char *name)
{
    const gn_file_limits limits = {.noun = "file of rules", .size = MAX_RULE_FILE_SIZE};
    gn_byte_vector text = {0};
    gillnet_error error;
    bool ok = false;
    if (read_text_input(in, name, &limits, &text, &error) != GILLNET_OK) {
        complain("%s", error.message);
    } else if (memchr(text.items, 0, MIN(text.count, GN_SIGNATURE_REACH))) {
        complain("%s: this is not text, or is UTF-16 without a BOM", name);
    } else {
        replace_lone_returns(text.items, text.items + text.count);
        ruleset_add_text(set, name, (span){(const uint8_t *)text.items, text.count});
        ok = true;
    }
    gn_vector_free(&text);
    return ok;
}

bool ruleset_add_file(ruleset *set, const char *path)
{
    file_contents files = {.options = {.unpacks = true, .threads = 1},
                           .is_wanted = is_name_of_rules};
    if (!contents_open(&files, path)) {
        complain("%s: %s", files.name, strerror(errno));
        return false;
    }
    input *in = contents_next(&files);
    bool ok = in != NULL;
    if (!ok)
        complain("%s: this archive has no *.rules", files.name);
    set->path = path;
    while (in && (ok = add_input(set, in, files.name)))
        in = contents_next(&files);
    set->path = NULL;
    contents_close(&files);
    return ok;
}

/* Gives `parse` each line that is not a comment, joined to the next if it ends in a backslash. */
static bool add_tuning_file(ruleset *set, const char *path, bool (*parse)(draft *, span))
{
    const gn_file_limits limits = {.noun = "file of settings", .size = MAX_RULE_FILE_SIZE};
    text_file file = {0};
    gillnet_error error;
    bool ok = read_text_file(path, &limits, &file, &error) == GILLNET_OK;
    if (!ok)
        complain("%s", error.message);
    else if (file.text.count)
        replace_lone_returns(file.text.items, file.text.items + file.text.count);
    draft parser = {.set = set};
    buffer joined = {0};
    span rest = {(const uint8_t *)file.text.items, file.text.count};
    for (size_t number = 1; ok && rest.size; number++) {
        span line = span_trim(span_split(&rest, '\n'));
        if (span_starts(line, "#"))
            continue;
        const size_t remark = span_find(line, span_of(" #"), false);
        line = span_trim(span_first(line, remark));
        const bool goes_on = line.size && line.bytes[line.size - 1] == '\\' && rest.size;
        append_span(&joined, span_first(line, line.size - goes_on));
        if (goes_on || joined.size == 0)
            continue;
        ok = parse(&parser, buffer_span(&joined));
        if (!ok)
            complain("%s:%zu: %s", file.name, number, parser.reason);
        joined.size = 0;
    }
    buffer_free(&joined);
    draft_free(&parser);
    gn_vector_free(&file.text);
    return ok;
}

bool ruleset_add_disable_file(ruleset *set, const char *path)
{
    return add_tuning_file(set, path, parse_disable_line);
}

bool ruleset_add_threshold_file(ruleset *set, const char *path)
{
    return add_tuning_file(set, path, parse_threshold_line);
}

static bool parse_reputation_line(draft *self, span line)
{
    return reputations_read_line(&self->set->reputations, line) ||
           reject(self,
                  "this is neither NUMBER,NAME,DESCRIPTION nor ADDRESS,NUMBER,SCORE, with a "
                  "number below %d and a score up to %d",
                  MOST_CATEGORIES, TOP_SCORE);
}

bool ruleset_add_reputation_file(ruleset *set, const char *path)
{
    return add_tuning_file(set, path, parse_reputation_line);
}
