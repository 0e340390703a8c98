/* The first byte picks the link type and the list; the rest is frames, for the decoders and all
 * after them. */
#include "harness.h"

#include <pcap/dlt.h>

static const char rules[] =
    "alert ip any any -> any any (content:\"needle\"; xbits:toggle,a,track ip_pair; sid:1;)\n"
    "alert ip any any -> any any (ipopts:rr; sid:2;)\n"
    "alert ip any any -> any any (tcp.mss:>0; stream_size:either,>,1; sid:3;)\n"
    "alert ip any any -> any any (icmp_seq:>0; sid:4;)\n"
    "alert ip any any -> any any (vlan.id:>0,-1; sid:5;)\n"
    "alert ip any any -> any any (ipv6.hdr; content:\"|00|\"; sid:6;)\n"
    "alert tcp any any -> any any (content:\"e\"; content:\"l\"; within:9; sid:7;)\n"
    "alert http any any -> any any (content:\"T\"; http.uri; content:\"/\"; sid:8;)\n"
    "alert http any any => any any (http.uri; content:\"/\"; http.stat_code; bsize:3; sid:9;)\n"
    "pass http any any -> any any (http.method; content:\"PUT\"; sid:10;)\n"
    "alert dns any any -> any any (dns.query; dotprefix; content:\".e\"; sid:11;)\n"
    "alert tls any any -> any any (tls.sni; content:\"e\"; sid:12;)\n";

static gillnet_dict *compile_indicators(void)
{
    static const char *const entries[] = {"needle",        "10.0.0.0/8",  "203.0.113.5:80",
                                          "2001:db8::/32", "example.com", "example.com/a"};
    gillnet_bytes patterns[COUNT_OF(entries)];
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        patterns[i] = (gillnet_bytes){entries[i], strlen(entries[i])};
    const gillnet_compile_options options = {sizeof options,
                                             .boundary = GILLNET_BOUNDARY_INDICATOR};
    gillnet_dict *compiled;
    if (gillnet_dict_compile(patterns, COUNT_OF(patterns), &options, &compiled, NULL))
        abort();
    return compiled;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const int link_types[] = {DLT_EN10MB, DLT_RAW, DLT_LINUX_SLL, DLT_LINUX_SLL2,
                                     DLT_NULL,   DLT_PPP, DLT_PPP_ETHER, DLT_C_HDLC};
    static harness inspector;
    static gillnet_dict *words, *indicators;
    if (!words) {
        harness_load(&inspector, span_of(rules));
        memset(inspector.rules.wanted, true, sizeof inspector.rules.wanted);
        const gillnet_compile_options options = {sizeof options, .boundary = GILLNET_BOUNDARY_WORD};
        if (gillnet_dict_compile(&(gillnet_bytes){"needle", 6}, 1, &options, &words, NULL))
            abort();
        indicators = compile_indicators();
    }
    cursor in = {.rest = {data, size}};
    const uint32_t picked = take_number(&in, 1);
    harness_inspect(&inspector, link_types[picked % 8], in.rest,
                    picked & 16  ? indicators
                    : picked & 8 ? words
                                 : NULL);

    /* The pipeline's frames lie side by side, where a sanitizer cannot see a read past one. */
    decoder alone;
    decoder_init(&alone, false, &inspector.counts);
    packet_list packets = {0};
    arena pool = {0};
    decode_frame(&alone, &(frame){link_types[picked % 8], 0, span_after(in.rest, 3), 0}, &packets,
                 &pool);
    free(packets.items);
    arena_free(&pool);
    decoder_free(&alone);
    return 0;
}
