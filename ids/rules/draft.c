/* Gathers a rule's steps into clauses, and works out when and on what the rule runs. */
#include "ids/rules/draft.h"

#include <stdarg.h>

bool reject(draft *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(self->reason, sizeof self->reason, format, arguments);
    va_end(arguments);
    return false;
}

void select_field(draft *self, field_id id)
{
    self->sticky = (draft_clause){.field = id};
    self->sticky_clause = NOT_FOUND;
    self->has_sticky = id != FIELD_PAYLOAD;
}

bool require_protocols(draft *self, unsigned protocols)
{
    rule *result = &self->rule;
    result->protocols = (uint16_t)(result->protocols ? result->protocols & protocols : protocols);
    return result->protocols ||
           reject(self, "its keywords and its header name different protocols");
}

static size_t add_clause(draft *self, const draft_clause *added)
{
    PUSH(self->clauses, *added);
    return self->clauses.count - 1;
}

size_t clause_on(draft *self, field_id id)
{
    for (size_t i = self->clauses.count; i-- > 0;) {
        const draft_clause *known = &self->clauses.items[i];
        if (known->field == id && !known->transform_count && !known->is_closed &&
            !known->directions)
            return i;
    }
    return add_clause(self, &(draft_clause){.field = id});
}

size_t sticky_clause(draft *self)
{
    /* Naming a field again goes on where it left off; but one that repeats may be another one. */
    const bool is_new = self->sticky.transform_count || self->sticky.directions ||
                        (field_kinds[self->sticky.field].traits & TRAIT_REPEATS);
    if (self->sticky_clause == NOT_FOUND)
        self->sticky_clause =
            is_new ? add_clause(self, &self->sticky) : clause_on(self, self->sticky.field);
    return self->sticky_clause;
}

size_t clause_for(draft *self, bool relative)
{
    for (size_t i = self->steps.count; relative && !self->has_sticky && !self->is_snort3 && i--;) {
        const draft_step *before = &self->steps.items[i];
        if (before->step.kind != STEP_SIZE && before->step.kind != STEP_NUMBER &&
            before->step.kind != STEP_LOOKUP && before->step.kind != STEP_FTP_BOUNCE)
            return before->clause;
    }
    return sticky_clause(self);
}

draft_step *last_step(draft *self, step_kind kind, const char *name)
{
    for (size_t i = self->steps.count; i-- > 0;) {
        if (self->steps.items[i].step.kind == kind)
            return &self->steps.items[i];
    }
    reject(self, "no %s comes before it", name);
    return NULL;
}

bool add_step(draft *self, size_t clause_index, step added)
{
    if (self->steps.count == MAX_RULE_STEPS)
        return reject(self, "more than the limit of %d payload keywords", MAX_RULE_STEPS);
    PUSH(self->steps, (draft_step){added, clause_index});
    return true;
}

bool add_test(draft *self, quantity measured, int32_t which, comparison expected)
{
    PUSH(self->tests, (test){measured, which, .comparison = expected});
    return true;
}

regex *add_regex(draft *self, span pattern, span flags)
{
    regex *compiled = regex_compile(pattern, flags, self->reason, sizeof self->reason);
    if (compiled)
        PUSH(self->set->regexes, compiled);
    return compiled;
}

span keep_bytes(draft *self, span bytes)
{
    return (span){arena_copy(&self->set->storage, bytes.bytes, bytes.size), bytes.size};
}

static const view *intern_view(ruleset *set, const draft_clause *source)
{
    const field_id id = source->field == FIELD_HTTP_RESPONSE_BODY ? FIELD_FILE_DATA : source->field;
    uint64_t key[1 + MAX_TRANSFORMS * 4] = {id};
    for (size_t i = 0; i < source->transform_count; i++) {
        const transform *each = &source->transforms[i];
        key[1 + 4 * i] = (uint64_t)each->kind << 32 | each->mode;
        key[2 + 4 * i] = (uint64_t)each->offset << 32 | each->size;
        key[3 + 4 * i] = (uintptr_t)each->text.bytes;
        key[4 + 4 * i] = (uintptr_t)each->regex;
    }
    const size_t key_size = (1 + 4 * source->transform_count) * sizeof *key;
    const size_t chain_size = source->transform_count * sizeof(transform);
    view *shared =
        table_get(&set->views, span_first(KEY_OF(key), key_size), sizeof *shared + chain_size);
    if (shared->id == 0) {
        *shared = (view){(uint32_t)set->views.count, id, source->transform_count};
        memcpy(shared->transforms, source->transforms, chain_size);
    }
    set->wanted[id] = true;
    return shared;
}

static void gather_steps(draft *self, size_t clause_index, clause *out)
{
    size_t count = 0;
    for (size_t i = 0; i < self->steps.count; i++)
        count += self->steps.items[i].clause == clause_index;
    step *steps = arena_allocate(&self->set->storage, count * sizeof *steps);
    out->steps = steps;
    out->step_count = (uint16_t)count;
    bool cursor_matters = false;
    for (size_t i = self->steps.count; i-- > 0;) {
        if (self->steps.items[i].clause != clause_index)
            continue;
        step *each = &steps[--count];
        *each = self->steps.items[i].step;
        each->retries = cursor_matters;
        cursor_matters = each->relative || (cursor_matters && !moves_cursor(each));
    }
}

static void note_payload(rule *out, const clause *payload, bool *is_anchored)
{
    out->has_payload = true;
    out->is_unanchored &= payload->view->transform_count == 0;
    for (size_t i = 0; i < payload->step_count; i++) {
        const step *each = &payload->steps[i];
        const bool is_content = each->kind == STEP_CONTENT;
        const bool has_anchor =
            is_content && (each->content.offset.is_set || each->content.depth.is_set);
        *is_anchored |= has_anchor;
        if (has_anchor || (each->relative ? i == 0 : !is_content) || (i == 0 && each->negated) ||
            (each->kind == STEP_BYTE_JUMP && each->bytes.origin == FROM_BEGINNING))
            out->is_unanchored = false;
    }
}

static bool note_field(draft *self, const draft_clause *source, clause *out)
{
    const field_id id = source->field;
    rule *result = &self->rule;
    const field_kind *kind = &field_kinds[id];
    out->directions = (kind->ready[TO_SERVER] ? 1 << TO_SERVER : 0) |
                      (kind->ready[TO_CLIENT] ? 1 << TO_CLIENT : 0);
    if (id < FIELD_FILE_DATA)
        return true;
    if (source->directions)
        out->directions = source->directions;
    result->type = ON_TRANSACTION;
    result->may_match_later |= id == FIELD_TLS_STATE;
    if (!require_protocols(self, kind->protocols))
        return false;
    for (direction dir = TO_SERVER; dir <= TO_CLIENT; dir++)
        result->ready[dir] =
            MAX(result->ready[dir], out->directions >> dir & 1 ? kind->ready[dir] : 0);
    if (result->spans_exchange)
        return out->directions != BOTH_DIRECTIONS ||
               reject(self,
                      "with =>, a field of both directions needs `: to_server` or `: to_client`");
    result->directions &= out->directions;
    return result->directions ||
           reject(self, "its fields and its flow ask for opposite directions");
}

static bool gather_clauses(draft *self, bool *is_anchored)
{
    rule *result = &self->rule;
    clause *clauses = arena_allocate(&self->set->storage, self->clauses.count * sizeof *clauses);
    result->clauses = clauses;
    result->is_unanchored = true;
    for (size_t i = 0; i < self->clauses.count; i++) {
        const draft_clause *source = &self->clauses.items[i];
        clause *next = &clauses[result->clause_count];
        *next = (clause){.absence = source->absence};
        gather_steps(self, i, next);
        if (next->step_count == 0 && source->absence == MUST_BE_PRESENT)
            continue; /* a modifier took its content elsewhere */
        if ((source->absence == MUST_BE_ABSENT) != (next->step_count == 0))
            return reject(self, "absent takes other keywords with or_else, and only then");
        if (!note_field(self, source, next))
            return false;
        next->view = intern_view(self->set, source);
        if (source->field == FIELD_PAYLOAD)
            note_payload(result, next, is_anchored);
        result->clause_count++;
    }
    return true;
}

/* Suricata evaluates these kinds of rule once for each direction, not for each packet. */
static rule_type type_without_clauses(const draft *self)
{
    const rule *result = &self->rule;
    bool only_addresses = result->directions == BOTH_DIRECTIONS &&
                          !result->addresses[0]->uses_negation &&
                          !result->addresses[1]->uses_negation;
    bool only_flow = true;
    bool names_protocol = false;
    for (size_t i = 0; i < self->tests.count; i++) {
        const quantity measured = self->tests.items[i].quantity;
        only_addresses &= measured == HOST_BIT || measured == REPUTATION;
        only_flow &= measured == APPLICATION || measured == IS_ESTABLISHED || measured == FLOW_BIT;
        names_protocol |= measured == APPLICATION;
    }
    for (size_t i = 0; i < self->effects.count; i++)
        only_addresses &=
            self->effects.items[i].scope != BY_FLOW || self->effects.items[i].change == CHANGE_SET;
    if (result->protocols)
        return ON_PACKET;
    return only_addresses                ? ON_FIRST_PACKET
           : only_flow && names_protocol ? ON_RECOGNITION
                                         : ON_PACKET;
}

/* Hosts' bits are tested after all flows have been merged, too late to change a flow. */
static bool note_host_bits(draft *self)
{
    bool tests_hosts = false;
    bool changes_flow = self->rule.is_pass;
    for (size_t i = 0; i < self->tests.count; i++)
        tests_hosts |= self->tests.items[i].quantity == HOST_BIT;
    self->rule.touches_hosts = tests_hosts;
    for (size_t i = 0; i < self->effects.count; i++) {
        changes_flow |= self->effects.items[i].scope == BY_FLOW;
        self->rule.touches_hosts |= self->effects.items[i].scope != BY_FLOW;
    }
    return !(tests_hosts && changes_flow) ||
           reject(self, "a rule that tests a host's bits cannot also pass or change a flow");
}

bool finish_rule(draft *self)
{
    rule *result = &self->rule;
    bool is_anchored = false;
    if (result->sid == 0)
        return reject(self, "it has no sid");
    if (self->has_sticky && self->sticky_clause == NOT_FOUND && !self->is_snort3)
        return reject(self, "nothing follows its last sticky buffer or transform");
    if (!gather_clauses(self, &is_anchored) || !note_host_bits(self))
        return false;
    if (result->is_pass && result->rate.kind != RATE_NONE)
        return reject(self, "a pass rule cannot have a threshold");
    if (result->spans_exchange) {
        result->directions = 1 << TO_CLIENT;
        if (result->ready[TO_SERVER] == PROGRESS_NONE || result->ready[TO_CLIENT] == PROGRESS_NONE)
            return reject(self, "with =>, it must read both a request and its response");
    }
    for (size_t i = 0; i < self->tests.count; i++) {
        const quantity measured = self->tests.items[i].quantity;
        result->on_segments |=
            measured < VLAN_COUNT && measured != IP_PROTOCOL && measured != IP_VERSION;
        is_anchored |= measured == STREAM_SIZE;
    }
    for (size_t i = 0; i < result->clause_count; i++) {
        const field_id id = result->clauses[i].view->field;
        result->on_segments |= id != FIELD_PAYLOAD && id < FIELD_FILE_DATA;
    }
    if (!result->on_segments && !result->on_stream) {
        result->on_stream = true;
        result->on_segments = is_anchored;
    }
    result->may_match_later |= result->has_payload;
    result->shares_variables = self->variable_count && result->clause_count > 1;
    if (result->clause_count == 0)
        result->type = type_without_clauses(self);

    arena *storage = &self->set->storage;
    result->test_count = (uint16_t)self->tests.count;
    result->tests = arena_copy(storage, self->tests.items, self->tests.count * sizeof(test));
    result->effect_count = (uint16_t)self->effects.count;
    result->effects =
        arena_copy(storage, self->effects.items, self->effects.count * sizeof(effect));
    return true;
}

void draft_free(draft *self)
{
    free(self->options.items);
    free(self->clauses.items);
    free(self->steps.items);
    free(self->tests.items);
    free(self->effects.items);
}
