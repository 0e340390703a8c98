/* Suricata's EVE records of transactions and files. They are made from a transaction's fields, and
 * only when one is written. */
#ifndef IDS_EVENTS_EVENTS_H
#define IDS_EVENTS_EVENTS_H

#include "ids/events/text.h"
#include "ids/protocols/transaction.h"

typedef enum event_kind {
    EVENT_ALERT,
    EVENT_DNS,
    EVENT_HTTP,
    EVENT_TLS,
    EVENT_QUIC,
    EVENT_SSH,
    EVENT_SMB,
    EVENT_KRB5,
    EVENT_FILEINFO,
    EVENT_FLOW,
    EVENT_STATS,
    EVENT_KIND_COUNT
} event_kind;

extern const char *const event_names[EVENT_KIND_COUNT];

typedef struct event_settings {
    uint16_t kinds; /* a bit for each; none where alerts are not written as EVE */
    bool has_payload;
} event_settings;

static inline bool is_logged(event_settings settings, event_kind kind)
{
    return settings.kinds >> kind & 1;
}

/* Whether any of the kinds but alerts needs the parsers. */
bool events_need_parsers(event_settings settings);

/* Marks the fields that these events, and alerts' transactions, are made from. */
void want_logged_fields(event_settings settings, bool wanted[FIELD_COUNT]);

/* A transaction as it was at some moment: it may have gained fields since. */
typedef struct tx_view {
    const transaction *transaction;
    size_t field_counts[2];
} tx_view;

/* The first such field in that direction. Its bytes are NULL if there is none. */
span find_field(const tx_view *tx, direction dir, field_id id);
bool find_number(const tx_view *tx, direction dir, field_id id, uint32_t *out);

/* These write nothing if there is no such field. The last writes an array of all of them. */
void put_field(json_writer *json, const char *key, const tx_view *tx, direction dir, field_id id);
void put_number_field(json_writer *json, const char *key, const tx_view *tx, direction dir,
                      field_id id);
void put_fields(json_writer *json, const char *key, const tx_view *tx, direction dir, field_id id);

/* Writes {"hash", "string"} from this field and the one after it, if a rule has asked for either.
 */
void put_fingerprint(json_writer *json, const char *key, const tx_view *tx, direction dir,
                     field_id hash);

/* Each of thousands of records could repeat one huge URL or payload. So a part that is longer than
 * 4 KiB is written 16 times at most. `repeats` counts those times, and `start` is what
 * json_text_size() was before the part. */
bool may_repeat(uint8_t repeats);
void count_repeat(uint8_t *repeats, const json_text *text, size_t start);

/* How one protocol's transactions are written. */
typedef struct tx_logger {
    event_kind kind;        /* EVENT_ALERT for one that only alerts carry */
    const field_id *fields; /* all that `put` reads, up to FIELD_PAYLOAD */
    void (*put)(json_writer *json, const tx_view *tx); /* a key and its object, as "dns": {...} */
    bool (*is_event)(const tx_view *tx);               /* optional: false to leave it out */
} tx_logger;

extern const tx_logger dns_logger, http_logger, tls_logger, ssh_logger, smtp_logger, http2_logger,
    quic_logger, smb_logger, kerberos_logger;

/* NULL for a protocol that has none. */
const tx_logger *logger_of(protocol app_proto);

/* One of a transaction's files. Start with zeros but for `direction`. */
typedef struct file_view {
    direction direction;
    size_t next_field;
    span name, data;
    bool is_truncated, has_gaps;
    span digests[3]; /* MD5, SHA-1 and SHA-256, where a rule or list reads them */
} file_view;

bool next_file(const tx_view *tx, file_view *file);
void put_file(json_writer *json, const char *key, const tx_view *tx, const file_view *file);

#endif
