/* SMB's shares and open files. A file's bytes are put together by their offsets, up to the body
 * limit; a pipe's go to DCERPC. */
#include "ids/protocols/anomalies.h"
#include "ids/protocols/smb.h"

enum { MOST_SHARES = 1024, MOST_FILES = 4096 }; /* guesses */

const smb_file_id smb_same_file = {{0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff,
                                    0xff, 0xff, 0xff, 0xff, 0xff, 0xff}};

typedef struct smb_share {
    buffer name;
    bool is_pipe;
} smb_share;

/* What is written to a file, or read from it. */
typedef struct transfer {
    transaction *published; /* NULL if none is under way */
    buffer bytes;
    size_t missing, published_early;
    bool is_cut, has_gap;
    bool is_full; /* the one before reached the limit */
} transfer;

typedef struct smb_file {
    TAILQ_ENTRY(smb_file) link;
    smb_file_id id;
    buffer name;
    transfer transfers[2];
    bool is_pipe;
    rpc_channel channel;
    buffer held[2]; /* the start of a PDU */
} smb_file;

/* ---- Shares ---- */

typedef struct share_key {
    uint64_t session, tree;
} share_key;

static share_key key_of_share(const smb_state *state, direction dir)
{
    const smb_header *header = &state->sides[dir].header;
    return (share_key){header->version == 1 ? 0 : header->session, header->tree};
}

static smb_share *find_share(const smb_state *state, direction dir)
{
    const share_key key = key_of_share(state, dir);
    return table_find(&state->shares, KEY_OF(key));
}

static bool release_share(void *share, void *owner)
{
    release_body(owner, &((smb_share *)share)->name);
    ((session *)owner)->parser_memory -= sizeof(smb_share);
    return true;
}

void disconnect_share(const smb_command *in)
{
    const share_key key = key_of_share(in->state, in->dir);
    smb_share *share = find_share(in->state, in->dir);
    if (share && release_share(share, in->owner))
        table_remove(&in->state->shares, KEY_OF(key));
}

void connect_share(const smb_command *in, smb_request *request, bool is_pipe)
{
    const field_sink asked = {in->owner, request->published, TO_SERVER, false};
    publish(asked, is_pipe ? FIELD_SMB_NAMED_PIPE : FIELD_SMB_SHARE, buffer_span(&request->name));
    request->names_share = false;
    disconnect_share(in);
    if (in->state->shares.count == MOST_SHARES) {
        in->owner->shared->counts->of[COUNT_PARSER_LIMIT]++;
        return;
    }
    const share_key key = key_of_share(in->state, in->dir);
    smb_share *share = table_get(&in->state->shares, KEY_OF(key), sizeof *share);
    *share = (smb_share){request->name, is_pipe};
    request->name = (buffer){0};
    in->owner->parser_memory += sizeof *share;
}

/* ---- Transfers ---- */

static void end_transfer(session *owner, smb_file *file, direction dir, bool is_whole)
{
    transfer *current = &file->transfers[dir];
    if (!current->published)
        return;
    const field_sink to = {owner, current->published, dir, false};
    current->published->halves[dir].is_truncated = !is_whole || current->is_cut;
    current->published->halves[dir].has_gaps = current->missing || current->has_gap;
    const span bytes = keep_body(to, &current->bytes);
    if (bytes.size)
        publish(to, FIELD_FILE_DATA, bytes);
    set_progress(to, PROGRESS_DONE);
    *current = (transfer){.is_full = current->is_cut};
}

static void begin_transfer(session *owner, smb_file *file, direction dir)
{
    smb_state *state = owner->state;
    const smb_header *header = &state->sides[dir].header;
    const smb_share *share = find_share(state, dir);
    const field_sink to = open_message(owner, dir);
    file->transfers[dir] = (transfer){.published = to.transaction};
    describe_smb(to);
    if (file->name.size)
        publish(to, FIELD_FILE_NAME, buffer_span(&file->name));
    publish(to, FIELD_SMB_PATH, buffer_span(&file->name));
    publish(to, FIELD_SMB_SHARE_OF_FILE, share ? buffer_span(&share->name) : span_of(""));
    publish(to, FIELD_SMB_FILE_ID,
            span_first(KEY_OF(file->id), header->version == 1 ? 2 : SIZE_MAX));
}

/* False if the bytes would change some that are there. */
static bool fits(const transfer *current, size_t offset, span data, size_t *filled)
{
    const span present = part_at(buffer_span(&current->bytes), offset, data.size);
    *filled = 0;
    for (size_t i = 0; i < present.size; i++) {
        if (present.bytes[i] != data.bytes[i] && (present.bytes[i] != FILLER || !current->missing))
            return false;
        *filled += present.bytes[i] == FILLER;
    }
    return true;
}

static void add_to_transfer(session *owner, smb_file *file, direction dir, uint64_t offset,
                            span data)
{
    transfer *current = &file->transfers[dir];
    const size_t limit = owner->shared->body_limit;
    if (!current->published && current->is_full && offset >= limit)
        return;
    if (is_overfull(owner)) {
        end_transfer(owner, file, dir, false);
        return;
    }
    if (!current->published)
        begin_transfer(owner, file, dir);
    if (!is_wanted(owner, FIELD_FILE_DATA))
        return;
    const span kept = span_first(data, limit - MIN(offset, limit));
    size_t filled = 0;
    if (kept.size && !fits(current, offset, kept, &filled)) { /* both versions are inspected */
        publish_anomaly((field_sink){owner, current->published, dir, false}, SMB_FILE_OVERLAP);
        end_transfer(owner, file, dir, false);
        begin_transfer(owner, file, dir);
        filled = 0;
    }
    if (kept.size) {
        const size_t size = current->bytes.size;
        current->missing -= MIN(filled, current->missing);
        current->missing += offset - MIN(offset, size);
        collect_gap(owner, &current->bytes, MAX(offset + kept.size, size) - size, limit);
        memcpy(current->bytes.bytes + offset, kept.bytes, kept.size);
    }
    owner->shared->counts->of[COUNT_BODY_LIMIT] += kept.size < data.size && !current->is_cut;
    current->is_cut |= kept.size < data.size;
    if (current->is_cut && current->bytes.size == limit && !current->missing)
        end_transfer(owner, file, dir, false);
}

static void add_to_pipe(session *owner, smb_file *file, direction dir, span data)
{
    buffer *held = &file->held[dir];
    file->channel.describe = describe_smb;
    collect_up_to(owner, held, data, SIZE_MAX);
    const span rest =
        span_after(buffer_span(held), rpc_parse(owner, &file->channel, dir, buffer_span(held)));
    if (rest.size == 0)
        release_body(owner, held);
    else if (rest.size < held->size)
        memmove(held->bytes, rest.bytes, rest.size);
    held->size = rest.size;
}

/* ---- Files ---- */

static smb_file_id resolve(const smb_command *in, smb_file_id id)
{
    return in->dir == TO_CLIENT && memcmp(&id, &smb_same_file, sizeof id) == 0
               ? in->state->latest_file
               : id;
}

static void forget_file(session *owner, smb_file *file, bool is_closed)
{
    smb_state *state = owner->state;
    for (direction dir = TO_SERVER; dir <= TO_CLIENT; dir++) {
        end_transfer(owner, file, dir, is_closed);
        release_body(owner, &file->held[dir]);
    }
    rpc_finish(owner, &file->channel);
    release_body(owner, &file->name);
    const smb_file_id id = file->id;
    TAILQ_REMOVE(&state->files_by_age, file, link);
    table_remove(&state->files, KEY_OF(id));
    owner->parser_memory -= sizeof *file;
}

static smb_file *get_file(session *owner, smb_file_id id)
{
    smb_state *state = owner->state;
    smb_file *file = table_find(&state->files, KEY_OF(id));
    if (file)
        return file;
    if (state->files.count == MOST_FILES) {
        owner->shared->counts->of[COUNT_PARSER_LIMIT] += !state->has_gap;
        forget_file(owner, TAILQ_FIRST(&state->files_by_age), false);
    }
    if (state->files.count == 0)
        TAILQ_INIT(&state->files_by_age);
    file = table_get(&state->files, KEY_OF(id), sizeof *file);
    file->id = id;
    TAILQ_INSERT_TAIL(&state->files_by_age, file, link);
    owner->parser_memory += sizeof *file;
    return file;
}

void close_file(const smb_command *in, smb_file_id id)
{
    id = resolve(in, id);
    smb_file *file = table_find(&in->state->files, KEY_OF(id));
    if (file)
        forget_file(in->owner, file, true);
}

static void name_file(const smb_command *in, smb_file_id id, const smb_request *request)
{
    /* Without a name, it is this very file: its bytes came before this response did. */
    const smb_file *known = table_find(&in->state->files, KEY_OF(id));
    if (known && known->name.size)
        close_file(in, id);
    keep_name(in->owner, &get_file(in->owner, id)->name, buffer_span(&request->name), false);
}

void ask_for_file(const smb_command *in, smb_request *request, span name, bool is_wide,
                  bool is_chained)
{
    keep_name(in->owner, &request->name, name, is_wide);
    publish(sink_of_request(in, request), FIELD_SMB_PATH, buffer_span(&request->name));
    if (is_chained)
        name_file(in, smb_same_file, request);
}

void open_file(const smb_command *in, const smb_request *request, smb_file_id id)
{
    const bool is_first_version = in->state->sides[in->dir].header.version == 1;
    name_file(in, id, request);
    in->state->latest_file = id;
    publish(sink_of_request(in, request), FIELD_SMB_FILE_ID,
            span_first(KEY_OF(id), is_first_version ? 2 : SIZE_MAX));
}

void publish_file_facts(field_sink to, span times, uint64_t size)
{
    smb_file_facts facts = {.size = size};
    for (size_t i = 0; i < COUNT_OF(facts.times); i++)
        facts.times[i] = little_at(times, 8 * i, 8);
    publish(to, FIELD_SMB_FILE_FACTS, KEY_OF(facts));
}

void publish_name_of_file(field_sink to, field_id id, smb_file_id file)
{
    const smb_file *known = table_find(&((smb_state *)to.owner->state)->files, KEY_OF(file));
    publish(to, id, known ? buffer_span(&known->name) : span_of("<unknown>"));
}

void continue_file_data(session *owner, direction dir, span data)
{
    smb_state *state = owner->state;
    smb_side *side = &state->sides[dir];
    if (data.size == 0)
        return;
    smb_file *file = get_file(owner, side->file);
    const smb_share *share = find_share(state, dir);
    file->is_pipe |= side->offset == IN_PIPE ||
                     (share ? share->is_pipe : side->offset == 0 && starts_rpc_pdu(data));
    if (file->is_pipe) {
        add_to_pipe(owner, file, dir, data);
    } else {
        add_to_transfer(owner, file, dir, side->offset, data);
        side->offset += data.size;
    }
}

void skip_file_data(session *owner, direction dir, size_t size)
{
    smb_side *side = &((smb_state *)owner->state)->sides[dir];
    smb_file *file = get_file(owner, side->file);
    release_body(owner, &file->held[dir]);
    rpc_skip(owner, &file->channel, dir);
    file->transfers[dir].has_gap = true;
    side->offset += side->offset == IN_PIPE ? 0 : size;
}

void take_file_data(const smb_command *in, smb_file_id id, uint64_t offset, size_t start,
                    size_t size)
{
    smb_side *side = &in->state->sides[in->dir];
    const span present = part_at(in->message, start, size);
    side->file = resolve(in, id);
    side->offset = offset;
    side->before_data = start - MIN(start, in->message.size);
    side->data_left = size - present.size;
    continue_file_data(in->owner, in->dir, present);
}

void publish_files_early(session *owner)
{
    const smb_state *state = owner->state;
    for (smb_file *file = TAILQ_FIRST(&state->files_by_age); file; file = TAILQ_NEXT(file, link)) {
        for (direction dir = TO_SERVER; dir <= TO_CLIENT; dir++) {
            transfer *current = &file->transfers[dir];
            if (current->bytes.size - current->missing == current->published_early)
                continue;
            current->published_early = current->bytes.size - current->missing;
            publish(start_provisional((field_sink){owner, current->published, dir, false}),
                    FIELD_FILE_DATA, buffer_span(&current->bytes));
        }
    }
}

void close_files(session *owner)
{
    smb_state *state = owner->state;
    while (state->files.count)
        forget_file(owner, TAILQ_FIRST(&state->files_by_age), false);
    table_free(&state->files);
    table_prune(&state->shares, release_share, owner);
    table_free(&state->shares);
}
