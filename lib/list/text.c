#include "list/text.h"

#include "base/status.h"
#include "list/memory.h"

#include <gillnet/gillnet.h>

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_TEXT_SIZE (GILLNET_MAX_TOTAL_LENGTH + 2 * GILLNET_MAX_PATTERN_COUNT)

/* clang-format off */
#define LITERAL(text) {(text), sizeof(text) - 1}
/* clang-format on */
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

typedef struct signature {
    gillnet_bytes start;
    const char *name;
} signature;

static const signature byte_order_marks[] = {{LITERAL("\xFF\xFE\0\0"), "UTF-32LE"},
                                             {LITERAL("\0\0\xFE\xFF"), "UTF-32BE"},
                                             {LITERAL("\xFF\xFE"), "UTF-16LE"},
                                             {LITERAL("\xFE\xFF"), "UTF-16BE"}};

static const signature containers[] = {{LITERAL("\x1F\x8B\x08"), "a gzip file"},
                                       {LITERAL("\x28\xB5\x2F\xFD"), "a zstd file"},
                                       {LITERAL("\3757zXZ\0"), "an xz file"},
                                       {LITERAL("PK\3\4"), "a zip file or spreadsheet"},
                                       {LITERAL("\x89GILL\r\n\x1A"), "a gillnet index"}};

/* No-break, zero-width and ideographic spaces come along when text is copied from a page. */
static const gillnet_bytes wide_spaces[] = {LITERAL("\xC2\xA0"), LITERAL("\xE2\x80\x8B"),
                                            LITERAL("\xE2\x80\xAF"), LITERAL("\xE3\x80\x80")};

static gillnet_status fail_with_errno(const char *path, gillnet_error *error)
{
    char buffer[128];
    return gn_fail(error, errno == ENOMEM ? GILLNET_OUT_OF_MEMORY : GILLNET_IO_ERROR, "%s: %s",
                   path, strerror_r(errno, buffer, sizeof buffer));
}

static gillnet_status read_to_end(int fd, const char *path, gn_list_text *text,
                                  gillnet_error *error)
{
    struct stat file;
    if (fstat(fd, &file) != 0)
        return fail_with_errno(path, error);
    size_t known_size = S_ISREG(file.st_mode) ? (size_t)file.st_size : 0;
    size_t capacity = 0;
    while (known_size <= MAX_TEXT_SIZE) {
        if (text->size == capacity) {
            capacity = (capacity ? 2 * capacity : known_size) + 4096;
            char *grown = gn_list_resize(text->bytes, capacity);
            if (!grown)
                return gn_fail_memory(error, path);
            text->bytes = grown;
        }
        const ssize_t got = read(fd, text->bytes + text->size, capacity - text->size);
        if (got == 0)
            return GILLNET_OK;
        if (got < 0 && errno != EINTR)
            return fail_with_errno(path, error);
        text->size += got > 0 ? (size_t)got : 0;
        known_size = text->size;
    }
    return gn_fail(error, GILLNET_LIMIT, "%s: past the limit of %zu bytes for a list", path,
                   MAX_TEXT_SIZE);
}

gillnet_status gn_list_text_read(const char *path, gn_list_text *text, gillnet_error *error)
{
    *text = (gn_list_text){0};
    int fd = -1;
    do
        fd = open(path, O_RDONLY | O_CLOEXEC);
    while (fd < 0 && errno == EINTR);
    if (fd < 0)
        return fail_with_errno(path, error);
    const gillnet_status status = read_to_end(fd, path, text, error);
    close(fd);
    return status;
}

static const signature *find_signature(const gn_list_text *text, const signature *known,
                                       size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (text->size >= known[i].start.length &&
            memcmp(text->bytes, known[i].start.bytes, known[i].start.length) == 0)
            return &known[i];
    return NULL;
}

static gillnet_status convert(const char *name, const char *encoding, gn_list_text *text,
                              gillnet_error *error)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return gn_fail(error, errno == ENOMEM ? GILLNET_OUT_OF_MEMORY : GILLNET_BAD_FORMAT,
                       "%s: this system's iconv cannot decode %s", name, encoding);
    size_t room = text->size / 2 * 3 + 1;
    char *utf8 = malloc(room);
    char *in = text->bytes;
    char *out = utf8;
    const bool converted = utf8 && iconv(converter, &in, &text->size, &out, &room) != (size_t)-1;
    iconv_close(converter);
    if (!utf8)
        return gn_fail_memory(error, name);
    free(text->bytes);
    *text = (gn_list_text){utf8, (size_t)(out - utf8)};
    if (converted)
        return GILLNET_OK;
    return gn_fail(error, GILLNET_BAD_FORMAT, "%s:%zu: not valid %s, which the file's BOM promises",
                   name, gn_list_count_byte(utf8, text->size, '\n') + 1, encoding);
}

/* Read as bytes, such a list would never match anything. */
static bool is_unmarked_utf16(const gn_list_text *text)
{
    if (text->size < 8 || text->size % 2)
        return false;
    const size_t nul_side = text->bytes[0] != '\0';
    for (size_t i = 0; i < 8; i++)
        if ((text->bytes[i] == '\0') != (i % 2 == nul_side))
            return false;
    return true;
}

gillnet_status gn_list_text_decode(const char *name, gn_list_text *text, gillnet_error *error)
{
    const signature *found = find_signature(text, byte_order_marks, COUNT_OF(byte_order_marks));
    if (found)
        return convert(name, found->name, text, error);
    found = find_signature(text, containers, COUNT_OF(containers));
    if (found)
        return gn_fail(error, GILLNET_BAD_FORMAT, "%s: this is %s; a list is plain text", name,
                       found->name);
    if (is_unmarked_utf16(text))
        return gn_fail(error, GILLNET_BAD_FORMAT,
                       "%s:1: looks like UTF-16 without a BOM; save it as UTF-8, or read it raw",
                       name);
    return GILLNET_OK;
}

/* The length of the well-formed character of two bytes or more that starts `bytes`, or 0. */
static size_t wide_character_length(const unsigned char *bytes, size_t size)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const size_t length = (size_t)__builtin_clz(~((uint32_t)bytes[0] << 24));
    if (length < 2 || length > 4 || length > size)
        return 0;
    uint32_t value = bytes[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if (bytes[i] >> 6 != 2)
            return 0;
        value = value << 6 | (bytes[i] & 0x3FU);
    }
    return value >= least[length] && value <= 0x10FFFF && value >> 11 != 0x1B ? length : 0;
}

size_t gn_list_first_odd_byte(const char *bytes, size_t size)
{
    const uint64_t ones = 0x0101010101010101;
    size_t at = 0;
    while (at < size) {
        uint64_t word = 0;
        if (size - at >= sizeof word)
            memcpy(&word, bytes + at, sizeof word);
        size_t length = 1;
        if (!((word | (word - ones)) & ones << 7))
            length = sizeof word; /* eight bytes from 1 to 127 */
        else if ((signed char)bytes[at] <= 0)
            length = wide_character_length((const unsigned char *)bytes + at, size - at);
        if (!length)
            break;
        at += length;
    }
    return at;
}

static size_t space_at_edge(const char *bytes, size_t size, bool at_end)
{
    const unsigned char edge = (unsigned char)bytes[at_end ? size - 1 : 0];
    if (edge < 0x80)
        return edge == ' ' || (edge >= '\t' && edge <= '\r');
    for (size_t i = 0; i < COUNT_OF(wide_spaces); i++) {
        const size_t length = wide_spaces[i].length;
        if (length <= size &&
            memcmp(bytes + (at_end ? size - length : 0), wide_spaces[i].bytes, length) == 0)
            return length;
    }
    return 0;
}

size_t gn_list_leading_space(const char *bytes, size_t size)
{
    return size ? space_at_edge(bytes, size, false) : 0;
}

size_t gn_list_trailing_space(const char *bytes, size_t size)
{
    return size ? space_at_edge(bytes, size, true) : 0;
}

size_t gn_list_count_byte(const char *bytes, size_t size, char byte)
{
    /* A byte-wide sum over a fixed run compiles to a few vector instructions. */
    enum { RUN = 128 };
    size_t count = 0;
    size_t at = 0;
    for (; size - at >= RUN; at += RUN) {
        unsigned char in_run = 0;
        for (size_t i = 0; i < RUN; i++)
            in_run += bytes[at + i] == byte;
        count += in_run;
    }
    for (; at < size; at++)
        count += bytes[at] == byte;
    return count;
}
