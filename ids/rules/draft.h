/* A rule while it is being parsed, and what the parsers of its keywords share.
 * A function that returns false has put the reason in the draft. */
#ifndef IDS_RULES_DRAFT_H
#define IDS_RULES_DRAFT_H

#include "ids/rules/ruleset.h"
#include "lib/base/whole_file.h"

typedef struct draft_clause {
    field_id field;
    transform transforms[MAX_TRANSFORMS];
    size_t transform_count;
    absence absence;
    uint8_t directions; /* 0, or the one that the rule names, as a bit */
    bool is_closed;     /* it went on to decoded base64 */
} draft_clause;

typedef struct draft_step {
    step step;
    size_t clause;
} draft_step;

typedef struct option {
    span name, value;
} option;

typedef struct draft {
    ruleset *set;
    const char *file;
    rule rule;
    GN_VECTOR(option) options;
    GN_VECTOR(draft_clause) clauses;
    GN_VECTOR(draft_step) steps;
    GN_VECTOR(test) tests;
    GN_VECTOR(effect) effects;
    span variables[MAX_RULE_VARIABLES];
    size_t variable_count;
    draft_clause sticky;  /* where the next step goes */
    size_t sticky_clause; /* its index, or NOT_FOUND before its first step */
    bool has_sticky;
    bool is_for_others; /* it `requires` what gillnet lacks, so its loss is no fault */
    bool is_snort3;     /* kept from rule to rule, for those that could be either */
    char reason[REASON_SIZE];
} draft;

typedef struct keyword {
    const char *name;
    bool (*parse)(draft *rule, span value, int detail);
    int detail;
    const char *summary; /* NULL shares the row before it in `ids --keywords` */
} keyword;

/* Each ends with a NULL name. */
extern const keyword general_keywords[], content_keywords[], byte_keywords[], transform_keywords[],
    field_keywords[], message_keywords[], packet_keywords[], state_keywords[], set_keywords[];

/* Fills draft->rule. */
bool parse_rule(draft *self, span text);
void split_options(draft *self, span text);
bool finish_rule(draft *self);
bool check_requirements(draft *self);
bool is_keyword(span name);
bool apply_option(draft *self, option given);
void draft_free(draft *self);
bool define_class(ruleset *set, span definition);
void classify_rules(ruleset *set);

/* These are in tuning.c. */
bool parse_disable_line(draft *self, span line);
bool parse_threshold_line(draft *self, span line);
bool is_disabled(draft *self, const char *file, span text);

/* These are in named_files.c. The caller frees `out`, even after a failure. */
bool read_named_file(draft *self, span name, bool may_be_missing, gn_byte_vector *out);
const char *path_to_write(draft *self, span name);

bool reject(draft *self, const char *format, ...) __attribute__((format(printf, 2, 3)));
#define QUOTED(text) (int)MIN((text).size, 80), (const char *)(text).bytes

/* ---- Building ---- */

void select_field(draft *self, field_id id);

/* Narrows the rule to these, a bit for each. */
bool require_protocols(draft *self, unsigned protocols);

/* A clause on the untransformed field: one that is there already, where that means the same. */
size_t clause_on(draft *self, field_id id);
size_t sticky_clause(draft *self);

/* The same, except that with no sticky buffer a relative step goes with the one before it. */
size_t clause_for(draft *self, bool relative);
/* The latest step of this kind, which the keyword `name` adds. NULL, with a reason, if none. */
draft_step *last_step(draft *self, step_kind kind, const char *name);
bool add_step(draft *self, size_t clause, step added);
bool add_test(draft *self, quantity measured, int32_t which, comparison expected);

/* For a field that is a number. The second is a keyword's parser. */
bool require_number(draft *self, field_id id, comparison expected);
bool parse_field_number(draft *self, span value, int id);

regex *add_regex(draft *self, span pattern, span flags);
span keep_bytes(draft *self, span bytes);

/* ---- Reading values ---- */

/* Takes what precedes a comma, trimmed. */
span next_argument(span *rest);

/* Takes what precedes a space, and trims the rest. */
span next_word(span *rest);
bool take_prefix(span *text, const char *prefix);
span unquote(span text);

/* The index of `text` among words joined by `|`, or -1. */
int find_word(span text, const char *words);
bool read_word(draft *self, span text, const char *words, int *out);
bool read_integer(draft *self, span text, int64_t least, int64_t most, int64_t *out);
bool read_count(draft *self, span text, uint32_t least, uint32_t *out);
/* `digits` is the end of `text`, which a refusal quotes. */
bool read_digits(draft *self, span text, span digits, unsigned base, uint64_t *out);
bool read_unsigned(draft *self, span text, uint64_t *out);

/* The same, but octal digits after a 0 are octal. */
bool read_c_number(draft *self, span text, uint64_t *out);
bool read_operand(draft *self, span text, int32_t least, operand *out);
uint8_t find_variable(const draft *self, span name);
bool read_comparison(draft *self, span text, comparison *out);

/* With the operator apart, as "<" and "5". */
bool read_relation(draft *self, span relation, span number, comparison *out);

static inline comparison equal_to(uint64_t value, bool negated)
{
    return (comparison){value, value, UINT64_MAX, negated};
}

/* Reads a quoted string with |hex| runs, and leaves in `text` what follows it. */
bool read_pattern(draft *self, span *text, span *out);

#endif
