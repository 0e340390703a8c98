/* libgillnet finds every occurrence of a list of strings, on CPU cores or a GPU.
 *
 *     gillnet_dict_compile(patterns, count, NULL, &dict, &error);
 *     gillnet_scanner_create(dict, NULL, &scanner, &error);
 *     gillnet_scan_buffer(scanner, text, size, NULL, &total, &error);
 *
 * The library never prints or exits. A call that makes an object gives it to
 * the caller in *out, which is NULL on failure. Every free accepts NULL. */
#ifndef GILLNET_GILLNET_H
#define GILLNET_GILLNET_H

#include <gillnet/status.h>

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Dictionaries ---- */

/* Compiled patterns. Immutable: any number of threads may share one. */
typedef struct gillnet_dict gillnet_dict;

typedef enum gillnet_case {
    GILLNET_CASE_SENSITIVE = 0,
    GILLNET_CASE_IGNORE_ASCII = 1,
    /* As in GNU grep, characters are equal when their simple upper-case mappings
     * are. A pattern's bytes that are not UTF-8 match only themselves. A match may
     * be longer or shorter than its pattern. */
    GILLNET_CASE_IGNORE_UNICODE = 2,
    /* The same, but by Unicode's simple case folding, so ẞ equals ß. ı and i differ,
     * and each also equals its Turkish capital, I and İ. */
    GILLNET_CASE_FOLD = 3
} gillnet_case;

/* What must lie on both sides of an occurrence. The edge of the input, or of a
 * row or record, always qualifies. */
typedef enum gillnet_boundary {
    GILLNET_BOUNDARY_NONE = 0,
    /* As in GNU grep, neither neighbour is a word character: Alphabetic, a decimal
     * digit or `_`. Bytes that are not UTF-8 are not word characters. */
    GILLNET_BOUNDARY_WORD = 1,
    /* As WORD, but an edge is free where the character on either side of it is
     * Han, kana or Thai, which are written without spaces. */
    GILLNET_BOUNDARY_TEXT = 2,
    /* The occurrence is a whole line. */
    GILLNET_BOUNDARY_LINE = 3,
    /* Every pattern, of whatever kind, is read as GILLNET_PATTERN_INDICATOR is. */
    GILLNET_BOUNDARY_INDICATOR = 4,
    /* As WORD and TEXT, but marks, connectors and joiners are word characters too
     * (UTS #18). A variation selector counts as the symbol or letter that it follows,
     * so an emoji is no word character with or without one. */
    GILLNET_BOUNDARY_UNICODE_WORD = 5,
    GILLNET_BOUNDARY_UNICODE_TEXT = 6,
    /* As LINE, but a UTF-8 BOM and a lone CR are edges of a line too. */
    GILLNET_BOUNDARY_ANY_LINE = 7
} gillnet_boundary;

typedef enum gillnet_pattern_kind {
    GILLNET_PATTERN_BYTES = 0,
    /* If it is UTF-8, it also matches its composed and its decomposed spelling
     * (NFC and NFD), under its one id. */
    GILLNET_PATTERN_TEXT = 1,
    /* Text that is read for its meaning: see docs/indicators.md. It is refanged, and its
     * type says what may stand beside it. One that is malformed fails the compilation. */
    GILLNET_PATTERN_INDICATOR = 2,
    /* Text that is never reported, and drops the matches that lie within its own. As an
     * indicator, it also drops those on a host or address that it covers. */
    GILLNET_PATTERN_ALLOW = 3,
    /* The rest are expressions: see docs/expressions.md. Each is tried within one unit, which is a
     * row or record if there are any, and otherwise a line without its LF or CRLF, or the BOM that
     * starts the input. */
    GILLNET_PATTERN_REGEX = 4, /* the syntax that PCRE2, RE2 and Rust share */
    GILLNET_PATTERN_GLOB = 5,
    /* POSIX's, as GNU grep -E and -G read them. They take the longest match, not Perl's. */
    GILLNET_PATTERN_POSIX_EXTENDED = 6,
    GILLNET_PATTERN_POSIX_BASIC = 7
} gillnet_pattern_kind;

/* What a character is, in expressions and in the text that they are tried on. */
typedef enum gillnet_characters {
    GILLNET_CHARACTERS_UTF8 = 0,       /* a byte that is not UTF-8 is a character of its own */
    GILLNET_CHARACTERS_BYTES = 1,      /* every byte is one, and only ASCII has case */
    GILLNET_CHARACTERS_STRICT_UTF8 = 2 /* as in GNU grep, no class takes a byte that is not UTF-8 */
} gillnet_characters;

typedef enum gillnet_type {
    GILLNET_TYPE_NONE = 0, /* it is not an indicator */
    GILLNET_TYPE_STRING = 1,
    GILLNET_TYPE_DOMAIN = 2,
    GILLNET_TYPE_IP = 3,
    GILLNET_TYPE_NETWORK = 4,
    GILLNET_TYPE_ENDPOINT = 5,
    GILLNET_TYPE_URL = 6,
    GILLNET_TYPE_HASH = 7,
    GILLNET_TYPE_EMAIL = 8
} gillnet_type;

/* How a match is encoded. Both together are UTF-16LE inside base64. */
enum gillnet_forms { GILLNET_FORM_UTF16 = 1 << 0, GILLNET_FORM_BASE64 = 1 << 1 };

/* Changes that are made to both patterns and input before they are compared: see docs/loose.md.
 * Matches still refer to the input as it was given. */
enum gillnet_normalization {
    /* A run of white space, line ends included, is one space. Invisible characters are nothing. */
    GILLNET_NORMALIZE_SPACE = 1 << 0,
    GILLNET_NORMALIZE_PUNCTUATION = 1 << 1, /* the same, and punctuation is white space */
    GILLNET_NORMALIZE_ACCENTS = 1 << 2,     /* Latin, Greek and Cyrillic letters lose their marks */
    GILLNET_NORMALIZE_COMPATIBILITY = 1 << 3 /* NFKC */
};

/* That a feed has a pattern, and what it says of it. */
typedef struct gillnet_listing {
    uint32_t pattern;
    uint32_t feed;       /* an index into the feeds' names */
    gillnet_bytes label; /* may be empty */
} gillnet_listing;

/* The two spellings of an international host name, each ended by a NUL. */
typedef struct gillnet_name_spellings {
    char ascii[256];
    char unicode[1024];
} gillnet_name_spellings;

#define GILLNET_MAX_PATTERN_LENGTH ((size_t)1 << 24)
#define GILLNET_MAX_PATTERN_COUNT ((size_t)100 * 1000 * 1000)
#define GILLNET_MAX_TOTAL_LENGTH ((size_t)4000 * 1000 * 1000) /* of patterns; again of labels */

typedef struct gillnet_compile_options {
    size_t struct_size;
    gillnet_case letter_case;
    gillnet_boundary boundary;
    /* NULL, or a byte for each pattern: nonzero makes that one ignore ASCII case
     * in a case-sensitive dictionary. */
    const uint8_t *ignore_ascii_case;
    const gillnet_bytes *labels; /* NULL, or one for each pattern; may be empty */
    gillnet_bytes metadata;      /* the caller's own, kept and saved with the dictionary */
    size_t threads;              /* 0: every core that the process may use */
    const uint8_t *kinds;        /* NULL, or a gillnet_pattern_kind for each pattern */
    uint64_t kind;               /* the gillnet_pattern_kind of all, if `kinds` is NULL */
    uint64_t forms;              /* the gillnet_forms to find each pattern in, besides its own */
    const gillnet_bytes *feeds;  /* their names */
    size_t feed_count;
    const gillnet_listing *listings; /* each pattern's keep their order */
    size_t listing_count;
    /* NULL, or called for each indicator's host name that has `xn--` or is not ASCII. It fills
     * `out`, as libidn2 can, or returns false. Otherwise such a name matches only as written. */
    bool (*respell_name)(const char *name, gillnet_name_spellings *out);
    /* NULL, or called when everything has been copied, before the tables are built. Releasing a
     * long list there lowers the peak of memory. It is not called after an early failure. */
    void (*on_copied)(void *context);
    void *context;
    uint64_t normalization; /* gillnet_normalization; not with indicators, forms or expressions */
    uint64_t characters;    /* gillnet_characters */
    /* NULL, or called with `context`, in order, for each expression that is malformed, unsupported
     * or too large, and each pattern that normalizing leaves nothing of. `column` counts its bytes
     * from 1. True goes on, and it never matches. False, like NULL, fails the compilation. */
    bool (*on_refusal)(void *context, size_t id, size_t column, const char *reason);
} gillnet_compile_options;

/* Compiles `count` non-empty patterns; with none, nothing ever matches. A match
 * names its pattern by array index, and equal patterns each keep theirs.
 * Everything is copied, so the caller may release it on return. */
GILLNET_API gillnet_status gillnet_dict_compile(const gillnet_bytes *patterns, size_t count,
                                                const gillnet_compile_options *options,
                                                gillnet_dict **out, gillnet_error *error);

/* Free a dictionary's scanners and streams first. */
GILLNET_API void gillnet_dict_free(gillnet_dict *dict);

typedef struct gillnet_dict_info {
    size_t struct_size;
    size_t pattern_count;
    size_t pattern_bytes;
    size_t table_bytes;
    size_t shortest_pattern;
    size_t longest_pattern;
    gillnet_case letter_case;
    gillnet_boundary boundary;
    gillnet_bytes metadata;      /* lives as long as the dictionary */
    const char *unicode_version; /* of the case and word tables in use */
    uint32_t format_version;     /* of the index that it was loaded from; 0 if compiled */
    uint32_t has_labels;
    size_t longest_match; /* none is longer; another case or spelling can pass longest_pattern */
    uint64_t has_text;    /* some pattern is not GILLNET_PATTERN_BYTES */
    size_t context;       /* the bytes on either side of a match that can decide it */
    uint64_t has_indicators;
    size_t allow_count; /* how many of the patterns are GILLNET_PATTERN_ALLOW */
    uint64_t forms;
    size_t feed_count;
    uint64_t normalization;
    /* A match may then be as long as its unit, whatever longest_match and context say. */
    uint64_t has_expressions;
    uint64_t characters;
} gillnet_dict_info;

/* Fills `info`, whose struct_size the caller has set. */
GILLNET_API void gillnet_dict_describe(const gillnet_dict *dict, gillnet_dict_info *info);

/* Writes, for people to read, the filters that the CPU and the first GPU would use. The text is cut
 * short at `capacity`; 4,096 bytes always suffice. Its wording may change in any release. */
GILLNET_API gillnet_status gillnet_dict_explain(const gillnet_dict *dict, char *text,
                                                size_t capacity, gillnet_error *error);

/* Both live as long as the dictionary, and are empty where there is none. */
GILLNET_API gillnet_bytes gillnet_dict_pattern(const gillnet_dict *dict, size_t id);
GILLNET_API gillnet_bytes gillnet_dict_label(const gillnet_dict *dict, size_t id);

GILLNET_API gillnet_pattern_kind gillnet_dict_kind(const gillnet_dict *dict, size_t id);
GILLNET_API gillnet_type gillnet_dict_type(const gillnet_dict *dict, size_t id);

/* Gives a pattern's listings, one for each `index` from 0, and then false. */
GILLNET_API bool gillnet_dict_listing(const gillnet_dict *dict, size_t id, size_t index,
                                      gillnet_listing *out);
GILLNET_API gillnet_bytes gillnet_dict_feed(const gillnet_dict *dict, size_t feed);

/* A saved index opens in every later release, on any machine. The file appears
 * whole or not at all. Loading checks it, and does not keep it open. */
GILLNET_API gillnet_status gillnet_dict_save(const gillnet_dict *dict, const char *path,
                                             gillnet_error *error);
GILLNET_API gillnet_status gillnet_dict_load(const char *path, gillnet_dict **out,
                                             gillnet_error *error);

/* The same index in memory. Serializing fills gillnet_dict_serialized_size()
 * bytes, for which `capacity` must have room; deserializing copies its input. */
GILLNET_API size_t gillnet_dict_serialized_size(const gillnet_dict *dict);
GILLNET_API gillnet_status gillnet_dict_serialize(const gillnet_dict *dict, void *bytes,
                                                  size_t capacity, gillnet_error *error);
GILLNET_API gillnet_status gillnet_dict_deserialize(const void *bytes, size_t size,
                                                    gillnet_dict **out, gillnet_error *error);

/* ---- Scanners ---- */

/* Working memory and threads for scans, acquired when first needed. One thread
 * uses it at a time: make one per thread. It survives fork(), on the CPU. */
typedef struct gillnet_scanner gillnet_scanner;

typedef enum gillnet_engine {
    /* Starts on the CPU, and adds the GPU when the work left repays starting it.
     * A GPU that fails hands its work back to the CPU. */
    GILLNET_ENGINE_AUTO = 0,
    GILLNET_ENGINE_CPU = 1,
    GILLNET_ENGINE_GPU = 2 /* never falls back: without a usable GPU, creation fails */
} gillnet_engine;

typedef struct gillnet_scanner_options {
    size_t struct_size;
    gillnet_engine engine;
    int device;     /* the GPU's ordinal */
    size_t threads; /* 0: every core that the process may use; 1: only the calling thread */
    /* A name from gillnet_instruction_set(). NULL: the environment variable
     * GILLNET_INSTRUCTION_SET if it is set, else the best one. */
    const char *instruction_set;
    size_t block_size; /* bytes that a thread takes at once; 0 chooses. Never changes a result. */
    /* 0, or in place of `device` a bit for each GPU's ordinal. The threads take turns among them.
     * Data in a GPU's memory must be on the first. */
    uint64_t devices;
} gillnet_scanner_options;

/* The instruction sets that this CPU can run, best first, then NULL:
 * some of "avx512", "avx2" and "neon", and always "portable". */
GILLNET_API const char *gillnet_instruction_set(size_t index);

/* Borrows `dict`. Safe while other threads scan with the same dictionary. */
GILLNET_API gillnet_status gillnet_scanner_create(const gillnet_dict *dict,
                                                  const gillnet_scanner_options *options,
                                                  gillnet_scanner **out, gillnet_error *error);
GILLNET_API void gillnet_scanner_free(gillnet_scanner *scanner);

/* Sums over all of a scanner's scans. Stages run at once on several threads, so
 * their seconds can exceed the time that passed. Tiny scans are not timed. */
typedef struct gillnet_stats {
    size_t struct_size;
    uint64_t cpu_bytes;
    uint64_t gpu_bytes;
    double read_seconds;
    double match_seconds;
    double deliver_seconds; /* selection and the caller's callbacks */
    double gpu_start_seconds;
    size_t threads;
    const char *instruction_set;
    /* NULL, or why GILLNET_ENGINE_AUTO gave up a GPU that it wanted. A machine with
     * no driver at all gives no warning. Lives as long as the scanner. */
    const char *warning;
} gillnet_stats;

/* Fills `stats`, whose struct_size the caller has set. */
GILLNET_API void gillnet_scanner_stats(const gillnet_scanner *scanner, gillnet_stats *stats);

/* ---- Queries and results ---- */

/* Which of the occurrences that meet the boundary are reported. */
typedef enum gillnet_selection {
    GILLNET_MATCH_ALL = 0,     /* every one, overlaps included */
    GILLNET_MATCH_LONGEST = 1, /* leftmost, then longest, then lowest id; no overlaps */
    GILLNET_MATCH_FIRST = 2,   /* leftmost, then lowest id; no overlaps */
    /* Of those that start in one line (of one row or record), the leftmost with the
     * lowest id. A line includes its terminator. The total counts matching lines. */
    GILLNET_MATCH_PER_LINE = 3,
    /* Leftmost, then longest, then lowest id: each that reaches past all those before it.
     * They cover every byte of every occurrence, so this is the one to redact by. One that
     * starts before the previous one's end continues the same run. */
    GILLNET_MATCH_COVER = 4
} gillnet_selection;

enum gillnet_query_flags {
    GILLNET_LINE_NUMBERS = 1 << 0,   /* fill `line`; not for rows */
    GILLNET_NUL_ENDS_LINES = 1 << 1, /* lines end in NUL, not LF */
    /* For the line boundaries and expressions, a CR is never an edge. Without this flag, a match
     * may end before the CR that is last in its line, or after it. With it, expressions also
     * take a BOM for text. */
    GILLNET_CR_IS_TEXT = 1 << 2,
    GILLNET_ASCII_WORDS = 1 << 3, /* no byte above 127 is a word character, as in the C locale */
    /* For GILLNET_MATCH_PER_LINE, any match may stand for its line. That is faster where
     * most lines have many. Which one it is may differ from run to run. An expression's
     * may be given as empty, at the start of the line. */
    GILLNET_ANY_IN_LINE = 1 << 4,
    /* Normalization leaves the line terminator alone, so that no match crosses one by its means. */
    GILLNET_KEEP_LINES = 1 << 5,
    /* For GILLNET_MATCH_PER_LINE, an expression's empty match counts too, as in grep. It is given
     * at the start of its line. Otherwise empty matches are never reported. */
    GILLNET_EMPTY_MATCHES = 1 << 6
};

/* Matches come by row, then start, then pattern: the same on every engine, block
 * size and thread count. */
typedef struct gillnet_match {
    uint64_t start;   /* in the input; for a batch of rows, in its row */
    uint64_t row;     /* the row or record, from 0; otherwise 0 */
    uint64_t line;    /* the line that holds `start`, from 1, if asked for; otherwise 0 */
    uint32_t length;  /* in the input's bytes */
    uint32_t pattern; /* the id */
} gillnet_match;

/* A stretch of the input and the matches that start in it, valid during the
 * callback. A scan's stretches follow one another and cover all of its input,
 * matching or not. One can be empty: a start's matches may span several calls,
 * and then their `start` equals `offset + size` in all but the last. */
typedef struct gillnet_results {
    const gillnet_match *matches;
    size_t count;
    /* The input from `offset` on: `size` bytes, and beyond them up to the end of
     * each match. NULL for data in GPU memory. */
    const unsigned char *bytes;
    uint64_t offset; /* for a batch of rows, in its `bytes` */
    size_t size;
    uint64_t line;        /* the line that holds `offset`, if asked for */
    const uint8_t *forms; /* the gillnet_forms of each match; NULL if the dictionary has none */
} gillnet_results;

/* What a scan should find out, besides the total. Any of the outputs combine; the
 * fewer, the faster. Callbacks run on the calling thread, must not use the same
 * scanner, and return false to end the scan with GILLNET_STOPPED. */
typedef struct gillnet_query {
    size_t struct_size;
    gillnet_selection selection;
    uint32_t flags; /* gillnet_query_flags */
    /* Nonzero: the input is records of this many bytes (the last may be short),
     * and no match crosses one. Not for rows. */
    uint64_t record_size;

    bool (*on_results)(void *context, const gillnet_results *results);
    bool (*on_progress)(void *context, uint64_t bytes_done); /* after each block */
    void *context;

    uint64_t *pattern_counts; /* one for each pattern; the scan adds to them */
    /* A byte for each row or record: the scan sets those that hold a match to 1 and
     * leaves the others. It fails if it finds a match at or past `row_capacity`. */
    uint8_t *row_hits;
    size_t row_capacity;

    /* Expressions need a whole line or record at once. A stream, descriptor or source fails with
     * GILLNET_LIMIT rather than hold a longer one. 0 is 256 MiB, and the most is 1 GiB. */
    uint64_t longest_unit;
} gillnet_query;

/* ---- Scans ----
 *
 * Each stores the number of selected matches in *total, unless that is NULL. When
 * a scan fails or is stopped, what it delivered is a correct beginning of the
 * answer, and the counts are incomplete. A read error comes after the results for
 * everything before it. Memory stays bounded however many matches there are. */

GILLNET_API gillnet_status gillnet_scan_buffer(gillnet_scanner *scanner, const void *bytes,
                                               size_t size, const gillnet_query *query,
                                               uint64_t *total, gillnet_error *error);

/* Row i is bytes[offsets[i]] up to bytes[offsets[i + 1]], as in Apache Arrow. */
typedef struct gillnet_rows {
    const void *bytes;
    const void *offsets; /* count + 1 unsigned integers that never decrease */
    size_t offset_size;  /* of one of them: 4 or 8 */
    size_t count;
} gillnet_rows;

/* No match crosses a row. */
GILLNET_API gillnet_status gillnet_scan_rows(gillnet_scanner *scanner, const gillnet_rows *rows,
                                             const gillnet_query *query, uint64_t *total,
                                             gillnet_error *error);

/* Scans from the descriptor's position, which is offset 0, to its end. A regular
 * file is read by all threads at once, and its position is left unchanged. When a
 * pipe or terminal has nothing ready, its complete lines are answered before the
 * scan waits, provided that no pattern contains the line terminator. */
GILLNET_API gillnet_status gillnet_scan_fd(gillnet_scanner *scanner, int fd,
                                           const gillnet_query *query, uint64_t *total,
                                           gillnet_error *error);

/* Input that the caller writes straight into the library's blocks. Set `read` or
 * `read_at`. Each returns the bytes that it wrote, at most `size` and 0 only at
 * the end, or -1 to fail the scan with GILLNET_IO_ERROR and errno's message. */
typedef struct gillnet_source {
    size_t struct_size;
    void *context;
    /* Called on the scanning thread, for the next bytes. */
    ptrdiff_t (*read)(void *context, void *buffer, size_t size);
    /* Optional with `read`: true if it would now have to wait, so that what has
     * arrived is answered first, as for a pipe. */
    bool (*would_block)(void *context);
    /* Called from several threads at once, for ranges that may overlap or lie past
     * the end. A stretch has been read in full before it is delivered, and no later call
     * begins more than 64 KiB before its end. */
    ptrdiff_t (*read_at)(void *context, void *buffer, size_t size, uint64_t offset);
    uint64_t expected_size; /* 0 if unknown; only guides the use of threads and the GPU */
} gillnet_source;

GILLNET_API gillnet_status gillnet_scan_source(gillnet_scanner *scanner,
                                               const gillnet_source *source,
                                               const gillnet_query *query, uint64_t *total,
                                               gillnet_error *error);

/* Scans bytes in the memory of the scanner's GPU, in its primary context (the one
 * that the CUDA runtime uses). The work is queued on `cuda_stream`, a CUstream or
 * cudaStream_t (NULL for the default one), and is complete on return. Any
 * alignment will do. Fails with GILLNET_ENGINE_CPU. */
GILLNET_API gillnet_status gillnet_scan_device(gillnet_scanner *scanner, const void *device_bytes,
                                               size_t size, void *cuda_stream,
                                               const gillnet_query *query, uint64_t *total,
                                               gillnet_error *error);

/* ---- Streams ---- */

/* One input that arrives in pieces. It holds only the last bytes, in three times
 * the longest match, so a program can keep one for each of many connections
 * and feed each through any scanner of the same dictionary. */
typedef struct gillnet_stream gillnet_stream;

/* Copies `query`; what that points to must outlive the stream. The pieces
 * together give exactly the results of one gillnet_scan_buffer(). */
GILLNET_API gillnet_status gillnet_stream_create(const gillnet_dict *dict,
                                                 const gillnet_query *query, gillnet_stream **out,
                                                 gillnet_error *error);

/* Matches near the end of a piece may be held until more arrives. After any
 * failure or stop, a stream can only be freed. */
GILLNET_API gillnet_status gillnet_stream_feed(gillnet_stream *stream, gillnet_scanner *scanner,
                                               const void *bytes, size_t size,
                                               gillnet_error *error);

/* The same for a piece in the memory of the scanner's GPU, as for gillnet_scan_device(). Pieces of
 * both kinds may follow each other. */
GILLNET_API gillnet_status gillnet_stream_feed_device(gillnet_stream *stream,
                                                      gillnet_scanner *scanner,
                                                      const void *device_bytes, size_t size,
                                                      void *cuda_stream, gillnet_error *error);

/* Delivers the held matches now, up to the first place where later bytes could
 * still complete a pattern or decide a boundary. With indicators that is the last
 * word, and with encoded forms the last line. The stream goes on. */
GILLNET_API gillnet_status gillnet_stream_flush(gillnet_stream *stream, gillnet_scanner *scanner,
                                                gillnet_error *error);

/* Ends the input, delivers the rest and gives the whole stream's total. The stream
 * is then ready for a new input. */
GILLNET_API gillnet_status gillnet_stream_finish(gillnet_stream *stream, gillnet_scanner *scanner,
                                                 uint64_t *total, gillnet_error *error);

GILLNET_API void gillnet_stream_free(gillnet_stream *stream);

#ifdef __cplusplus
}
#endif

#endif
