/* Prints the words of a list that each packet of a capture holds, whatever their case. It looks at
 * one frame at a time; `gillnet ids -f LIST` also puts streams together.
 *
 *     cc packet_words.c $(pkg-config --cflags --libs gillnet libpcap) -o packet_words
 *     ./packet_words demo/words.txt demo/traffic.pcap
 */
#define _DEFAULT_SOURCE /* pcap.h uses BSD's types */
#include <gillnet/list.h>
#include <pcap/pcap.h>

static gillnet_list_contents words = {.struct_size = sizeof words};
static unsigned long packet_number;

static bool print_words(void *context, const gillnet_results *results)
{
    (void)context;
    for (size_t i = 0; i < results->count; i++) {
        const gillnet_bytes word = words.patterns[results->matches[i].pattern];
        /* No NUL ends it, so printf needs its length. */
        printf("%lu\t%.*s\n", packet_number, (int)word.length, (const char *)word.bytes);
    }
    return true;
}

int main(int argc, char **argv)
{
    const gillnet_compile_options options = {.struct_size = sizeof options,
                                             .letter_case = GILLNET_CASE_FOLD};
    const gillnet_query query = {.struct_size = sizeof query, .on_results = print_words};
    gillnet_error error = {"usage: packet_words LIST CAPTURE"};
    gillnet_list *list = NULL;
    gillnet_dict *dict = NULL;
    gillnet_scanner *scanner = NULL;
    pcap_t *capture = argc == 3 ? pcap_open_offline(argv[2], error.message) : NULL;
    bool failed = !capture || gillnet_list_create(NULL, &list, &error) ||
                  gillnet_list_add_file(list, argv[1], &error) ||
                  gillnet_list_view(list, &words, &error) ||
                  gillnet_dict_compile(words.patterns, words.count, &options, &dict, &error) ||
                  gillnet_scanner_create(dict, NULL, &scanner, &error);

    struct pcap_pkthdr *header;
    const u_char *frame;
    int got = 0;
    for (packet_number = 1; !failed && (got = pcap_next_ex(capture, &header, &frame)) == 1;
         packet_number++)
        failed = gillnet_scan_buffer(scanner, frame, header->caplen, &query, NULL, &error);
    if (failed || got == PCAP_ERROR)
        fprintf(stderr, "%s\n", failed ? error.message : pcap_geterr(capture));

    gillnet_scanner_free(scanner);
    gillnet_dict_free(dict);
    gillnet_list_free(list);
    if (capture)
        pcap_close(capture);
    return failed || got == PCAP_ERROR ? 2 : 0;
}
