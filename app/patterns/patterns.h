/* The options that say what to look for, and the dictionary that they give. */
#ifndef GILLNET_APP_PATTERNS_PATTERNS_H
#define GILLNET_APP_PATTERNS_PATTERNS_H

#include "app/compute.h"
#include "io/feeds/options.h"
#include "lib/base/vector.h"

typedef struct pattern_source {
    const char *text; /* a pattern, or a list's path */
    bool is_list;
} pattern_source;

/* For calls that only take a path. */
static inline const char *path_of(const char *name)
{
    return strcmp(name, "-") == 0 ? "/dev/stdin" : name;
}

typedef GN_VECTOR(const char *) option_values;

/* The first three are those of --syntax, and the others grep's -E and -G. */
typedef enum pattern_syntax {
    SYNTAX_FIXED,
    SYNTAX_REGEX,
    SYNTAX_GLOB,
    SYNTAX_EXTENDED,
    SYNTAX_BASIC,
    SYNTAX_MIXED /* only a C program makes such an index */
} pattern_syntax;

/* Zero is the default of each. */
typedef struct pattern_options {
    GN_VECTOR(pattern_source) sources; /* each -e and -f, in order */
    const char *index;
    const char *comment;
    option_values allowlists, columns, label_columns;
    list_format format;
    pattern_syntax syntax;
    bool syntax_given;
    bool reads_bytes;       /* --encoding bytes: to an expression, each byte is a character */
    uint64_t forms;         /* gillnet_forms */
    uint64_t normalization; /* gillnet_normalization */
    uint64_t list_flags;
    bool case_given;
    bool ignore_case;
    bool boundary_given;
    gillnet_boundary boundary; /* as --boundary names it */
    bool whole_words;          /* -w was given, even if -x overrides it */
    bool skip_unsupported;
    /* Entries, words and case are as GNU grep has them. -e may hold several lines, and no pattern,
     * or an empty one, is no error. */
    bool like_grep;
    bool ascii_case; /* as in grep's C locale: -i is for ASCII, and a byte is a character */
} pattern_options;

/* What the commands must know of a list. An index keeps these in its metadata. */
enum pattern_traits {
    PATTERNS_HAD_CRLF = 1 << 0,
    PATTERNS_HAD_ESCAPES = 1 << 1,
    PATTERNS_HAVE_EMPTY = 1 << 2,
    PATTERNS_HAVE_LF_OR_NUL = 1 << 3,
    PATTERNS_HAVE_WIDE_TEXT = 1 << 4,   /* one is UTF-8, and not ASCII */
    PATTERNS_HAVE_STRAY_BYTES = 1 << 5, /* one is not UTF-8 */
    PATTERNS_HAVE_SEPARATE_ACCENTS = 1 << 6
};

typedef struct pattern_set {
    gillnet_dict *dict;
    gillnet_dict_info info;
    gillnet_boundary boundary; /* as --boundary names it; info.boundary is the exact one */
    pattern_syntax syntax;
    size_t reported_count; /* of the patterns that can be reported; --allow's entries come after
                              them */
    unsigned traits;
    double read_seconds;
    double compile_seconds;
} pattern_set;

/* -e and -f. */
void add_pattern_options(option_table *table, pattern_options *options);
/* -i, --no-ignore-case, -w and -x. */
void add_case_and_word_options(option_table *table, pattern_options *options);
/* --boundary, and the options for reading lists. GNU grep has none of these. */
void add_list_options(option_table *table, pattern_options *options);
void add_syntax_option(option_table *table, pattern_options *options);
/* For a command that has no other use for --encoding. */
void add_bytes_option(option_table *table, pattern_options *options);
void add_normalize_option(option_table *table, pattern_options *options);
void add_index_option(option_table *table, pattern_options *options);

/* Adds a pattern, as -e does, or a list. Complains on failure. */
bool patterns_add(pattern_options *options, const char *text, bool is_list);

const char *boundary_name(gillnet_boundary boundary);
const char *syntax_name(pattern_syntax syntax);

/* As --normalize names the bits of a gillnet_normalization, from the lowest; then NULL. */
extern const char *const normalization_names[];

static inline bool normalizes_space(uint64_t changes)
{
    return changes & (GILLNET_NORMALIZE_SPACE | GILLNET_NORMALIZE_PUNCTUATION);
}

/* Adds the change that punctuation implies, so that equal meanings are equal numbers. */
static inline uint64_t with_implied_changes(uint64_t changes)
{
    return changes | (normalizes_space(changes) ? GILLNET_NORMALIZE_SPACE : 0);
}

/* Reports an entry that cannot be used. Returns true if the options say to go on without it. */
bool skips_unusable(const pattern_options *options, const char *message);

bool patterns_given(const pattern_options *options);
bool patterns_come_from_stdin(const pattern_options *options);
/* Whether one of the lists is the regular file at `path`, under any name. */
bool patterns_come_from_file(const pattern_options *options, const char *path);
uint64_t patterns_file_size(const pattern_options *options);
void pattern_options_free(pattern_options *options);

/* Reads and compiles the lists, or opens the index. Complains on failure. The caller frees
 * set->dict either way. */
bool patterns_load(const pattern_options *options, size_t threads, pattern_set *set);

#endif
