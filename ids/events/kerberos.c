/* The record of a Kerberos message. */
#include "ids/protocols/kerberos.h"

#include "ids/events/names.h"

#include <stdio.h>

static const field_id fields[] = {
    FIELD_KRB5_MESSAGE_TYPE, FIELD_KRB5_ERROR_CODE,        FIELD_KRB5_FAILED_REQUEST,
    FIELD_KRB5_CLIENT,       FIELD_KRB5_SERVICE,           FIELD_KRB5_REALM,
    FIELD_KRB5_ENCRYPTION,   FIELD_KRB5_TICKET_ENCRYPTION, FIELD_PAYLOAD};

static const number_name message_types[] = {{10, "AS_REQ"},  {11, "AS_REP"}, {12, "TGS_REQ"},
                                            {13, "TGS_REP"}, {30, "ERROR"},  {0, NULL}};

/* From RFC 4120, section 7.5.9. */
static const number_name errors[] = {{0, "KDC_ERR_NONE"},
                                     {1, "KDC_ERR_NAME_EXP"},
                                     {2, "KDC_ERR_SERVICE_EXP"},
                                     {3, "KDC_ERR_BAD_PVNO"},
                                     {4, "KDC_ERR_C_OLD_MAST_KVNO"},
                                     {5, "KDC_ERR_S_OLD_MAST_KVNO"},
                                     {6, "KDC_ERR_C_PRINCIPAL_UNKNOWN"},
                                     {7, "KDC_ERR_S_PRINCIPAL_UNKNOWN"},
                                     {8, "KDC_ERR_PRINCIPAL_NOT_UNIQUE"},
                                     {9, "KDC_ERR_NULL_KEY"},
                                     {10, "KDC_ERR_CANNOT_POSTDATE"},
                                     {11, "KDC_ERR_NEVER_VALID"},
                                     {12, "KDC_ERR_POLICY"},
                                     {13, "KDC_ERR_BADOPTION"},
                                     {14, "KDC_ERR_ETYPE_NOSUPP"},
                                     {15, "KDC_ERR_SUMTYPE_NOSUPP"},
                                     {16, "KDC_ERR_PADATA_TYPE_NOSUPP"},
                                     {17, "KDC_ERR_TRTYPE_NOSUPP"},
                                     {18, "KDC_ERR_CLIENT_REVOKED"},
                                     {19, "KDC_ERR_SERVICE_REVOKED"},
                                     {20, "KDC_ERR_TGT_REVOKED"},
                                     {21, "KDC_ERR_CLIENT_NOTYET"},
                                     {22, "KDC_ERR_SERVICE_NOTYET"},
                                     {23, "KDC_ERR_KEY_EXPIRED"},
                                     {24, "KDC_ERR_PREAUTH_FAILED"},
                                     {25, "KDC_ERR_PREAUTH_REQUIRED"},
                                     {26, "KDC_ERR_SERVER_NOMATCH"},
                                     {27, "KDC_ERR_MUST_USE_USER2USER"},
                                     {28, "KDC_ERR_PATH_NOT_ACCEPTED"},
                                     {29, "KDC_ERR_SVC_UNAVAILABLE"},
                                     {31, "KRB_AP_ERR_BAD_INTEGRITY"},
                                     {32, "KRB_AP_ERR_TKT_EXPIRED"},
                                     {33, "KRB_AP_ERR_TKT_NYV"},
                                     {34, "KRB_AP_ERR_REPEAT"},
                                     {35, "KRB_AP_ERR_NOT_US"},
                                     {36, "KRB_AP_ERR_BADMATCH"},
                                     {37, "KRB_AP_ERR_SKEW"},
                                     {38, "KRB_AP_ERR_BADADDR"},
                                     {39, "KRB_AP_ERR_BADVERSION"},
                                     {40, "KRB_AP_ERR_MSG_TYPE"},
                                     {41, "KRB_AP_ERR_MODIFIED"},
                                     {42, "KRB_AP_ERR_BADORDER"},
                                     {44, "KRB_AP_ERR_BADKEYVER"},
                                     {45, "KRB_AP_ERR_NOKEY"},
                                     {46, "KRB_AP_ERR_MUT_FAIL"},
                                     {47, "KRB_AP_ERR_BADDIRECTION"},
                                     {48, "KRB_AP_ERR_METHOD"},
                                     {49, "KRB_AP_ERR_BADSEQ"},
                                     {50, "KRB_AP_ERR_INAPP_CKSUM"},
                                     {51, "KRB_AP_PATH_NOT_ACCEPTED"},
                                     {52, "KRB_ERR_RESPONSE_TOO_BIG"},
                                     {60, "KRB_ERR_GENERIC"},
                                     {61, "KRB_ERR_FIELD_TOOLONG"},
                                     {68, "KDC_ERR_WRONG_REALM"},
                                     {0, NULL}};

static direction sender_of(const tx_view *tx)
{
    return tx->field_counts[TO_SERVER] ? TO_SERVER : TO_CLIENT;
}

static void put_principal(json_writer *json, const char *key, const tx_view *tx, field_id id)
{
    const span name = find_field(tx, sender_of(tx), id);
    json_put_span(json, key, name.bytes ? name : span_of("<empty>"));
}

static void put_encryption(json_writer *json, const char *key, const char *weakness_key,
                           uint32_t number)
{
    const encryption_type *known = find_encryption_type(number);
    short_text text;
    snprintf(text, sizeof text, "%d", (int32_t)number);
    json_put_text(json, key, known ? known->name : text);
    json_put_bool(json, weakness_key, is_weak_encryption(number));
}

static bool is_message(const tx_view *tx)
{
    return find_field(tx, sender_of(tx), FIELD_KRB5_MESSAGE_TYPE).bytes;
}

static void put_kerberos(json_writer *json, const tx_view *tx)
{
    const direction dir = sender_of(tx);
    uint32_t number;
    if (!is_message(tx))
        return;
    json_begin_object(json, "krb5");
    put_named_field(json, "msg_type", "KRB_", message_types, tx, dir, FIELD_KRB5_MESSAGE_TYPE);
    if (find_number(tx, dir, FIELD_KRB5_FAILED_REQUEST, &number) && number)
        put_name(json, "failed_request", "KRB_", message_types, number);
    put_named_field(json, "error_code", "", errors, tx, dir, FIELD_KRB5_ERROR_CODE);
    put_principal(json, "cname", tx, FIELD_KRB5_CLIENT);
    put_principal(json, "realm", tx, FIELD_KRB5_REALM);
    put_principal(json, "sname", tx, FIELD_KRB5_SERVICE);
    if (find_number(tx, dir, FIELD_KRB5_ENCRYPTION, &number)) {
        put_encryption(json, "encryption", "weak_encryption", number);
    } else {
        json_put_text(json, "encryption", "<none>");
        json_put_bool(json, "weak_encryption", false);
    }
    if (find_number(tx, dir, FIELD_KRB5_TICKET_ENCRYPTION, &number))
        put_encryption(json, "ticket_encryption", "ticket_weak_encryption", number);
    json_end_object(json);
}

const tx_logger kerberos_logger = {EVENT_KRB5, fields, put_kerberos, is_message};
