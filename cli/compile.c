/* gillnet compile: saves lists as an index. */
#include "app/messages.h"
#include "app/output_file.h"
#include "app/patterns/census.h"
#include "cli/commands.h"
#include "lib/base/threads.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const command_help help = {
    .usage = "gillnet compile {-e PATTERN | -f LIST}... [OPTION]... -o FILE",
    .summary = "Save patterns as an index, which scan and grep open at once with --index.\n"
               "The index keeps the syntax, -i, the boundary, labels, feeds, --allow, --also and\n"
               "--normalize, and suits every --engine.",
    .examples = "gillnet compile -f indicators.txt --boundary indicator -o indicators.gillnet\n"
                "gillnet scan --index indicators.gillnet proxy.log"};

static bool write_to_stdout(const gillnet_dict *dict)
{
    const size_t size = gillnet_dict_serialized_size(dict);
    void *bytes = malloc(size);
    if (!bytes)
        return out_of_memory();
    gillnet_error error;
    output_file file;
    bool written = false;
    if (gillnet_dict_serialize(dict, bytes, size, &error) != GILLNET_OK) {
        complain("%s", error.message);
    } else if (output_file_open(&file, "-")) {
        fwrite(bytes, 1, size, file.stream);
        written = output_file_commit(&file);
    }
    free(bytes);
    return written;
}

static bool save(const gillnet_dict *dict, const char *path)
{
    if (strcmp(path, "-") == 0)
        return write_to_stdout(dict);
    gillnet_error error;
    if (gillnet_dict_save(dict, path, &error) == GILLNET_OK)
        return true;
    complain("%s", error.message);
    return false;
}

static int compile(const pattern_options *options, const compute_options *compute, const char *path)
{
    pattern_set patterns;
    bool saved = patterns_load(options, compute->threads, &patterns);
    const double started = gn_seconds();
    saved = saved && save(patterns.dict, path);
    if (saved && compute->stats) {
        fprintf(stderr,
                "patterns  %zu (%zu bytes, and %zu of tables)\n"
                "lists     %.3f s\ncompile   %.3f s\nsave      %.3f s\n",
                patterns.reported_count, patterns.info.pattern_bytes, patterns.info.table_bytes,
                patterns.read_seconds, patterns.compile_seconds, gn_seconds() - started);
        saved = print_stats_census(&patterns);
    }
    gillnet_dict_free(patterns.dict);
    return saved ? 0 : EXIT_TROUBLE;
}

static int parse_and_compile(int argc, char **argv, pattern_options *patterns)
{
    compute_options compute = {0};
    const char *path = NULL;
    option_table table;
    options_start(&table, &help);
    ADD_OPTIONS(&table,
                {"-o, --output FILE", "the index; it appears whole or not at all", TEXT(path)},
                HEADING("Patterns"));
    add_pattern_options(&table, patterns);
    add_syntax_option(&table, patterns);
    add_bytes_option(&table, patterns);
    add_case_and_word_options(&table, patterns);
    add_list_options(&table, patterns);
    add_normalize_option(&table, patterns);
    add_compute_options(&table, &compute);
    if (!options_parse(&table, argc, argv))
        return EXIT_TROUBLE;
    if (table.operand_count)
        return usage_error("unexpected argument '%s'; name a list with -f", table.operands[0]);
    if (!patterns_given(patterns) || !path)
        return usage_error("give the patterns with -e or -f, and the index to write with -o");
    if (strcmp(path, "-") != 0 && patterns_come_from_file(patterns, path))
        return usage_error("%s is a list being read; give the index a name of its own", path);
    return compile(patterns, &compute, path);
}

int command_compile(int argc, char **argv)
{
    pattern_options patterns = {0};
    const int status = parse_and_compile(argc, argv, &patterns);
    pattern_options_free(&patterns);
    return status;
}
