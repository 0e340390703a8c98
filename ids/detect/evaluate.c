#include "ids/detect/evaluate.h"

#include "ids/detect/literals.h"

/* A match that straddles two chunks counts with the second. After the end of a message, only a
 * rule of one content looks back: several contents could match in different messages. */
static bool matches_across_chunks(step_runner *runner, const clause *part,
                                  const inspection *subject)
{
    const bool is_lone = part->step_count == 1;
    const size_t wanted = is_lone ? part->steps[0].content.bytes.size - 1
                                  : !subject->follows_message * (size_t)CHUNK_OVERLAP;
    const size_t width = MIN(wanted, subject->lookback);
    const span joined = span_after(subject->chunk, subject->lookback - width);
    return width && clause_matches(runner, part, joined) &&
           !clause_matches(runner, part, span_first(joined, width));
}

/* A quick rejection, far cheaper than backtracking through the chunk and then its overlap. */
static bool lacks_a_content(const clause *part, span data)
{
    bool lacks = false;
    for (size_t i = 0; !lacks && i < part->step_count && part->steps[i].kind != STEP_BASE64_DATA;
         i++) {
        const step *each = &part->steps[i];
        lacks = each->kind == STEP_CONTENT && !each->negated &&
                span_find(data, each->content.bytes, each->content.ignore_case) == NOT_FOUND;
    }
    return lacks;
}

static bool chunk_matches(step_runner *runner, const rule *candidate, const clause *part,
                          const inspection *subject)
{
    if (candidate->is_unanchored && part->step_count > 1 && lacks_a_content(part, subject->chunk))
        return false;
    return clause_matches(runner, part, span_after(subject->chunk, subject->lookback)) ||
           (candidate->is_unanchored && matches_across_chunks(runner, part, subject));
}

static bool payload_matches(step_runner *runner, const rule *candidate, const clause *part,
                            const inspection *subject)
{
    if (subject->is_encrypted)
        return false;
    if (candidate->on_stream && subject->chunk.size &&
        chunk_matches(runner, candidate, part, subject))
        return true;
    const bool reads_packet =
        !candidate->only_stream && (candidate->on_segments || !subject->is_reassembled);
    return reads_packet && subject->packet && subject->packet->payload.size &&
           clause_matches(runner, part, subject->packet->payload);
}

static bool packet_clauses_match(step_runner *runner, const rule *candidate,
                                 const inspection *subject)
{
    for (size_t i = 0; i < candidate->clause_count; i++) {
        const clause *part = &candidate->clauses[i];
        const field_id id = part->view->field;
        if (id == FIELD_PAYLOAD) {
            if (!payload_matches(runner, candidate, part, subject))
                return false;
        } else if (id < FIELD_FILE_DATA) {
            const span header = subject->packet ? packet_field(subject->packet, id) : (span){0};
            if (!header.bytes || !clause_matches(runner, part, header))
                return false;
        }
    }
    return true;
}

static bool applies_to(const rule *candidate, const inspection *subject)
{
    if (candidate->type == ON_FIRST_PACKET)
        return subject->is_first;
    if (candidate->type == ON_RECOGNITION)
        return subject->is_recognized;
    return subject->packet || candidate->has_payload;
}

bool packet_rule_matches(step_runner *runner, const rule *candidate, const inspection *subject)
{
    if ((candidate->protocols && !(candidate->protocols >> subject->flow.app_proto & 1)) ||
        !applies_to(candidate, subject) || !tests_hold(candidate, subject) ||
        !header_matches(candidate, subject))
        return false;
    step_runner_start_rule(runner);
    return packet_clauses_match(runner, candidate, subject);
}

/* Of a file that was cut short, it is known only that it is at least this large. */
static bool can_be_judged(const clause *part, const field *tested)
{
    return part->view->field != FIELD_FILE_SIZE || !tested->is_truncated ||
           holds(&part->steps[0].comparison, UINT64_MAX);
}

static verdict evaluate_field(step_runner *runner, const clause *part, const update *tx_update,
                              direction dir)
{
    const bool is_opposite = !(part->directions >> dir & 1);
    const direction source = is_opposite ? !dir : dir;
    const field *fields = tx_update->transaction->halves[source].fields.items;
    const field_id id = part->view->field;
    const uint32_t tls_state = tx_update->tls_state;
    if (id == FIELD_TLS_STATE) /* as in Suricata, that of the newest bytes in either direction */
        return clause_matches(runner, part, KEY_OF(tls_state)) ? VERDICT_YES : VERDICT_LATER;
    bool is_present = false, has_matched = false;
    for (size_t i = 0; i < (is_opposite ? tx_update->other_field_count : tx_update->field_count);
         i++) {
        if (fields[i].id != id)
            continue;
        if (part->absence == MUST_BE_ABSENT)
            return VERDICT_NO;
        runner->is_little_endian = fields[i].is_little_endian;
        has_matched |=
            can_be_judged(part, &fields[i]) && clause_matches(runner, part, fields[i].value);
        if (has_matched && runner->postponed.size == 0) /* else a later value may be the one */
            break;
        is_present = true;
    }
    if (has_matched)
        return VERDICT_YES;
    if ((is_opposite ? tx_update->other_progress : tx_update->progress) <
        field_kinds[id].ready[source])
        return VERDICT_LATER;
    if (!is_present && part->absence != MUST_BE_PRESENT && !tx_update->lacks_heads[source])
        return VERDICT_YES;
    return VERDICT_NO;
}

static verdict evaluate_fields(step_runner *runner, const rule *candidate, const update *tx_update,
                               direction dir)
{
    verdict result = VERDICT_YES;
    for (size_t i = 0; result != VERDICT_NO && i < candidate->clause_count; i++) {
        const clause *part = &candidate->clauses[i];
        if (part->view->field >= FIELD_FILE_DATA) {
            const verdict of_field = evaluate_field(runner, part, tx_update, dir);
            result = MIN(result, of_field);
        }
    }
    return result;
}

verdict evaluate_transaction_rule(step_runner *runner, const rule *candidate,
                                  const inspection *subject, const update *tx_update,
                                  bool *payload_matched)
{
    if (!(candidate->protocols >> tx_update->transaction->app_proto & 1) ||
        !header_matches(candidate, subject))
        return VERDICT_NO;
    const bool is_allowed = tests_hold(candidate, subject);
    if (!is_allowed && !candidate->may_match_later)
        return tx_update->progress >= candidate->ready[subject->direction] ? VERDICT_NO
                                                                           : VERDICT_LATER;
    step_runner_start_rule(runner);
    runner->client = subject->ends.addresses[subject->direction];
    /* Fields are shorter than chunks, so they go first unless they may need a chunk's variable. */
    if (candidate->shares_variables && !*payload_matched)
        *payload_matched = packet_clauses_match(runner, candidate, subject);
    const verdict of_fields = evaluate_fields(runner, candidate, tx_update, subject->direction);
    if (of_fields == VERDICT_NO)
        return VERDICT_NO;
    if (!candidate->shares_variables && !*payload_matched)
        *payload_matched = packet_clauses_match(runner, candidate, subject);
    return is_allowed && *payload_matched ? of_fields : VERDICT_LATER;
}
