/* Finds the parser for a session's protocol, and runs it. */
#ifndef IDS_PROTOCOLS_REGISTRY_H
#define IDS_PROTOCOLS_REGISTRY_H

#include "ids/protocols/transaction.h"

/* Looks at a direction's first bytes, and starts a parser once it knows the protocol. Returns
 * true if they show that client and server are the other way round, and then starts nothing. */
bool session_recognize(session *self, direction dir, span first_bytes, bool may_reverse);

/* Whether a client's first bytes look like HTTP or TLS. */
bool may_name_a_host(span first_bytes);

void session_start(session *self, protocol app_proto);

/* These carry an upgrade from the session before a switch to the one after it. */
upgrade session_take_upgrade(session *self);
void session_upgrade(session *self, upgrade *asked);

/* Returns how much was used. The rest must be offered again, with what follows it. */
size_t session_parse(session *self, direction dir, span data);

/* Tells of `size` bytes that the capture lacks. */
void session_skip(session *self, direction dir, uint64_t size);

/* Stops the parser, and completes every transaction with what it has. */
void session_finish(session *self);

/* Publishes the unfinished bodies as they are, for traffic that has gone quiet. */
void session_publish_early(session *self);

void parser_context_free(parser_context *shared);

/* The transfers that FTP has announced. They may outlive its connection, so no flow owns them. */
bool is_announced_transfer(const session *owner);
size_t transfers_memory(const parser_context *shared);
void forget_transfers(parser_context *shared);

/* Forgets those that a connection between these two times could not claim. */
void expire_transfers(parser_context *shared, microseconds earliest, microseconds latest);

#endif
