/* Lists and tables of expressions: each entry must be traced to a line that holds it. The first
 * byte chooses the options. */
#include "io/feeds/feed.h"
#include "tests/engine/support.h"

static bool skip_line(void *context, const char *message)
{
    (void)context;
    require(strncmp(message, "input:", 6) == 0, "a message has no place");
    return true;
}

static void check_origin(const feed *how, size_t id, gillnet_bytes entry)
{
    const origin *where = &how->origins->items.items[id];
    require(where->length == entry.length &&
                memcmp(how->origins->texts.items + where->text, entry.bytes, entry.length) == 0,
            "an origin is another entry's");
    gillnet_error message;
    describe_refusal(how->origins, id, entry.length + 1, "no", &message);
    require(strncmp(message.message, "input:", 6) == 0, "a refusal has no place");
    if (how->options->columns.count || memchr(how->text.bytes, '\r', how->text.length))
        return;
    line_cursor lines = {how->text.bytes, (const char *)how->text.bytes + how->text.length, 0};
    gillnet_bytes line = {"", 0};
    while (lines.number < where->line)
        next_table_line(&lines, false, &line);
    require(memmem(line.bytes, line.length, entry.bytes, entry.length), "the line is another");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    const feed_options options = {
        .list = {.struct_size = sizeof options.list,
                 .flags = data[0] & (GILLNET_LIST_RAW | GILLNET_LIST_EXACT),
                 .comment = data[0] & 2 ? "#" : NULL,
                 .on_bad_line = data[0] & 32 ? skip_line : NULL},
        .columns = {(const char *[]){"a"}, data[0] >> 4 & 1}};
    feed how = {.options = &options,
                .labels = &(label_search){0},
                .origins = &(origins){.last_name = 0},
                .name = "input",
                .text = {data + 1, size - 1}};
    require(gillnet_list_create(&options.list, &how.list, NULL) == GILLNET_OK, "memory");
    gillnet_error error;
    const gillnet_status status = read_feed(&how, &error);
    require(status == GILLNET_OK ||
                (status == GILLNET_BAD_FORMAT && strncmp(error.message, "input:", 6) == 0),
            "a failure has no place");
    gillnet_list_contents contents = {.struct_size = sizeof contents};
    require(gillnet_list_view(how.list, &contents, NULL) == GILLNET_OK, "the view");
    origins_settle(how.origins, &contents);
    require(how.origins->items.count == contents.count, "an entry has no origin");
    for (size_t id = 0; id < contents.count; id++)
        check_origin(&how, id, contents.patterns[id]);
    origins_free(how.origins);
    gillnet_list_free(how.list);
    return 0;
}
