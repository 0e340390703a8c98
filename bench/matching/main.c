/* Measures one workload. `make bench` runs this for each. */
#include "contest.h"
#include "gpu.h"
#include "hyperscan.h"

#include "lib/base/threads.h"

#include <gillnet/list.h>

#include <getopt.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static const char usage[] =
    "usage: bench_matching [OPTION]... LIST HAYSTACK\n"
    "Counts all occurrences, in interleaved runs, and prints a row for each measure: the median\n"
    "time and rate, the best rate, and the best rate by CPU time. A row whose count differs from\n"
    "the others' is refused, and the status is then 1.\n"
    "\n"
    "  -i, -w, --escapes   as in gillnet scan\n"
    "  --raw-patterns      split the list at LF and change nothing\n"
    "  --indicators        as --boundary indicator\n"
    "  --also              as --also utf16,base64\n"
    "  --regex, --glob     as --syntax, with --encoding bytes and --match line\n"
    "  --lines             as --match line\n"
    "  -m, --measure LIST  some of these, with commas; by default all but the last two:\n"
    "      compile         compiling the list, on all threads\n"
    "      core            one core, with each instruction set; or name one, such as avx2\n"
    "      hyperscan       one core\n"
    "      multiline       with that, for expressions: one call for the haystack, not one a line\n"
    "      threads         all threads, with a copy of the haystack for each; and those apart\n"
    "      device          GPU, data in its memory\n"
    "      file            GPU, a file in the page cache, beside the pinned copy rate\n"
    "      rows            GPU and CPU, rows of 64 and of 1,500 bytes in a quarter of --size\n"
    "      auto            each engine from a cold start, on files from --size down to 1 KiB\n"
    "      ceiling         reading host memory, and copying within the GPU's\n"
    "  -s, --size MIB      what the haystack is repeated to for the GPU (4096)\n"
    "  -r, --runs N        timed runs, after one to warm up (5)\n"
    "  -b, --budget S      seconds after which a measure takes no more runs (5)\n"
    "  -t, --threads N     (every core)\n"
    "  -c, --cache DIR     keep Hyperscan's compiled databases here\n"
    "  -n, --name NAME     for the first column\n";

typedef struct settings {
    const char *measures;
    const char *cache;
    size_t gpu_bytes;
    size_t threads;
    uint64_t list_flags;
} settings;

static bool wants(const settings *s, const char *measure)
{
    return strstr(s->measures, measure) != NULL;
}

static size_t number(const char *text, size_t most)
{
    char *end;
    const unsigned long long value = strtoull(text, &end, 10);
    if (*end || value == 0 || value > most)
        errx(2, "'%s' is not a number from 1 to %zu", text, most);
    return value;
}

static void read_options(int argc, char **argv, settings *s, workload *w, contest *c)
{
    static const struct option options[] = {
        {"measure", required_argument, NULL, 'm'}, {"size", required_argument, NULL, 's'},
        {"runs", required_argument, NULL, 'r'},    {"budget", required_argument, NULL, 'b'},
        {"threads", required_argument, NULL, 't'}, {"cache", required_argument, NULL, 'c'},
        {"name", required_argument, NULL, 'n'},    {"escapes", no_argument, NULL, 'e'},
        {"indicators", no_argument, NULL, 'I'},    {"also", no_argument, NULL, 'A'},
        {"raw-patterns", no_argument, NULL, 'R'},  {"regex", no_argument, NULL, 'E'},
        {"glob", no_argument, NULL, 'G'},          {"lines", no_argument, NULL, 'L'},
        {"help", no_argument, NULL, 'h'},          {0}};
    for (int option;
         (option = getopt_long(argc, argv, "iwm:s:r:b:t:c:n:h", options, NULL)) != -1;) {
        if (option == 'i')
            w->options.letter_case = GILLNET_CASE_FOLD;
        else if (option == 'w')
            w->options.boundary = GILLNET_BOUNDARY_UNICODE_WORD;
        else if (option == 'I')
            w->options.boundary = GILLNET_BOUNDARY_INDICATOR;
        else if (option == 'A')
            w->options.forms = GILLNET_FORM_UTF16 | GILLNET_FORM_BASE64;
        else if (option == 'e')
            s->list_flags = GILLNET_LIST_ESCAPES;
        else if (option == 'R')
            s->list_flags = GILLNET_LIST_RAW;
        else if (option == 'E' || option == 'G')
            w->options.kind = option == 'E' ? GILLNET_PATTERN_REGEX : GILLNET_PATTERN_GLOB;
        else if (option == 'L')
            w->query.selection = GILLNET_MATCH_PER_LINE;
        else if (option == 'm')
            s->measures = optarg;
        else if (option == 's')
            s->gpu_bytes = number(optarg, 1 << 20) << 20;
        else if (option == 'r')
            c->runs = number(optarg, MAX_RUNS - 1);
        else if (option == 'b')
            c->budget = (double)number(optarg, 100000);
        else if (option == 't')
            s->threads = number(optarg, GN_MAX_THREADS);
        else if (option == 'c')
            s->cache = optarg;
        else if (option == 'n')
            w->name = optarg;
        else
            exit(fputs(usage, option == 'h' ? stdout : stderr) < 0 || option != 'h' ? 2 : 0);
    }
    if (argc - optind != 2)
        errx(2, "give a list and a haystack; see --help");
}

static void read_haystack(workload *w, const char *path)
{
    struct stat status;
    FILE *file = fopen(path, "rb");
    if (!file || fstat(fileno(file), &status) != 0)
        err(2, "%s", path);
    w->size = (size_t)status.st_size;
    w->haystack = allocate(w->size);
    if (fread(w->haystack, w->size, 1, file) != 1)
        errx(2, "%s is empty or unreadable", path);
    fclose(file);
}

static gillnet_list *read_list(workload *w, const char *path, uint64_t flags)
{
    const gillnet_list_options options = {.struct_size = sizeof options, .flags = flags};
    gillnet_list_contents contents = {.struct_size = sizeof contents};
    gillnet_list *list;
    MUST(gillnet_list_create(&options, &list, &error));
    MUST(gillnet_list_add_file(list, path, &error));
    MUST(gillnet_list_view(list, &contents, &error));
    w->patterns = contents.patterns;
    w->count = contents.count;
    return list;
}

/* The counts that every measure must reproduce. */
static void find_answers(workload *w)
{
    gillnet_dict_info info = {.struct_size = sizeof info};
    gillnet_dict_describe(w->dict, &info);
    contender c = {.workload = w, .scanner = open_scanner(w, GILLNET_ENGINE_CPU, 0, NULL)};
    c.input = w->haystack;
    c.bytes = w->size;
    w->matches = count_buffer(&c);
    if (w->query.selection == GILLNET_MATCH_PER_LINE) {
        if (w->haystack[w->size - 1] != '\n')
            errx(2, "to count lines, the haystack must end with one");
        gillnet_scanner_free(c.scanner);
        return;
    }

    const size_t reach = info.longest_match + info.context,
                 side = reach < w->size ? reach : w->size;
    unsigned char *seam = allocate(2 * side);
    memcpy(seam, w->haystack + w->size - side, side);
    memcpy(seam + side, w->haystack, side);
    c.input = seam;
    c.bytes = 2 * side;
    w->seam_matches = (int64_t)count_buffer(&c);
    c.bytes = side;
    w->seam_matches -= (int64_t)count_buffer(&c);
    c.input = seam + side;
    w->seam_matches -= (int64_t)count_buffer(&c);
    free(seam);
    gillnet_scanner_free(c.scanner);
}

static uint64_t compile(contender *self)
{
    const workload *w = self->workload;
    gillnet_dict *dict;
    MUST(gillnet_dict_compile(w->patterns, w->count, &w->options, &dict, &error));
    gillnet_dict_free(dict);
    return 0;
}

static uint64_t find_absent_byte(contender *self)
{
    return memchr(self->input, 0, self->bytes) != NULL;
}

static void measure_memory(contest *c, const workload *w)
{
    void *bytes = memset(allocate(w->size), 'a', w->size);
    enter(c, "memory-read",
          (contender){.run = find_absent_byte, .workload = w, .input = bytes, .bytes = w->size});
    hold_contest(c);
    free(bytes);
}

typedef struct crowd {
    const contender *all;
    double seconds[GN_MAX_THREADS];
    _Atomic uint64_t matches;
} crowd;

static void count_own_copy(void *context, size_t index)
{
    crowd *scans = context;
    const workload *w = scans->all->workload;
    contender one = {.workload = w,
                     .scanner = open_scanner(w, GILLNET_ENGINE_CPU, 1, NULL),
                     .input = (const unsigned char *)scans->all->input + index * w->size,
                     .bytes = w->size};
    const double start = wall_seconds();
    scans->matches += count_buffer(&one);
    scans->seconds[index] = wall_seconds() - start;
    gillnet_scanner_free(one.scanner);
}

/* What the cores give together when no thread waits for another: the ceiling for one scanner. */
static uint64_t count_apart(contender *self)
{
    const size_t threads = self->bytes / self->workload->size;
    crowd scans = {.all = self};
    gn_parallel(threads, threads, count_own_copy, &scans);
    self->own_seconds = 0;
    for (size_t i = 0; i < threads; i++)
        self->own_seconds += scans.seconds[i] / (double)threads;
    return scans.matches;
}

static void measure_cpu(contest *c, const workload *w, const settings *s)
{
    contender scan = {.run = count_buffer,
                      .workload = w,
                      .input = w->haystack,
                      .bytes = w->size,
                      .expected = w->matches};
    const char *name;
    for (size_t i = 0; (name = gillnet_instruction_set(i)); i++)
        if (wants(s, "core") || wants(s, name))
            enter(c, name, scan)->scanner = open_scanner(w, GILLNET_ENGINE_CPU, 1, name);
    if (wants(s, "hyperscan"))
        enter_hyperscan(c, w, s->cache, wants(s, "multiline"));

    unsigned char *copies = wants(s, "threads") ? repeat_haystack(w, s->threads) : NULL;
    if (copies) {
        char label[32];
        snprintf(label, sizeof label, "threads-%zu", s->threads);
        scan.input = copies;
        scan.bytes = s->threads * w->size;
        scan.expected = matches_in_copies(w, s->threads);
        enter(c, label, scan)->scanner = open_scanner(w, GILLNET_ENGINE_CPU, s->threads, NULL);
        scan.run = count_apart;
        scan.expected = s->threads * w->matches;
        enter(c, "apart", scan);
    }
    hold_contest(c);
    free(copies);
}

static void measure_gpu(contest *c, const workload *w, const settings *s)
{
    if (!(wants(s, "auto") || wants(s, "device") || wants(s, "file") || wants(s, "rows") ||
          wants(s, "ceiling")) ||
        !gpu_is_usable(w))
        return;
    if (wants(s, "auto"))
        measure_engine_choice(c, w, s->gpu_bytes);
    if (wants(s, "ceiling"))
        measure_device_copy(c, w, s->gpu_bytes);
    if (wants(s, "device"))
        measure_device(c, w, s->gpu_bytes);
    if (wants(s, "file"))
        measure_file(c, w, s->gpu_bytes, s->threads);
    if (wants(s, "rows"))
        measure_rows(c, w, s->gpu_bytes / 4, s->threads);
}

int main(int argc, char **argv)
{
    static contest c = {.runs = 5, .budget = 5};
    settings s = {.measures = "compile,core,hyperscan,multiline,threads,device,file,rows",
                  .gpu_bytes = (size_t)4 << 30,
                  .threads = gn_thread_count(0)};
    workload w = {.options = {.struct_size = sizeof w.options},
                  .query = {.struct_size = sizeof w.query}};
    setlocale(LC_CTYPE, "C.UTF-8");
    read_options(argc, argv, &s, &w, &c);
    w.name = w.name ? w.name : basename(argv[optind]);
    w.options.threads = s.threads;
    if (has_expressions(&w)) {
        s.list_flags = GILLNET_LIST_RAW;
        w.options.characters = GILLNET_CHARACTERS_BYTES;
        w.query.selection = GILLNET_MATCH_PER_LINE;
        w.query.flags = GILLNET_CR_IS_TEXT | GILLNET_EMPTY_MATCHES;
    } else {
        w.options.kind = s.list_flags ? GILLNET_PATTERN_BYTES : GILLNET_PATTERN_TEXT;
    }
    gillnet_list *list = read_list(&w, argv[optind], s.list_flags);
    read_haystack(&w, argv[optind + 1]);
    MUST(gillnet_dict_compile(w.patterns, w.count, &w.options, &w.dict, &error));
    find_answers(&w);

    print_heading();
    if (wants(&s, "compile")) {
        gillnet_dict_info info = {.struct_size = sizeof info};
        gillnet_dict_describe(w.dict, &info);
        enter(&c, "compile",
              (contender){.run = compile, .workload = &w, .bytes = info.pattern_bytes});
        hold_contest(&c);
    }
    if (wants(&s, "ceiling"))
        measure_memory(&c, &w);
    measure_cpu(&c, &w, &s);
    measure_gpu(&c, &w, &s);

    gillnet_dict_free(w.dict);
    gillnet_list_free(list);
    free(w.haystack);
    return c.refused;
}
