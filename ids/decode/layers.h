/* What the decoders of the layers share. Each takes its header off `data` and names the next. */
#ifndef IDS_DECODE_LAYERS_H
#define IDS_DECODE_LAYERS_H

#include "ids/decode/decode.h"

typedef enum layer {
    LAYER_DONE,
    LAYER_DEFERRED,
    LAYER_MALFORMED,
    LAYER_UNKNOWN,
    LAYER_ETHERNET,
    LAYER_COOKED,
    LAYER_COOKED_2,
    LAYER_LOOPBACK,
    LAYER_HDLC,
    LAYER_PPP,
    LAYER_PPPOE,
    LAYER_VLAN,
    LAYER_VN_TAG,
    LAYER_E_TAG,
    LAYER_BACKBONE, /* 802.1ah */
    LAYER_FABRICPATH,
    LAYER_MPLS,
    LAYER_NSH,
    LAYER_GRE,
    LAYER_ERSPAN_2,
    LAYER_ERSPAN_3,
    LAYER_VXLAN,
    LAYER_GENEVE,
    LAYER_TEREDO,
    LAYER_IP
} layer;

typedef struct decoding {
    decoder *owner;
    const frame *captured;
    cursor data;
    endpoints outer; /* the VLANs and tunnel depth so far */
    bool reassembled;
    packet_list *out;
    arena *pool;
} decoding;

layer decode_ip(decoding *state);

#endif
