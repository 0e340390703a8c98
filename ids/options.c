#include "ids/options.h"

#include "app/messages.h"
#include "ids/rules/ruleset.h"
#include "lib/base/threads.h"

#include <dirent.h>
#include <net/if.h>
#include <unistd.h>

static const command_help help = {
    .usage = "gillnet ids {-r CAPTURE... | -i INTERFACE} {-S RULES | -f LIST}... [OPTION]...\n"
             "gillnet ids --check -S RULES...",
    .summary =
        "Inspect packets with Suricata or Snort rules, or a list of words. Alerts go to stdout.",
    .notes =
        "Exit status is 0 after a complete run, with alerts or without, and 2 on trouble. That\n"
        "includes a rule that cannot run, and a limit that may have cost a capture an alert.\n"
        "SIGUSR2 reloads the rules and lists, and keeps every flow.",
    .examples =
        "gillnet ids -r capture.pcap -S emerging-all.rules --skip-unsupported > eve.json\n"
        "gillnet ids -r day/*.pcap.gz -S rules/ --var HOME_NET=203.0.113.0/24 --format fast\n"
        "gillnet ids -i eth0 --filter 'not port 22' -f badwords.txt --ignore-case"};

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static int is_rule_file(const struct dirent *entry)
{
    return is_visible(entry) && entry->d_type != DT_DIR && is_name_of_rules(entry->d_name);
}

/* A folder stands for its files, in the order of their names. */
static void add_files(ids_options *self, text_list *list, const char *path,
                      int (*accepts)(const struct dirent *))
{
    struct dirent **entries;
    const int count = strcmp(path, "-") ? scandir(path, &entries, accepts, versionsort) : -1;
    if (count < 0) {
        PUSH(*list, path);
        return;
    }
    for (int i = 0; i < count; i++) {
        char *joined = arena_allocate(&self->paths, strlen(path) + strlen(entries[i]->d_name) + 2);
        sprintf(joined, "%s%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/",
                entries[i]->d_name);
        if (entries[i]->d_type == DT_LNK) /* a link to a folder could lead in a circle */
            PUSH(*list, joined);
        else
            add_files(self, list, joined, accepts);
        free(entries[i]);
    }
    free(entries);
}

static bool add_path(ids_options *self, text_list *list, const char *path,
                     int (*accepts)(const struct dirent *))
{
    const size_t before = list->count;
    add_files(self, list, path, accepts);
    if (list->count == before)
        complain("%s: this folder has no %s", path, accepts == is_visible ? "files" : "*.rules");
    return list->count > before;
}

static bool refuse(const char *problem)
{
    usage_error("%s", problem);
    return false;
}

static bool take_capture(const option_use *use)
{
    ids_options *self = use->place;
    return add_path(self, &self->captures, use->value, is_visible);
}

static bool take_path(const option_use *use)
{
    PUSH(*(text_list *)use->place, use->value);
    return true;
}

bool ids_options_find_rules(ids_options *self)
{
    bool ok = true;
    self->rule_files.count = 0;
    for (size_t i = 0; ok && i < self->rule_paths.count; i++)
        ok = add_path(self, &self->rule_files, self->rule_paths.items[i], is_rule_file);
    return ok;
}

#define NOT_GREPS_I "-i names an interface; --ignore-case matches upper and lower case alike"

/* grep's -i has no value, so what follows it is another option, or the rest of -iw or -ie. */
static bool take_interface(const option_use *use)
{
    if (*use->value == '-' ||
        (!use->value[strspn(use->value, "wxef")] && !if_nametoindex(use->value)))
        return refuse(NOT_GREPS_I);
    return *(const char **)use->place
               ? refuse("-i can be given only once; -i any listens on every interface")
               : option_store_text(use);
}

static bool refuse_boundary_of_grep(const option_use *use)
{
    return refuse(use->row->constant ? "there is no -x; --boundary line finds whole lines"
                                     : "there is no -w; --boundary word finds whole words, and -o "
                                       "names a file for the alerts");
}

static bool take_filter(const option_use *use)
{
    return *(const char **)use->place
               ? refuse("--filter can be given only once; join the expressions with 'and' or 'or'")
               : option_store_text(use);
}

static bool take_variable(const option_use *use)
{
    PUSH(*(text_list *)use->place, use->value);
    return (strchr(use->value, '=') && *use->value != '=') || refuse("--var takes NAME=VALUE");
}

static bool take_events_option(const option_use *use)
{
    uint16_t *kinds = use->place;
    span rest = span_of(use->value);
    do {
        const span name = span_trim(span_split(&rest, ','));
        unsigned named = span_is_like(name, "all") ? (1U << EVENT_KIND_COUNT) - 1 : 0;
        for (event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++)
            named |= (unsigned)span_is_like(name, event_names[kind]) << kind;
        if (!named) {
            usage_error("--events takes all, or some of alert,dns,http,tls,quic,ssh,smb,krb5,"
                        "fileinfo,flow,stats; not '%.*s'",
                        (int)name.size, name.bytes);
            return false;
        }
        *kinds |= named;
    } while (rest.size);
    return true;
}

static void add_options(option_table *rows, ids_options *self)
{
    pipeline_settings *settings = &self->pipeline;
    ADD_OPTIONS(
        rows, HEADING("Traffic"),
        {"-r, --read CAPTURE", "pcap or pcapng, packed or not; a folder or archive; - for stdin",
         CALLS(take_capture, *self), .takes_more = true},
        {"-i, --interface NAME", "capture live, until interrupted",
         CALLS(take_interface, self->interface)},
        {"--filter EXPRESSION", "only the packets that pass this BPF filter",
         CALLS(take_filter, self->filter)},
        {"--midstream", "also follow TCP connections whose handshake was not captured",
         FLAG(settings->flows.midstream)},
        {"--checksums", "skip packets with a bad IP, TCP or UDP checksum",
         FLAG(settings->verify_checksums)},
        HEADING("Rules"),
        {"-S, --rules RULES", "a file; a folder's or archive's *.rules and classification.config",
         CALLS(take_path, self->rule_paths), .takes_more = true},
        {"--var NAME=VALUE", "set a variable, such as HOME_NET",
         CALLS(take_variable, self->variables)},
        {"--disable FILE", "leave out the rules that suricata-update's disable.conf names",
         CALLS(take_path, self->disable_files)},
        {"--threshold-file FILE",
         "threshold and suppress alerts, as Suricata's threshold.config does",
         CALLS(take_path, self->threshold_files)},
        {"--iprep FILE", "Suricata's categories, or its reputations, for iprep; may repeat",
         CALLS(take_path, self->reputation_files)},
        {"--check", "list the rules that cannot run, and count those that can",
         FLAG(self->only_checks)},
        {"--keywords", "list the supported keywords", FLAG(self->lists_keywords)},
        HEADING("Lists (entry n has signature_id 9000000+n)"));
    add_pattern_options(rows, &self->lists);
    add_index_option(rows, &self->lists);
    ADD_OPTIONS(rows,
                {"--ignore-case", "match upper and lower case alike", FLAG(self->lists.ignore_case),
                 .given = &self->lists.case_given},
                {"-w", .take = refuse_boundary_of_grep},
                {"-x", .take = refuse_boundary_of_grep, .constant = true});
    add_syntax_option(rows, &self->lists);
    add_bytes_option(rows, &self->lists);
    add_list_options(rows, &self->lists);
    ADD_OPTIONS(
        rows, HEADING("Limits"),
        {"--stream-depth SIZE", "parse this much of each direction (default 1M; 0 for all)",
         SIZE(settings->flows.stream_depth, 0, UINT64_MAX), .given = &self->has_stream_depth},
        {"--body-limit SIZE", "inspect this much of each body or file (default 100K)",
         SIZE(settings->flows.body_limit, 1, MAX_BODY_LIMIT), .given = &self->has_body_limit},
        {"--max-flows N", "flows to follow at once (default 1000000)",
         NUMBER(settings->limit.flows, 1, UINT32_MAX)},
        {"--max-memory SIZE", "memory for flows and reassembly (default 1G)",
         SIZE(settings->limit.memory, 1 << 20, UINT64_MAX)},
        HEADING("Output"),
        {"-o, --output FILE", "append the alerts there; SIGHUP reopens it", TEXT(self->output)},
        {"--events KINDS", "all, or some of alert (default),dns,http,tls,fileinfo,flow,stats...",
         CALLS(take_events_option, settings->flows.events.kinds)},
        {"--payload", "give each alert its bytes, as payload and payload_printable",
         FLAG(settings->flows.events.has_payload)},
        {"--format FORMAT", "eve (default) for Suricata's JSON, or fast for fast.log lines",
         CHOICE(settings->format, "eve", "fast")});
    add_compute_options(rows, &settings->compute);
}

static bool check_combination(ids_options *self)
{
    if (self->only_checks)
        return self->rule_files.count || refuse("--check needs rules: -S RULES");
    event_settings *events = &self->pipeline.flows.events;
    const bool logs_more = events->kinds & ~(1 << EVENT_ALERT);
    if (self->pipeline.format == FORMAT_FAST && (logs_more || events->has_payload))
        return refuse("--events and --payload need --format eve");
    if (!logs_more)
        events->kinds = self->pipeline.format == FORMAT_EVE ? 1 << EVENT_ALERT : 0;
    if (!self->rule_files.count && !patterns_given(&self->lists) && !logs_more)
        return refuse("give rules with -S, or a list with -f");
    if ((self->lists.case_given || self->lists.boundary_given) && !patterns_given(&self->lists))
        return refuse("--ignore-case and --boundary apply to lists; a rule has nocase");
    if (self->interface)
        return !self->captures.count || refuse("-r and -i cannot go together: " NOT_GREPS_I);
    if (!self->captures.count && isatty(STDIN_FILENO))
        return refuse("give a capture with -r, or an interface with -i");
    if (!self->captures.count)
        PUSH(self->captures, "-");
    return true;
}

bool ids_options_parse(ids_options *self, int argc, char **argv)
{
    *self = (ids_options){.pipeline = {.flows = {.stream_depth = DEFAULT_STREAM_DEPTH,
                                                 .body_limit = DEFAULT_BODY_LIMIT},
                                       .limit = {DEFAULT_MAX_FLOWS, DEFAULT_MAX_MEMORY},
                                       .output = stdout}};
    option_table rows;
    options_start(&rows, &help);
    add_options(&rows, self);
    if (!options_parse(&rows, argc, argv)) {
        if (strcmp(argv[argc - 1], "-i") == 0)
            complain(NOT_GREPS_I);
        return false;
    }
    if (!ids_options_find_rules(self))
        return false;
    if (self->output && strcmp(self->output, "-") == 0)
        self->output = NULL;
    if (!self->pipeline.flows.stream_depth)
        self->pipeline.flows.stream_depth = UINT64_MAX;
    if (!self->pipeline.compute.threads)
        self->pipeline.compute.threads = gn_thread_count(0);
    return self->lists_keywords || check_combination(self);
}

void ids_options_free(ids_options *self)
{
    free(self->captures.items);
    free(self->rule_paths.items);
    free(self->rule_files.items);
    free(self->disable_files.items);
    free(self->threshold_files.items);
    free(self->reputation_files.items);
    free(self->variables.items);
    pattern_options_free(&self->lists);
    arena_free(&self->paths);
}
