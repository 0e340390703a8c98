/* Cuts a file into statements, and keeps the rules that parse. */
#include "ids/rules/draft.h"

void ruleset_init(ruleset *set, skip_handler *on_skip)
{
    *set = (ruleset){.on_skip = on_skip};
    catalog_init(&set->catalog);
}

static void skip_rule(ruleset *set, const char *file, uint32_t line, const char *reason)
{
    set->skipped++;
    set->on_skip(file, line, reason, false);
}

static void keep_rule(ruleset *set, rule added)
{
    const uint32_t identity[] = {added.gid, added.sid};
    size_t *place = table_get(&set->identities, KEY_OF(identity), sizeof *place);
    if (*place == 0) {
        PUSH(set->rules, added);
        *place = set->rules.count;
        return;
    }
    rule *kept = &set->rules.items[*place - 1];
    const rule dropped = added.rev > kept->rev ? *kept : added;
    if (added.rev > kept->rev)
        *kept = added;
    char reason[REASON_SIZE];
    const bool is_replaced = dropped.rev < kept->rev;
    snprintf(reason, sizeof reason, "sid %u is also at %s:%u, with %s rev", kept->sid, kept->file,
             kept->line, is_replaced ? "a later" : "the same");
    set->skipped++;
    set->harmless += is_replaced;
    set->on_skip(dropped.file, dropped.line, reason, is_replaced);
}

static bool define_variable(draft *parser, span definition)
{
    range_catalog *catalog = &parser->set->catalog;
    const span name = next_word(&definition);
    const range_variable old = catalog_find(catalog, name);
    const bool is_late = old.is_stock && old.origin == FROM_DEFAULTS && old.is_used;
    catalog_define(catalog, name, definition, FROM_RULE_FILE);
    return !is_late || reject(parser,
                              "%.*s is set too late: the rules before it have its stock "
                              "value (give this file first)",
                              QUOTED(name));
}

/* As with suricata-update, a rule that sets flowbits goes on setting them, for those that test
 * them. */
static void add_disabled_rule(draft *parser, const char *file, uint32_t line, span text)
{
    parser->set->disabled_count++;
    if (!parse_rule(parser, text) || parser->rule.effect_count == 0)
        return;
    parser->rule.file = file;
    parser->rule.line = line;
    parser->rule.is_silent = true;
    parser->rule.is_pass = parser->rule.is_drop = false;
    keep_rule(parser->set, parser->rule);
}

static void add_statement(draft *parser, const char *file, uint32_t line, span text)
{
    ruleset *set = parser->set;
    span rest = text;
    const span first = next_word(&rest);
    if (find_word(first, "var|ipvar|portvar") >= 0) {
        if (!define_variable(parser, rest))
            skip_rule(set, file, line, parser->reason);
    } else if (span_is_like(first, "config") && take_prefix(&rest, "classification:")) {
        if (!define_class(set, rest))
            skip_rule(set, file, line, "a classification must be NAME,DESCRIPTION,PRIORITY");
    } else if (is_disabled(parser, file, text)) {
        add_disabled_rule(parser, file, line, text);
    } else if (parse_rule(parser, text)) {
        parser->rule.file = file;
        parser->rule.line = line;
        keep_rule(set, parser->rule);
    } else if (parser->is_for_others) {
        set->skipped++;
        set->harmless++;
        set->on_skip(file, line, parser->reason, true);
    } else {
        const size_t used = strlen(parser->reason);
        if (span_find(text, span_of("\xc2\xa0"), false) != NOT_FOUND)
            snprintf(parser->reason + used, sizeof parser->reason - used,
                     " (the rule has a no-break space, as text from a web page can)");
        skip_rule(set, file, line, parser->reason);
    }
}

static bool starts_rule(span line)
{
    return find_word(next_word(&line), "alert|pass|drop|reject|block") >= 0;
}

static span next_line(span *text, uint32_t *line_number)
{
    ++*line_number;
    const span line = span_split(text, '\n');
    return span_after(line, span_starts(line, "\xef\xbb\xbf") ? 3 : 0);
}

/* Drops a comment, or a stray semicolon, after the closing parenthesis. */
static span without_trailer(span text)
{
    for (size_t i = text.size; i-- > 0 && text.bytes[text.size - 1] != ')';) {
        const span after = span_trim(span_after(text, i + 1));
        if (text.bytes[i] == ')' && (span_starts(after, "#") || span_is_like(after, ";")))
            return span_first(text, i + 1);
    }
    return text;
}

/* Joins lines that end in a backslash and, as Snort 3 does, those inside a rule's parentheses. */
static void take_statement(span *text, uint32_t *line_number, span line, buffer *out)
{
    const bool is_rule = starts_rule(line);
    for (out->size = 0;; line = next_line(text, line_number)) {
        const span trimmed = without_trailer(span_trim(line));
        const uint8_t last = trimmed.size ? trimmed.bytes[trimmed.size - 1] : 0;
        line.size = (size_t)(trimmed.bytes - line.bytes) + trimmed.size;
        if (last == '\\') {
            append_span(out, span_first(line, line.size - 1));
        } else if (!span_starts(trimmed, "#")) {
            append_span(out, line);
            append_byte(out, ' ');
            if (!is_rule || last == ')')
                return;
        }
        span ahead = *text;
        if (ahead.size == 0 || starts_rule(span_trim(span_split(&ahead, '\n'))))
            return;
    }
}

void ruleset_add_text(ruleset *set, const char *file, span text)
{
    draft parser = {.set = set};
    buffer statement = {0};
    parser.file = file = arena_copy(&set->storage, file, strlen(file));
    for (uint32_t line_number = 0; text.size;) {
        const span line = span_trim(next_line(&text, &line_number));
        const uint32_t first_line = line_number;
        if (line.size == 0 || line.bytes[0] == '#')
            continue;
        take_statement(&text, &line_number, line, &statement);
        add_statement(&parser, file, first_line, span_trim(buffer_span(&statement)));
    }
    buffer_free(&statement);
    draft_free(&parser);
}

/* Rules that only set state run before those that set and read it, and those before readers. */
static int state_rank(const rule *each)
{
    bool reads = false;
    for (size_t i = 0; i < each->test_count; i++)
        reads |= each->tests[i].quantity >= FLOW_BIT;
    return each->effect_count ? reads : reads ? 2 : 3;
}

static int compare_rules(const void *left, const void *right)
{
    const rule *a = left;
    const rule *b = right;
    const int64_t differences[] = {
        b->is_pass - a->is_pass,       b->is_drop - a->is_drop,
        state_rank(a) - state_rank(b), (int64_t)a->priority - b->priority,
        (int64_t)a->sid - b->sid,      (int64_t)a->gid - b->gid};
    for (size_t i = 0; i < COUNT_OF(differences); i++) {
        if (differences[i])
            return differences[i] < 0 ? -1 : 1;
    }
    return 0;
}

/* Marks the sets that the rule uses and changes, and tells whether any is known to be changed. */
static bool mark_sets(const rule *each)
{
    bool is_any_changed = false;
    for (const clause *part = each->clauses; part < each->clauses + each->clause_count; part++) {
        for (const step *next = part->steps; next < part->steps + part->step_count; next++) {
            if (next->kind != STEP_LOOKUP)
                continue;
            next->lookup.set->is_used = true;
            next->lookup.set->is_changed |= next->lookup.changes;
            is_any_changed |= next->lookup.set->is_changed;
        }
    }
    return is_any_changed;
}

/* Like hosts' bits, such sets are read after all flows have been merged, too late to change a flow.
 * Which they are is known only after the last rule. */
static void note_changed_sets(ruleset *set)
{
    for (size_t i = 0; i < set->rules.count; i++)
        mark_sets(&set->rules.items[i]);
    size_t kept = 0;
    for (size_t i = 0; i < set->rules.count; i++) {
        rule each = set->rules.items[i];
        const bool is_late = mark_sets(&each);
        bool changes_flow = each.is_pass;
        for (size_t k = 0; k < each.effect_count; k++)
            changes_flow |= each.effects[k].scope == BY_FLOW;
        each.touches_hosts |= is_late;
        if (is_late && changes_flow)
            skip_rule(set, each.file, each.line,
                      "a rule whose dataset is changed by rules cannot also pass or change a flow");
        else
            set->rules.items[kept++] = each;
    }
    set->rules.count = kept;
}

void ruleset_finish(ruleset *set)
{
    if (set->datasets.count)
        note_changed_sets(set);
    classify_rules(set);
    SORT(set->rules, compare_rules);
    table_free(&set->identities);
}

void ruleset_free(ruleset *set)
{
    for (size_t i = 0; i < set->regexes.count; i++)
        regex_free(set->regexes.items[i]);
    free(set->regexes.items);
    free(set->rules.items);
    catalog_free(&set->catalog);
    if (set->disabled.runner)
        regex_runner_free(set->disabled.runner);
    free(set->disabled.matchers.items);
    table_free(&set->disabled.identities);
    table_free(&set->thresholds);
    free_datasets(&set->datasets);
    reputations_free(&set->reputations);
    table_free(&set->views);
    table_free(&set->names);
    table_free(&set->classes);
    table_free(&set->identities);
    arena_free(&set->storage);
}
