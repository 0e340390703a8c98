/* Cuts a stream into SMB's messages, each of which follows NetBIOS's header (RFC 1002).
 * As in Suricata, the end of a message does not end a chunk of the raw stream. */
#include "ids/protocols/smb.h"

#include "ids/protocols/anomalies.h"
#include "ids/protocols/parser.h"

enum { SMB1 = 0xff, SMB2 = 0xfe, COMPRESSED = 0xfc, PREFIX = 4, MARK_SIZE = 4 };
enum { SESSION_REQUEST = 0x81, KEEP_ALIVE = 0x85 };
enum { LONGEST_MESSAGE = 1024 * 1024 }; /* of those that must be read whole */

static bool starts_message(span data)
{
    return data.bytes[0] == 0 && data.bytes[PREFIX] >= COMPRESSED &&
           memcmp(data.bytes + PREFIX + 1, "SMB", 3) == 0 && load32(data.bytes) >= MARK_SIZE;
}

/* Encrypted and compressed messages are passed over. */
static size_t size_to_read(span start, direction dir, size_t size)
{
    const uint8_t kind = start.bytes[0];
    const bool is_enough =
        start.size < SMB_START_SIZE || (kind == SMB1   ? is_smb1_start_enough(start, dir)
                                        : kind == SMB2 ? is_smb2_start_enough(start, dir)
                                                       : true);
    return MIN(size, is_enough ? SMB_START_SIZE : LONGEST_MESSAGE);
}

/* Returns how much it took: nothing if it needs more bytes. */
static size_t take_message(session *owner, direction dir, span data)
{
    smb_side *side = &((smb_state *)owner->state)->sides[dir];
    if (data.size < PREFIX)
        return 0;
    const size_t size = load32(data.bytes) & 0xffffff;
    if (!side->is_lost && size < SMB_START_SIZE &&
        ((data.bytes[0] >= SESSION_REQUEST && data.bytes[0] <= KEEP_ALIVE) ||
         !load32(data.bytes))) {
        side->left = size;
        return PREFIX;
    }
    if (data.size < PREFIX + MARK_SIZE)
        return 0;
    if (!starts_message(data)) {
        if (!side->is_lost)
            report_anomaly(owner, dir, SMB_MALFORMED_DATA);
        side->is_lost = true;
        return 1;
    }
    span message = span_after(data, PREFIX);
    const size_t wanted = size_to_read(message, dir, size);
    if (message.size < wanted)
        return 0;
    message.size = wanted;
    owner->shared->counts->of[COUNT_PARSER_LIMIT] += size > wanted && wanted == LONGEST_MESSAGE;
    side->is_lost = false;
    side->left = size - wanted;
    side->before_data = side->data_left = 0;
    if (message.bytes[0] >= SMB2)
        (message.bytes[0] == SMB1 ? parse_smb1 : parse_smb2)(owner, dir, message);
    return PREFIX + wanted;
}

/* Moves on in the message. `bytes` is NULL for a gap. */
static void pass_rest(session *owner, direction dir, const uint8_t *bytes, size_t size)
{
    smb_side *side = &((smb_state *)owner->state)->sides[dir];
    const size_t lead = MIN(size, side->before_data), count = MIN(size - lead, side->data_left);
    side->left -= size;
    side->before_data -= lead;
    side->data_left -= count;
    if (count && bytes)
        continue_file_data(owner, dir, (span){bytes + lead, count});
    else if (count)
        skip_file_data(owner, dir, count);
}

static size_t parse_smb(session *owner, direction dir, span data)
{
    const smb_side *side = &((smb_state *)owner->state)->sides[dir];
    span rest = data;
    while (rest.size) {
        size_t used = MIN(side->left, rest.size);
        if (used)
            pass_rest(owner, dir, rest.bytes, used);
        else if (!(used = take_message(owner, dir, rest)))
            break;
        rest = span_after(rest, used);
    }
    return data.size - rest.size;
}

static bool skip_smb(session *owner, direction dir, uint64_t size)
{
    smb_state *state = owner->state;
    smb_side *side = &state->sides[dir];
    state->has_gap = true;
    side->is_lost |= size > side->left;
    pass_rest(owner, dir, NULL, MIN(size, side->left));
    return true;
}

static void finish_smb(session *owner)
{
    close_requests(owner);
    close_files(owner);
}

const parser smb_parser = {sizeof(smb_state), parse_smb, skip_smb, publish_files_early,
                           .finish = finish_smb};
