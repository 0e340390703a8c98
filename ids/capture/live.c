/* Capture from a network interface. */
#include "app/messages.h"
#include "ids/capture/capture.h"
#include "lib/base/threads.h"

#include <poll.h>
#include <signal.h>
#include <stdatomic.h>

/* Guesses. The delay and FLUSH_MS together keep alerts within the promised second. */
enum {
    KERNEL_BUFFER = 64 * 1024 * 1024,
    KERNEL_DELAY_MS = 50, /* it may hold frames back this long, to hand over many at once */
    FLUSH_MS = 400,
    FRAMES_PER_TURN = 1024
};

static atomic_bool is_interrupted;

static void interrupt(int number)
{
    (void)number;
    is_interrupted = true;
}

static pcap_t *open_interface(const char *name)
{
    char message[PCAP_ERRBUF_SIZE];
    pcap_t *source = pcap_create(name, message);
    if (!source) {
        complain("%s: %s", name, message);
        return NULL;
    }
    pcap_set_promisc(source, strcmp(name, "any") != 0);
    pcap_set_timeout(source, KERNEL_DELAY_MS);
    pcap_set_buffer_size(source, KERNEL_BUFFER);
    const int status = pcap_activate(source);
    if (status > 0)
        warn_user("%s: %s", name, pcap_statustostr(status));
    if (status >= 0 && pcap_setnonblock(source, true, message) == 0)
        return source;
    complain("%s: cannot capture: %s%s", name, pcap_geterr(source),
             status == PCAP_ERROR_PERM_DENIED ? " (it takes root, or CAP_NET_RAW)" : "");
    pcap_close(source);
    return NULL;
}

static void count_drops(capture *self, pcap_t *source)
{
    struct pcap_stat stats;
    if (pcap_stats(source, &stats) == 0)
        self->counts->of[COUNT_DROPPED] = (uint64_t)stats.ps_drop + stats.ps_ifdrop;
}

static bool listen_to(capture *self, pcap_t *source, const char *name)
{
    /* A second signal is left to end the program at once. */
    const struct sigaction action = {.sa_handler = interrupt,
                                     .sa_flags = SA_RESTART | SA_RESETHAND};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    complain("listening on %s", name);
    double flushed_at = gn_seconds();
    double stop_at = 0;
    while (!self->is_refused) {
        const int status = capture_pump(self, source, FRAMES_PER_TURN);
        if (status < 0) {
            complain("%s: %s", name, pcap_geterr(source));
            return false;
        }
        self->is_refused |= !self->attend(self->context);
        const double now = gn_seconds();
        if (is_interrupted && stop_at == 0)
            stop_at = now + 3 * KERNEL_DELAY_MS / 1000.0;
        if (stop_at > 0 && now >= stop_at)
            return true;
        if (now - flushed_at >= FLUSH_MS / 1000.0) {
            flushed_at = now;
            count_drops(self, source);
            self->is_refused |= !pipeline_flush(self->destination, true);
        }
        if (status == 0)
            poll(&(struct pollfd){pcap_get_selectable_fd(source), POLLIN, 0}, 1, KERNEL_DELAY_MS);
    }
    return false;
}

bool capture_interface(capture *self, const char *name)
{
    pcap_t *source = open_interface(name);
    if (!source)
        return false;
    const bool ok = capture_prepare(self, source, name) && listen_to(self, source, name);
    count_drops(self, source);
    pcap_close(source);
    return ok;
}
