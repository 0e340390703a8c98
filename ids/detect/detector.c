#include "ids/detect/detector.h"

#include "ids/detect/evaluate.h"
#include "ids/detect/evidence.h"

void detector_init(detector *self, const literal_index *index, const tracker_settings *settings,
                   counters *counts)
{
    *self = (detector){.index = index,
                       .events = settings->events,
                       .indicators = settings->indicators,
                       .words_need_lines = settings->words_need_lines};
    selector_init(&self->selector, index);
    step_runner_init(&self->runner, counts);
}

void detector_free(detector *self)
{
    selector_free(&self->selector);
    step_runner_free(&self->runner);
    free(self->queue.items);
    free(self->updates.items);
    free(self->candidates.items);
    free(self->by_header.items);
    free(self->by_payload.items);
    free(self->charges.items);
    json_text_free(&self->evidence);
    buffer_free(&self->field_text);
}

size_t detector_backlog(const detector *self)
{
    return self->selector.bytes + self->selector.segments.held_bytes +
           self->queue.count * sizeof *self->queue.items;
}

/* ---- Queueing. An inspection has a slot, and each of its updates has one of the next. ---- */

/* Sets each member, because GCC builds a compound literal on the stack and stalls in copying it. */
static row *describe_row(row *out, const inspection *subject, uint32_t slot, unsigned origins,
                         size_t size)
{
    const uint16_t *ports = subject->ends.ports;
    out->port_mask =
        (port_mask)1 << subject->flow.app_proto | port_bit(0, ports[0]) | port_bit(1, ports[1]);
    out->size = (uint32_t)size;
    out->slot = slot;
    out->view = out->from = out->first_shared = out->shared_count = 0;
    out->origins = (uint8_t)origins;
    out->direction = (uint8_t)subject->direction;
    return out;
}

/* NULL if there is nothing to search for, or in. */
static row *add_row(detector *self, const inspection *subject, int group, span data,
                    unsigned origins)
{
    if (data.size == 0 || !self->selector.scanners->scanners[group])
        return NULL;
    row *added = selector_add(&self->selector, group,
                              holds_prefixes(group) ? span_first(data, PREFIX_SIZE) : data);
    return describe_row(added, subject, self->slot, origins, data.size);
}

/* A segment that is part of no stream is also searched for the stream rules. */
static void queue_segment(detector *self, const inspection *subject)
{
    const span payload = subject->packet->payload;
    const int segment_group = GROUP_SEGMENT_TO_SERVER + (int)subject->direction;
    const unsigned origins = subject->is_reassembled ? FROM_SEGMENT : FROM_SEGMENT | FROM_STREAM;
    add_row(self, subject, GROUP_PREFIX_TO_SERVER + subject->direction, payload, origins);
    if (!subject->is_reassembled)
        add_row(self, subject, GROUP_STREAM_TO_SERVER + subject->direction, payload, origins);
    if (payload.size < LONG_SEGMENT || (subject->is_reassembled && !subject->is_in_order))
        add_row(self, subject, segment_group, payload, origins);
    else if (subject->is_reassembled && self->selector.scanners->scanners[segment_group])
        describe_row(hold_segment(&self->selector.segments, subject), subject, self->slot, origins,
                     payload.size);
}

/* Returns the chunk's offset in its batch. It is copied there even if the group has no patterns,
 * because evaluation reads it later. */
static size_t queue_chunk(detector *self, const inspection *subject)
{
    const int group = GROUP_STREAM_TO_SERVER + (int)subject->direction;
    const size_t offset = self->selector.batches[group].bytes.size;
    add_row(self, subject, GROUP_PREFIX_TO_SERVER + subject->direction,
            span_after(subject->chunk, subject->lookback), FROM_STREAM);
    row *added = selector_add(&self->selector, group, subject->chunk);
    describe_row(added, subject, self->slot, FROM_STREAM, subject->chunk.size);
    added->from = (uint32_t)subject->lookback;
    share_segments(&self->selector.segments, subject, added);
    return offset;
}

static void add_field_row(detector *self, const inspection *subject, int group, span value,
                          const view *seen)
{
    row *added = add_row(self, subject, group, value, FROM_FIELD);
    if (added)
        added->view = seen->id;
}

static void queue_fields(detector *self, const inspection *subject, const update *tx_update)
{
    for (size_t i = tx_update->first_new; i < tx_update->field_count; i++) {
        const field *each = &tx_update->transaction->halves[subject->direction].fields.items[i];
        const view_list *views = &self->index->searched_views[each->id][subject->direction];
        for (size_t k = 0; k < views->count; k++) {
            const view *seen = views->items[k];
            const span value = apply_transforms(&self->runner.transformer, seen->transforms,
                                                seen->transform_count, each->value);
            add_field_row(self, subject, field_kinds[each->id].group, value, seen);
            if (field_kinds[each->id].group == GROUP_FILE)
                add_field_row(self, subject, GROUP_FILE_PREFIX, value, seen);
        }
    }
}

/* `offset` is that of the part in the subject's text. */
static void add_text_row(detector *self, const inspection *subject, span part, size_t offset)
{
    row *added = add_row(self, subject, GROUP_WORDS, part, 0);
    if (added) {
        added->from = (uint32_t)(subject->text_from - MIN(offset, subject->text_from));
        added->size = (uint32_t)(subject->text_to - MIN(offset, subject->text_to));
    }
}

/* To an expression a row is one unit, so each line is a row. */
static void add_line_rows(detector *self, const inspection *subject)
{
    for (span rest = subject->text; rest.size;) {
        span line = span_split(&rest, '\n');
        line.size -= line.size && line.bytes[line.size - 1] == '\r';
        add_text_row(self, subject, line, (size_t)(line.bytes - subject->text.bytes));
    }
}

static void queue_text(detector *self, queued_inspection *queued)
{
    inspection *subject = &queued->subject;
    if (subject->text.size == 0 || !self->selector.scanners->scanners[GROUP_WORDS])
        return;
    if (self->words_need_lines)
        add_line_rows(self, subject);
    else
        add_text_row(self, subject, subject->text, 0);
    if (self->events.has_payload) /* the stream's bytes will move */
        subject->text.bytes = arena_copy(&self->texts, subject->text.bytes, subject->text.size);
}

static queued_inspection *add_to_queue(detector *self, const inspection *subject,
                                       const indicator_field *only)
{
    self->slot = (uint32_t)(self->queue.count + self->updates.count);
    RESERVE(self->queue);
    queued_inspection *queued = &self->queue.items[self->queue.count++];
    queued->subject = *subject;
    queued->first_update = self->updates.count;
    queued->field = only;
    return queued;
}

static void queue_for_rules(detector *self, const inspection *subject, bool has_payload)
{
    queued_inspection *queued = add_to_queue(self, subject, NULL);
    if (has_payload && subject->ends.protocol == IPPROTO_TCP) {
        queue_segment(self, subject);
    } else if (has_payload) {
        add_row(self, subject, GROUP_DATAGRAM, subject->packet->payload, FROM_DATAGRAM);
        add_row(self, subject, GROUP_DATAGRAM_PREFIX, subject->packet->payload, FROM_DATAGRAM);
    }
    if (self->index->rule_count == 0)
        queued->subject.chunk.size = 0;
    queued->chunk_in_batch = queued->subject.chunk.size ? queue_chunk(self, subject) : 0;
    if (!self->indicators)
        queue_text(self, queued);
    for (size_t i = 0; i < subject->update_count; i++) {
        self->slot++;
        queue_fields(self, subject, &subject->updates[i]);
        PUSH(self->updates, subject->updates[i]);
    }
}

typedef struct field_queuing {
    detector *owner;
    const inspection *subject;
} field_queuing;

static void queue_indicator_field(void *context, const indicator_field *kind, span text,
                                  const update *tx_update)
{
    const field_queuing *from = context;
    queued_inspection *queued = add_to_queue(from->owner, from->subject, kind);
    inspection *subject = &queued->subject;
    subject->text = text;
    if (kind != &payload_field) {
        subject->text_from = 0;
        subject->text_to = text.size;
    }
    subject->update_count = tx_update != NULL;
    queue_text(from->owner, queued);
    if (tx_update)
        PUSH(from->owner->updates, *tx_update);
}

void detector_queue(detector *self, const inspection *subject)
{
    const bool has_payload =
        subject->packet && subject->packet->payload.size && !subject->is_encrypted;
    const bool has_work = has_payload || subject->chunk.size || subject->text.size ||
                          subject->update_count || (self->indicators && has_new_addresses(subject));
    if (!has_work && !header_prefilter_may_select(&self->index->header_prefilter, subject))
        return;
    if (!self->indicators || self->index->rule_count)
        queue_for_rules(self, subject, has_payload);
    if (!self->indicators)
        return;
    /* These follow the rules, since one may pass the packet. The payload is searched last. */
    field_queuing from = {self, subject};
    visit_indicator_fields(&(field_visitor){queue_indicator_field, &from, &self->field_text},
                           subject);
    if (subject->text.size)
        queue_indicator_field(&from, &payload_field, subject->text,
                              subject->update_count ? subject->updates : NULL);
}

/* ---- Evaluation ---- */

/* The search has pushed flows and rules out of the cache. How far ahead to prefetch is a guess. */
enum { LOOKAHEAD = 4 };

typedef struct evaluation {
    detector *owner;
    const inspection *subject;
    const update *tx_update; /* NULL, or the transaction that a match belongs to */
    finding_list *out;
    const selection *selected, *selected_end;
    uint32_t slot;
    bool is_passed, was_dropped;
    uint8_t payload_repeats;
} evaluation;

static void add_finding(evaluation *now, const rule *matched, uint32_t word, protocol app_proto)
{
    const inspection *subject = now->subject;
    PUSH(*now->out, (finding){subject->ends, subject->position, now->out->count, matched, word,
                              subject->time, subject->frame_number, subject->flow.id, app_proto,
                              subject->direction, .match = NULL});
}

/* These two add to the last finding. */
static void keep_match(evaluation *now, span bytes)
{
    finding *added = &now->out->items[now->out->count - 1];
    added->match_size = (uint32_t)bytes.size;
    if (bytes.size)
        added->match = memcpy(allocate_zeroed(bytes.size), bytes.bytes, bytes.size);
}

static void add_evidence(evaluation *now, span payload)
{
    detector *self = now->owner;
    if (now->subject->vars)
        now->subject->vars->has_alerted = true;
    if (!is_logged(self->events, EVENT_ALERT))
        return;
    put_evidence(&self->evidence, now->subject, now->tx_update,
                 span_first(payload, self->events.has_payload ? SIZE_MAX : 0),
                 &now->payload_repeats);
    now->out->items[now->out->count - 1].members = json_text_copy(&self->evidence);
}

/* The bytes that the rule read, or from which its fields were parsed. */
static span payload_for(const rule *matched, const inspection *subject)
{
    const span own = subject->packet ? subject->packet->payload : (span){0};
    const bool reads_stream = matched->type == ON_TRANSACTION || matched->on_stream;
    return subject->chunk.size && reads_stream && !(matched->on_segments && own.size)
               ? span_after(subject->chunk, subject->follows_message ? subject->lookback : 0)
               : own;
}

static void add_word_finding(evaluation *now, uint32_t slot, uint32_t number)
{
    add_finding(now, NULL, number - (uint32_t)now->owner->index->rule_count,
                now->subject->flow.app_proto);
    const detector *self = now->owner;
    add_evidence(now, now->subject->text);
    const word_hit *hit = selector_word_hit(&self->selector, (selection)slot << 32 | number);
    if (!hit)
        return;
    now->out->items[now->out->count - 1].form = hit->form;
    keep_match(now, hit->text);
}

void clear_findings(finding_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].match);
        free(list->items[i].members);
    }
    list->count = 0;
}

void take_events(finding_list *out, event_list *events)
{
    for (size_t i = 0; i < events->count; i++) {
        const logged_event *each = &events->items[i];
        /* When a flow is logged depends on the batches, so it has a rank of its own. */
        const size_t rank = each->kind == EVENT_FLOW ? SIZE_MAX / 4 * 3 : SIZE_MAX / 2;
        PUSH(*out, (finding){.position = each->position,
                             .order = rank + i,
                             .time = each->time,
                             .frame_number = each->frame_number,
                             .flow_id = each->flow_id,
                             .event = each->kind,
                             .members = each->members});
    }
    events->count = 0;
}

static void note_giving_up(evaluation *now, const rule *tried)
{
    if (!now->owner->runner.gave_up)
        return;
    now->owner->runner.gave_up = false;
    add_finding(now, tried, 0, PROTOCOL_UNKNOWN);
    now->out->items[now->out->count - 1].gave_up = true;
}

static void take_match(evaluation *now, const rule *matched, protocol app_proto)
{
    const inspection *subject = now->subject;
    if (subject->vars)
        apply_flow_effects(matched, subject->vars);
    now->is_passed |= matched->is_pass;
    /* Either action can settle a whole flow. Suricata then runs no more rules on it, even where it
     * only listens and drops nothing. */
    if (subject->vars && (matched->type != ON_PACKET || matched->protocols ||
                          (matched->has_payload && matched->on_stream && subject->chunk.size))) {
        subject->vars->is_passed |= matched->is_pass;
        subject->vars->is_dropped |= matched->is_drop && !now->is_passed &&
                                     !matched->touches_hosts && matched->rate.kind != RATE_FILTER;
    }
    if (matched->is_silent && !matched->touches_hosts)
        return;
    add_finding(now, matched, 0, app_proto);
    keep_match(now, buffer_span(&now->owner->runner.postponed));
    if (!matched->is_silent && !now->is_passed)
        add_evidence(now, payload_for(matched, subject));
}

static int compare_ids(const void *left, const void *right)
{
    const uint32_t a = *(const uint32_t *)left;
    const uint32_t b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

/* The rules' indexes are shifted by `shift`, and the bits below that stay. */
static void renumber_list(id_list *list, const uint32_t *numbers, unsigned shift)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        const uint32_t number = numbers[list->items[i] >> shift];
        if (number != NO_RULE)
            list->items[kept++] = number << shift | (list->items[i] & ((1U << shift) - 1));
    }
    list->count = kept;
    SORT(*list, compare_ids);
}

void renumber_rules(transaction *open, const uint32_t *numbers)
{
    for (direction dir = TO_SERVER; dir <= TO_CLIENT; dir++) {
        renumber_list(&open->halves[dir].undecided, numbers, 1);
        renumber_list(&open->halves[dir].fired, numbers, 0);
    }
}

/* Merges `more` into `list`; both are sorted. */
static void merge_ids(id_list *list, const id_list *more, unsigned shift)
{
    size_t kept = list->count;
    for (size_t i = 0; i < more->count; i++)
        PUSH(*list, 0);
    for (size_t left = more->count; left;) {
        const uint32_t next = more->items[left - 1] << shift;
        if (kept && list->items[kept - 1] > next) {
            kept--;
            list->items[kept + left] = list->items[kept];
        } else {
            left--;
            list->items[kept + left] = next;
        }
    }
}

static void prefetch_rule(const literal_index *index, uint32_t number)
{
    if (number < index->rule_count) {
        __builtin_prefetch(&index->rules[number]);
        __builtin_prefetch(&index->rules[number].clauses);
    }
}

static id_list *take_selected(evaluation *now, unsigned shift)
{
    id_list *candidates = &now->owner->candidates;
    candidates->count = 0;
    for (; now->selected < now->selected_end && *now->selected >> 32 == now->slot;
         now->selected++) {
        PUSH(*candidates, (uint32_t)*now->selected << shift);
        if (now->selected_end - now->selected > LOOKAHEAD)
            prefetch_rule(now->owner->index, (uint32_t)now->selected[LOOKAHEAD]);
    }
    now->slot++;
    return candidates;
}

/* Adds to the candidates the rules from `first` on that pass the header prefilter. */
static void add_by_header(detector *self, const inspection *subject, uint32_t first)
{
    header_prefilter_select(&self->index->header_prefilter, subject, first, &self->by_header);
    merge_ids(&self->candidates, &self->by_header, 0);
}

static void run_packet_rules(evaluation *now)
{
    detector *self = now->owner;
    const literal_index *index = self->index;
    const inspection *subject = now->subject;
    const uint32_t slot = now->slot;
    const id_list *candidates = take_selected(now, 0);
    add_by_header(self, subject, 0);
    self->by_payload.count = 0;
    for (size_t i = 0; i < candidates->count; i++) {
        const uint32_t number = candidates->items[i];
        if (i && number == candidates->items[i - 1])
            continue;
        if (number >= index->rule_count) {
            add_word_finding(now, slot, number);
            continue;
        }
        if (now->was_dropped)
            continue;
        const rule *candidate = &index->rules[number];
        if (candidate->type == ON_TRANSACTION) {
            PUSH(self->by_payload, number);
        } else if (packet_rule_matches(&self->runner, candidate, subject)) {
            take_match(now, candidate, subject->flow.app_proto);
            if (candidate->effect_count) /* it may have set the bit that a later rule needs */
                add_by_header(self, subject, number + 1);
        }
        note_giving_up(now, candidate);
    }
}

/* A candidate here is twice the rule's index, plus 1 if its payload clauses have matched. */
static void run_transaction_rules(evaluation *now, const update *tx_update)
{
    detector *self = now->owner;
    const direction dir = now->subject->direction;
    const protocol app_proto = tx_update->transaction->app_proto;
    struct transaction_half *half = &tx_update->transaction->halves[dir];
    id_list *candidates = take_selected(now, 1);
    if (now->was_dropped)
        return;
    merge_ids(candidates, &self->by_payload, 1);
    merge_ids(candidates, &half->undecided, 0);
    if (tx_update->is_first)
        merge_ids(candidates, &self->index->on_every_transaction[app_proto][dir], 1);
    half->undecided.count = 0;
    for (size_t i = 0; i < candidates->count; i++) {
        const uint32_t number = candidates->items[i] / 2;
        if ((i + 1 < candidates->count && candidates->items[i + 1] / 2 == number) ||
            (half->fired.count &&
             bsearch(&number, half->fired.items, half->fired.count, sizeof number, compare_ids)))
            continue;
        const rule *candidate = &self->index->rules[number];
        bool payload_matched = candidates->items[i] % 2;
        const verdict result = evaluate_transaction_rule(&self->runner, candidate, now->subject,
                                                         tx_update, &payload_matched);
        if (result == VERDICT_LATER && tx_update->progress != PROGRESS_DONE) {
            PUSH(half->undecided, number * 2 + payload_matched);
        } else if (result == VERDICT_YES) {
            merge_ids(&half->fired, &(id_list){&(uint32_t){number}, 1, 1}, 0);
            take_match(now, candidate, app_proto);
        }
        note_giving_up(now, candidate);
    }
}

/* Entries are known by their text, because a reload gives them other numbers. */
static bool is_first_in_flow(detector *self, flow_vars *vars, gillnet_bytes entry)
{
    enum { TABLE_MEMORY = 576, ENTRY_MEMORY = 64 }; /* rough charges */
    if (!vars->indicators)
        vars->indicators = allocate_zeroed(sizeof *vars->indicators);
    const size_t before = vars->indicators->count;
    table_get(vars->indicators, (span){entry.bytes, entry.length}, 0);
    if (vars->indicators->count == before)
        return false;
    PUSH(self->charges,
         (memory_charge){vars, (before ? 0 : TABLE_MEMORY) + ENTRY_MEMORY + entry.length});
    return true;
}

static void run_indicators(evaluation *now, const queued_inspection *queued)
{
    detector *self = now->owner;
    const uint32_t slot = now->slot;
    const id_list *hits = take_selected(now, 0);
    now->slot += (uint32_t)queued->subject.update_count;
    for (size_t i = 0; i < hits->count && !now->is_passed; i++) {
        const size_t word = hits->items[i] - self->index->rule_count;
        flow_vars *vars = queued->subject.vars;
        if (!(queued->field->types >> gillnet_dict_type(self->indicators, word) & 1) ||
            (vars && !is_first_in_flow(self, vars, gillnet_dict_pattern(self->indicators, word))))
            continue;
        add_word_finding(now, slot, hits->items[i]);
        now->out->items[now->out->count - 1].field = queued->field->name;
    }
}

static void run_inspection(evaluation *now, queued_inspection *queued)
{
    detector *self = now->owner;
    inspection *subject = &queued->subject;
    now->subject = subject;
    now->payload_repeats = 0;
    if (subject->vars && subject->vars->is_passed) {
        for (size_t i = 0; i <= subject->update_count; i++)
            take_selected(now, 0);
        return;
    }
    /* The stream's new bytes begin in the oldest transaction that is still open. */
    now->tx_update = subject->update_count ? &self->updates.items[queued->first_update] : NULL;
    if (queued->field) {
        run_indicators(now, queued);
        return;
    }
    if (subject->chunk.size)
        subject->chunk.bytes =
            self->selector.batches[GROUP_STREAM_TO_SERVER + subject->direction].bytes.bytes +
            queued->chunk_in_batch;
    const size_t first = now->out->count;
    now->is_passed = false;
    now->was_dropped = subject->vars && subject->vars->is_dropped;
    run_packet_rules(now);
    for (size_t i = 0; i < subject->update_count; i++) {
        now->tx_update = &self->updates.items[queued->first_update + i];
        run_transaction_rules(now, now->tx_update);
    }
    for (size_t i = first; i < now->out->count; i++)
        now->out->items[i].is_passed = now->is_passed;
}

/* Prefetches a far inspection, and what a nearer one points to. It is always inlined, because GCC
 * drops a call to a function that only prefetches. */
static inline __attribute__((always_inline)) void prefetch_after(const detector *self,
                                                                 size_t current)
{
    const size_t near = current + LOOKAHEAD, far = near + LOOKAHEAD;
    for (size_t at = 0; far < self->queue.count && at < sizeof *self->queue.items; at += CACHE_LINE)
        __builtin_prefetch((const char *)&self->queue.items[far] + at);
    if (near < self->queue.count) {
        const inspection *later = &self->queue.items[near].subject;
        __builtin_prefetch(later->vars);
        if (later->packet)
            __builtin_prefetch(&later->packet->payload);
    }
}

gillnet_status detector_run(detector *self, finding_list *out, gillnet_error *error)
{
    const gillnet_status status = selector_scan(&self->selector, error);
    const selection *selected = self->selector.selected.items;
    evaluation now = {self, .out = out, .selected = selected,
                      .selected_end = selected ? selected + self->selector.selected.count : NULL};
    for (size_t i = 0; status == GILLNET_OK && i < self->queue.count; i++) {
        prefetch_after(self, i);
        run_inspection(&now, &self->queue.items[i]);
    }
    selector_clear(&self->selector);
    arena_free(&self->texts);
    self->queue.count = self->updates.count = 0;
    return status;
}
