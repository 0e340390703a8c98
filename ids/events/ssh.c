/* The record of SSH's banners. */
#include "ids/events/events.h"

static const field_id fields[] = {FIELD_SSH_PROTOCOL, FIELD_SSH_SOFTWARE, FIELD_PAYLOAD};

static void put_ssh(json_writer *json, const tx_view *tx)
{
    json_begin_object(json, "ssh");
    for (direction dir = TO_SERVER; dir <= TO_CLIENT; dir++) {
        if (!find_field(tx, dir, FIELD_SSH_PROTOCOL).bytes)
            continue;
        json_begin_object(json, dir == TO_SERVER ? "client" : "server");
        put_field(json, "proto_version", tx, dir, FIELD_SSH_PROTOCOL);
        put_field(json, "software_version", tx, dir, FIELD_SSH_SOFTWARE);
        put_fingerprint(json, "hassh", tx, dir,
                        dir == TO_SERVER ? FIELD_HASSH : FIELD_HASSH_SERVER);
        json_end_object(json);
    }
    json_end_object(json);
}

const tx_logger ssh_logger = {EVENT_SSH, fields, put_ssh, NULL};
