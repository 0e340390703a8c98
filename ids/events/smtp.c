/* A mail's envelope, for its alerts and files. */
#include "ids/events/events.h"

static const field_id fields[] = {FIELD_SMTP_HELO, FIELD_SMTP_SENDER, FIELD_SMTP_RECIPIENT,
                                  FIELD_PAYLOAD};

static void put_smtp(json_writer *json, const tx_view *tx)
{
    json_begin_object(json, "smtp");
    put_field(json, "helo", tx, TO_SERVER, FIELD_SMTP_HELO);
    put_field(json, "mail_from", tx, TO_SERVER, FIELD_SMTP_SENDER);
    put_fields(json, "rcpt_to", tx, TO_SERVER, FIELD_SMTP_RECIPIENT);
    json_end_object(json);
}

const tx_logger smtp_logger = {EVENT_ALERT, fields, put_smtp, NULL};
