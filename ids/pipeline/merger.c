#include "ids/pipeline/merger.h"

#include "app/messages.h"

#include <errno.h>
#include <inttypes.h>

void merger_take(merger *self, const finding_lines *more)
{
    for (size_t i = 0; i < more->findings.count; i++) {
        const finding *found = &more->findings.items[i];
        PUSH(self->queue, (queued_finding){found->position, found->order, found, line_of(more, i)});
    }
}

void merger_fail(merger *self, const char *reason)
{
    if (!self->failed)
        complain("%s", reason);
    self->failed = true;
}

static int compare_findings(const void *left, const void *right)
{
    const queued_finding *a = left;
    const queued_finding *b = right;
    if (a->position.packet != b->position.packet)
        return a->position.packet < b->position.packet ? -1 : 1;
    if (a->position.flow != b->position.flow)
        return a->position.flow < b->position.flow ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

/* Reported here, while errno still has the cause. A closed pipe needs no message. */
static void note_write(merger *self, bool succeeded)
{
    if (succeeded)
        return;
    if (errno != EPIPE && !self->failed)
        complain("cannot write the alerts: %s", strerror(errno));
    self->failed = true;
    clearerr(self->printer.stream);
}

static void report_slow_rule(merger *self, const finding *found)
{
    const uintptr_t key = (uintptr_t)found->rule;
    bool *is_reported = table_get(&self->slow_rules, KEY_OF(key), sizeof *is_reported);
    if (!*is_reported)
        complain("%s:%u: sid %u was given up at a limit on its work, first in packet %" PRIu64,
                 found->rule->file, found->rule->line, found->rule->sid, found->frame_number);
    *is_reported = true;
}

static bool write_line(const merger *self, const queued_finding *next)
{
    const span line = next->line;
    return line.size ? fwrite(line.bytes, 1, line.size, self->printer.stream) == line.size
                     : print_finding(&self->printer, next->found, self->words);
}

void merger_write(merger *self)
{
    SORT(self->queue, compare_findings);
    for (size_t i = 0; i < self->queue.count && !self->failed; i++) {
        const finding *found = self->queue.items[i].found;
        if (found->gave_up) {
            report_slow_rule(self, found);
            continue;
        }
        if (found->event == EVENT_ALERT && !host_records_admit(&self->hosts, found))
            continue;
        self->counts->of[COUNT_ALERTS] += found->event == EVENT_ALERT;
        if (self->events.kinds == 0 || is_logged(self->events, found->event))
            note_write(self, write_line(self, &self->queue.items[i]));
    }
    self->queue.count = 0;
}

void merger_write_stats(merger *self, const counters *sum, usage held, double uptime)
{
    note_write(self, print_stats(self->printer.stream, sum, held, uptime));
}

void merger_flush(merger *self)
{
    note_write(self, fflush(self->printer.stream) == 0);
}

void merger_reload(merger *self, const table *thresholds, const gillnet_dict *words)
{
    self->hosts.thresholds = thresholds;
    self->words = words;
    table_free(&self->slow_rules);
}

void merger_free(merger *self)
{
    table_free(&self->hosts.records);
    table_free(&self->slow_rules);
    printer_free(&self->printer);
    free(self->queue.items);
}
