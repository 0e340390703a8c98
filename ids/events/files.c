/* The files of a transaction. */
#include "ids/events/events.h"

/* A file's names and digests are published before its bytes. */
bool next_file(const tx_view *tx, file_view *file)
{
    *file = (file_view){file->direction, .next_field = file->next_field};
    const field *fields = tx->transaction->halves[file->direction].fields.items;
    while (file->next_field < tx->field_counts[file->direction]) {
        const field *each = &fields[file->next_field++];
        if (each->id == FIELD_FILE_NAME && !file->name.bytes) {
            file->name = each->value;
        } else if (each->id >= FIELD_FILE_MD5 && each->id <= FIELD_FILE_SHA256) {
            file->digests[each->id - FIELD_FILE_MD5] = each->value;
        } else if (each->id == FIELD_FILE_DATA) {
            file->data = each->value;
            file->is_truncated = each->is_truncated;
            file->has_gaps = each->has_gaps;
            return true;
        }
    }
    return false;
}

void put_file(json_writer *json, const char *key, const tx_view *tx, const file_view *file)
{
    static const char *const digest_names[] = {"md5", "sha1", "sha256"};
    json_begin_object(json, key);
    if (logger_of(tx->transaction->app_proto) != &http2_logger) /* its files have no names */
        json_put_span(json, "filename", file->name.bytes ? file->name : span_of(""));
    json_put_bool(json, "gaps", file->has_gaps);
    json_put_text(json, "state", file->is_truncated || file->has_gaps ? "TRUNCATED" : "CLOSED");
    for (size_t i = 0; i < COUNT_OF(digest_names); i++) {
        if (file->digests[i].bytes)
            json_put_span(json, digest_names[i], file->digests[i]);
    }
    json_put_bool(json, "stored", false);
    json_put_number(json, "size", file->data.size);
    json_put_number(json, "tx_id", tx->transaction->number);
    json_end_object(json);
}
