#ifndef TESTS_IDS_FUZZ_SEAL_H
#define TESTS_IDS_FUZZ_SEAL_H

#include "ids/protocols/fields.h"

/* Appends a QUIC Initial packet with these frames. No mutation of a sealed packet decrypts. */
void append_initial(buffer *out, direction dir, span frames);

#endif
