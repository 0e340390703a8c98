/* A file or a pipe as people keep it, or a member of one, and the text that it holds.
 *
 *     input_open(&in, path);         what is it?
 *     input_unpack(&in, &options);   decompress it; then decode it, or open it as an archive
 *     input_scan(&in, ...);          or input_read(); for an archive, input_next_member(), and the
 *     input_close(&in);              same steps for each member
 *
 * Offsets count in the text. Nothing here prints: trouble is left in `failure`. */
#ifndef GILLNET_IO_INPUT_H
#define GILLNET_IO_INPUT_H

#include "io/stream/file.h"
#include "lib/base/formats.h"

#include <gillnet/gillnet.h>

enum {
    INPUT_HEAD_SIZE = 96 << 10,
    MOST_LEVELS = 8,        /* of archives in archives, and of compression in a row */
    MEMBER_NAME_SIZE = 4096 /* a longer name loses its start, for "..." */
};

#define NOWHERE UINT64_MAX

typedef struct input_options {
    bool unpacks;
    bool obeys_bom;
    bool has_no_lines;    /* records or packets: a pipe's first bytes need no line's end */
    const char *encoding; /* NULL, or iconv's name for text that has no BOM */
    const char *advice; /* NULL, or what follows the message about a byte that cannot be decoded */
    size_t threads;     /* at least 1 */
    struct gpu_pool *gpus;       /* NULL, or where a large file may be unpacked */
    struct small_files *batches; /* NULL, or what may have unpacked a small one, as that input: */
    uint64_t number;
} input_options;

typedef enum input_kind {
    INPUT_TEXT, /* or any other bytes that can be searched */
    INPUT_ARCHIVE,
    INPUT_UNSEARCHABLE /* `failure` says why */
} input_kind;

typedef enum utf8_rule { UTF8_UNCHECKED, UTF8_CHECKED, UTF8_REQUIRED } utf8_rule;

/* What a scan's on_results reads of the text, which may be on a GPU. */
typedef enum text_need {
    NEEDS_ALL_TEXT,
    NEEDS_MATCHING_LINES, /* and each stretch's first and last: see device_text_fetch_lines() */
    NEEDS_NO_TEXT         /* `bytes` may be NULL */
} text_need;

typedef struct input {
    file_stream *file;    /* a member's is that of its outermost archive */
    io_stream *bytes;     /* the last stage so far */
    char *member;         /* NULL, or its name, as OUTER:INNER */
    const char *own_name; /* INNER, within `member`; NULL if the archive's name for it is damaged */
    int level;            /* how many archives it is in */
    uint64_t size;        /* before unpacking, or 0 if that is not known */

    input_kind kind;
    const gn_format *format;                   /* of `bytes` */
    const char *compressions[MOST_LEVELS + 1]; /* that were undone, outermost first, then NULL */
    const char *encoding;                      /* NULL, or the one that was decoded */
    bool had_bom;                              /* which decoding dropped */
    size_t threads;
    struct gpu_pool *gpus;
    struct archive_file *archive;
    struct read_ahead *ahead; /* NULL, or it alone reads `bytes` */
    char failure[256];        /* empty, or why the input stops short */

    /* The first bytes, until it is read: INPUT_HEAD_SIZE, or all, or what a pipe had ready. */
    const unsigned char *head;
    size_t head_size;
    uint64_t position; /* of the next input_read() */

    bool watches_for_nuls, nuls_end_lines;
    utf8_rule utf8;
    text_need text_needed;
    /* Of the bytes read so far, if those above ask for them; else NOWHERE. */
    _Atomic uint64_t first_nul, first_not_utf8;
    uint64_t utf8_up_to; /* as far as input_read() has checked */
} input;

/* Opens `path`, or stdin for NULL, and reads the head. Returns false, with errno, if it cannot be
 * opened; there is then nothing to close. */
bool input_open(input *in, const char *path);

/* Opens the next member of an unpacked archive, without reading it. Each may go to another thread;
 * see io/archive.h. At the end it returns false, and the archive may have a `failure`. */
bool input_next_member(input *outer, input *member);

/* Reads a member's head, or all of one that is small, so that the next can be opened. */
void input_start_member(input *member);

void input_unpack(input *in, const input_options *options);

/* For text that a GPU stage has been giving. False if memory ran out. */
bool input_begin_again_on_cpu(input *in);

/* Whether the text is a file's own bytes, and those end in a zip, as a self-extracting one's do.
 * Ask before reading. Once the text has been searched, the next call makes the input an archive. */
bool input_ends_in_zip(const input *in);
void input_open_zip_at_end(input *in);

/* For an archive: whether its members are read at the same time. */
bool input_has_index(const input *in);

/* Whether the head starts with the BOM of UTF-16 or UTF-32. */
static inline bool input_has_wide_bom(const input *in)
{
    return in->format->kind == GN_HAS_BOM && strcmp(in->format->name, "UTF-8") != 0;
}

/* An archive is closed after its members. */
void input_close(input *in);

/* For many small files, where allocating each one's head would be a twentieth of the time. `spare`
 * starts empty, and passes the memory on from one to the next. */
bool input_open_with(input *in, const char *path, gn_byte_vector *spare);
void input_close_keeping(input *in, gn_byte_vector *spare);

/* Whether `name` can be input_options.encoding. */
bool is_known_encoding(const char *name);

/* ---- Reading the text ---- */

/* From now on `first_nul` is kept. With `end_lines`, every NUL reads as LF, which is how grep sees
 * a binary file. */
void input_watch_for_nuls(input *in, bool end_lines);

/* Before any reading. With UTF8_REQUIRED, reading fails at the first byte that is not UTF-8. */
static inline void input_check_utf8(input *in, utf8_rule wanted)
{
    in->utf8 = wanted;
}

/* Writes the failure for in->first_not_utf8. */
void input_note_bad_utf8(input *in);

/* True if the text is the file's own bytes, and any part can be read at any time. */
bool input_is_random_access(const input *in);

/* Both set `failure`. */
bool input_has_shrunk(input *in);
void input_note_truncation(input *in);

/* Either scan it, once, or read it. A read gives 0 at the end, and -1 after a failure. */
gillnet_status input_scan(input *in, gillnet_scanner *scanner, const gillnet_query *query,
                          uint64_t *total, gillnet_error *error);
ptrdiff_t input_read(input *in, void *buffer, size_t size);
bool input_would_block(input *in);

/* From now on another thread unpacks ahead of input_read(), unless the input is a pipe. */
void input_read_ahead(input *in);

/* For random access, on any thread. A failure sets errno and leaves `failure`, which
 * input_note_read_error() then writes. Call input_has_shrunk() after the last read. */
ptrdiff_t input_read_at(input *in, void *buffer, size_t size, uint64_t offset);
void input_note_read_error(input *in, int error);

/* For random access: input_read() goes on from `offset`. */
void input_seek(input *in, uint64_t offset);

/* Leaves a seekable stdin at `offset`, or at its end for NOWHERE, for whoever reads it next. */
void input_leave_at(input *in, uint64_t offset);

#endif
