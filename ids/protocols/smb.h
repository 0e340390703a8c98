/* SMB, as its parser's files share it. A request with its response is a transaction. So are the
 * bytes of a file that go one way, and each DCERPC call in a pipe. */
#ifndef IDS_PROTOCOLS_SMB_H
#define IDS_PROTOCOLS_SMB_H

#include "ids/protocols/dcerpc.h"

#include <sys/queue.h>

/* The value of FIELD_SMB_HEADER. */
typedef struct smb_header {
    uint64_t session;
    uint32_t tree, status;
    uint16_t command;
    uint8_t version;
    bool has_status, has_dos_status;
} smb_header;

/* The value of FIELD_SMB_FILE_FACTS: Windows' times of creation, access, writing and change. */
typedef struct smb_file_facts {
    uint64_t times[4], size;
} smb_file_facts;

/* SMB1's takes the first two bytes. All ones stand for the file that the same message opens. */
typedef struct smb_file_id {
    uint8_t bytes[16];
} smb_file_id;

typedef struct smb_request {
    TAILQ_ENTRY(smb_request) link;
    uint64_t key, offset;
    smb_file_id file;
    transaction *published; /* NULL for one that only moves data */
    buffer name;            /* of a share or file; SMB1's dialects */
    uint32_t tree;
    uint16_t command;
    bool names_share, has_data;
} smb_request;

typedef struct smb_side {
    smb_header header; /* of the latest command */
    /* What is still to come of a message that was read by its start. */
    size_t left, before_data, data_left;
    smb_file_id file;
    uint64_t offset;
    bool is_lost;
} smb_side;

typedef struct smb_state {
    smb_side sides[2];
    table requests, shares, files;
    TAILQ_HEAD(, smb_request) requests_by_age;
    TAILQ_HEAD(, smb_file) files_by_age;
    smb_file_id latest_file; /* that the server has opened */
    char dialect[32];
    bool has_gap;
} smb_state;

/* One command. Offsets count from the start of `message`, which may be only its first part. */
typedef struct smb_command {
    session *owner;
    smb_state *state;
    direction dir;
    span message;
    uint64_t key; /* pairs a response with its request */
} smb_command;

static inline uint64_t little_at(span data, size_t offset, size_t size)
{
    return take_little(&(cursor){.rest = span_after(data, offset)}, size);
}

static inline span part_at(span data, size_t offset, size_t size)
{
    return span_first(span_after(data, offset), size);
}

/* ---- smb1.c and smb2.c ---- */

void parse_smb1(session *owner, direction dir, span message);
void parse_smb2(session *owner, direction dir, span message);

/* Whether the first SMB_START_SIZE bytes are all that the above need at once. */
enum { SMB_START_SIZE = 256 };
bool is_smb1_start_enough(span start, direction dir);
bool is_smb2_start_enough(span start, direction dir);

/* ---- smb_requests.c ---- */

/* Publishes the latest header of that direction. */
void describe_smb(field_sink to);

/* False, after reporting it, for a message that goes the wrong way. */
bool has_right_direction(const smb_command *in, bool is_response);

smb_request *open_request(const smb_command *in, bool is_transaction);

/* NULL if the request was not seen, or was for another command. */
smb_request *find_request(const smb_command *in);

/* The same for SMB2's first response, which may answer a request in SMB1. */
smb_request *find_negotiation(const smb_command *in);
field_sink sink_of_request(const smb_command *in, const smb_request *request);
void close_request(session *owner, smb_request *request, bool is_answered);
void close_requests(session *owner);

/* Appends UTF-16 as UTF-8, or copies other text. Both stop at a NUL. */
void append_smb_text(buffer *out, span text, bool is_wide);
void publish_smb_text(field_sink to, field_id id, span text, bool is_wide);
void keep_name(session *owner, buffer *name, span text, bool is_wide);

void publish_credentials(field_sink to, span security_blob);

/* ---- smb_files.c ---- */

extern const smb_file_id smb_same_file;

void connect_share(const smb_command *in, smb_request *request, bool is_pipe);
void disconnect_share(const smb_command *in);

/* The start and the end of a request to open a file. */
void ask_for_file(const smb_command *in, smb_request *request, span name, bool is_wide,
                  bool is_chained);
void open_file(const smb_command *in, const smb_request *request, smb_file_id id);
void publish_file_facts(field_sink to, span times, uint64_t size);
void publish_name_of_file(field_sink to, field_id id, smb_file_id file);
void close_file(const smb_command *in, smb_file_id id);

/* Takes the `size` bytes at `start` in the message, those that are still to come too. They lie at
 * `offset` in a file, or at IN_PIPE. */
#define IN_PIPE UINT64_MAX
void take_file_data(const smb_command *in, smb_file_id id, uint64_t offset, size_t start,
                    size_t size);
void continue_file_data(session *owner, direction dir, span data);
void skip_file_data(session *owner, direction dir, size_t size);

void publish_files_early(session *owner);
void close_files(session *owner);

#endif
