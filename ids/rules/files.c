/* Reads a file of rules as people save it. */
#include "common/messages.h"
#include "input/buffer.h"
#include "input/input.h"
#include "rules/ruleset.h"

#include <errno.h>

enum { READ_SIZE = 1024 * 1024 };

static bool read_text(const char *path, byte_buffer *text)
{
    input *in = allocate_zeroed(sizeof *in);
    const bool is_open = input_open(in, strcmp(path, "-") ? path : NULL, true);
    ptrdiff_t got = is_open ? 1 : -1;
    while (got > 0 && text->size <= MAX_RULE_FILE_SIZE) {
        if (!buffer_reserve(text, READ_SIZE))
            exit_out_of_memory();
        got = input_read(in, text->bytes + text->size, READ_SIZE);
        text->size += (size_t)MAX(got, 0);
    }
    if (got > 0)
        complain("%s: it is longer than the limit of %d bytes", path, MAX_RULE_FILE_SIZE);
    else if (got < 0)
        complain("%s: %s", path, is_open ? in->failure : strerror(errno));
    if (is_open)
        input_close(in);
    free(in);
    return got == 0;
}

bool ruleset_add_file(ruleset *set, const char *path)
{
    byte_buffer text = {0};
    bool ok = read_text(path, &text) && buffer_decode_utf16(&text, path);
    const span whole = {(const uint8_t *)text.bytes, text.size};
    if (ok && whole.size && memchr(whole.bytes, 0, MIN(whole.size, 512))) {
        complain(
            "%s: this is not text; if it is an archive of rules, unpack it and give the folder",
            path);
        ok = false;
    }
    if (ok && whole.size) {
        const bool ends_lines_in_cr = !memchr(whole.bytes, '\n', whole.size);
        for (size_t i = 0; ends_lines_in_cr && i < text.size; i++)
            text.bytes[i] = text.bytes[i] == '\r' ? '\n' : text.bytes[i];
        ruleset_add_text(set, path, whole);
    }
    free(text.bytes);
    return ok;
}
