/* byte_test, byte_jump, byte_extract and byte_math. */
#include "ids/rules/draft.h"

/* Suricata reads octal in byte_test, and not in its kin. */
static bool read_value(draft *self, span text, step *to)
{
    byte_reading *out = &to->bytes;
    out->value_variable = find_variable(self, text);
    return out->value_variable ||
           (to->kind == STEP_BYTE_TEST ? read_c_number : read_unsigned)(self, text, &out->value);
}

static bool name_result(draft *self, span name, byte_reading *out)
{
    if (name.size == 0)
        return reject(self, "it needs a variable's name");
    if (self->variable_count == MAX_RULE_VARIABLES)
        return reject(self, "more than the limit of %d variables", MAX_RULE_VARIABLES);
    self->variables[self->variable_count++] = name;
    out->result_variable = (uint8_t)self->variable_count;
    return true;
}

static bool read_operation(draft *self, span text, const char *words, const char *codes,
                           byte_reading *out)
{
    int index;
    if (!read_word(self, text, words, &index))
        return false;
    out->operation = codes[index];
    return true;
}

static bool parse_argument(draft *self, span argument, step *out)
{
    enum {
        RELATIVE,
        BIG,
        LITTLE,
        ENDIAN,
        STRING,
        HEX,
        DEC,
        OCT,
        ALIGN,
        BEGINNING,
        END,
        MULTIPLIER,
        POST_OFFSET,
        BITMASK,
        BYTES,
        OFFSET,
        OPER,
        RVALUE,
        RESULT,
        DCE
    };
    byte_reading *reading = &out->bytes;
    const span name = next_word(&argument);
    const int word = find_word(name, "relative|big|little|endian|string|hex|dec|oct|align|"
                                     "from_beginning|from_end|multiplier|post_offset|bitmask|"
                                     "bytes|offset|oper|rvalue|result|dce");
    int64_t alignment = 4;
    switch (word) {
    case RELATIVE:
        out->relative = true;
        return true;
    case BIG:
    case LITTLE:
        reading->is_little_endian = word == LITTLE;
        return true;
    case ENDIAN:
    case STRING:
        reading->is_text |= word == STRING;
        return argument.size == 0 ||
               (find_word(argument, "big|little|hex|dec|oct") >= 0
                    ? parse_argument(self, argument, out)
                    : reject(self, "'%.*s' is not supported", QUOTED(argument)));
    case HEX:
    case DEC:
    case OCT:
        reading->base = word == HEX ? 16 : word == DEC ? 10 : 8;
        return true;
    case ALIGN:
        if (argument.size && !read_integer(self, argument, 2, 4, &alignment))
            return false;
        reading->alignment = (uint8_t)alignment;
        return true;
    case BEGINNING:
    case END:
        reading->origin = word == END ? FROM_END : FROM_BEGINNING;
        return true;
    case MULTIPLIER:
        return read_count(self, argument, 1, &reading->multiplier);
    case POST_OFFSET:
        return read_operand(self, argument, -INT32_MAX, &reading->post_offset);
    case BITMASK:
        return read_count(self, argument, 1, &reading->mask);
    case BYTES:
        return read_operand(self, argument, 1, &reading->size);
    case OFFSET:
        return read_operand(self, argument, -INT32_MAX, &reading->offset);
    case OPER:
        return read_operation(self, argument, "+|-|*|/|<<|>>", "+-*/lg", reading);
    case RVALUE:
        return read_value(self, argument, out);
    case RESULT:
        return name_result(self, argument, reading);
    case DCE:
        reading->has_field_order = true;
        return require_protocols(self, field_kinds[FIELD_DCERPC_STUB].protocols);
    default:
        return reject(self, "'%.*s' is not supported", QUOTED(name));
    }
}

static bool parse_comparison(draft *self, span *value, step *out)
{
    span relation = next_argument(value);
    out->negated = take_prefix(&relation, "!");
    return read_operation(self, relation.size ? relation : span_of("="), "=|<|>|<=|>=|&|^",
                          "=<>lg&^", &out->bytes) &&
           read_value(self, next_argument(value), out);
}

static bool read_offset(draft *self, span text, step *to)
{
    operand *offset = &to->bytes.offset;
    if (!read_operand(self, text, -INT32_MAX, offset))
        return false;
    uint64_t number;
    if (to->kind == STEP_BYTE_TEST && span_starts(text, "0") && read_c_number(self, text, &number))
        offset->constant = (int32_t)number;
    return true;
}

static bool parse_bytes(draft *self, span value, int kind)
{
    step added = {kind, .bytes = {.multiplier = 1, .base = kind >= STEP_BYTE_EXTRACT ? 10 : 0}};
    byte_reading *reading = &added.bytes;
    if (kind != STEP_BYTE_MATH &&
        (!read_operand(self, next_argument(&value), 0, &reading->size) ||
         (kind == STEP_BYTE_TEST && !parse_comparison(self, &value, &added)) ||
         !read_offset(self, next_argument(&value), &added) ||
         (kind == STEP_BYTE_EXTRACT && !name_result(self, next_argument(&value), reading))))
        return false;
    while (value.size) {
        if (!parse_argument(self, next_argument(&value), &added))
            return false;
    }
    if (kind == STEP_BYTE_MATH &&
        !(reading->size.is_set && reading->operation && reading->result_variable))
        return reject(self, "it needs bytes, offset, oper, rvalue and result");
    if (reading->size.constant > (reading->is_text ? 23 : 8))
        return reject(self, "a number cannot be %d bytes long", reading->size.constant);
    return add_step(self, clause_for(self, added.relative), added);
}

static bool parse_asn1(draft *self, span value, int detail)
{
    (void)detail;
    enum { BIT_STRINGS, REALS, LENGTH, ABSOLUTE, RELATIVE };
    step added = {STEP_ASN1, .asn1.longest = UINT32_MAX};
    for (value = unquote(value); value.size;) {
        for (span words = next_argument(&value); words.size;) {
            int word;
            int64_t number = 0;
            if (!read_word(self, next_word(&words),
                           "bitstring_overflow|double_overflow|oversize_length|absolute_offset|"
                           "relative_offset",
                           &word) ||
                (word >= LENGTH &&
                 !read_integer(self, next_word(&words), word == RELATIVE ? INT32_MIN : 0, INT32_MAX,
                               &number)))
                return false;
            added.asn1.bit_strings |= word == BIT_STRINGS;
            added.asn1.reals |= word == REALS;
            added.asn1.longest = word == LENGTH ? (uint32_t)number : added.asn1.longest;
            added.asn1.offset = word > LENGTH ? (int32_t)number : added.asn1.offset;
            added.relative |= word == RELATIVE;
        }
    }
    if (!added.asn1.bit_strings && !added.asn1.reals && added.asn1.longest == UINT32_MAX)
        return reject(self, "it needs something to check");
    return add_step(self, clause_on(self, FIELD_PAYLOAD), added);
}

static bool parse_ftp_bounce(draft *self, span value, int detail)
{
    (void)value, (void)detail;
    const step is_port = {STEP_REGEX, .regex = add_regex(self, span_of("^PORT$"), span_of("i"))};
    return is_port.regex && add_step(self, clause_on(self, FIELD_FTP_COMMAND), is_port) &&
           add_step(self, clause_on(self, FIELD_FTP_ARGUMENT), (step){.kind = STEP_FTP_BOUNCE});
}

const keyword byte_keywords[] = {
    {"byte_test", parse_bytes, STEP_BYTE_TEST, "compare a number in the buffer"},
    {"byte_jump", parse_bytes, STEP_BYTE_JUMP, "move on by one"},
    {"byte_extract", parse_bytes, STEP_BYTE_EXTRACT, "keep one in a variable"},
    {"byte_math", parse_bytes, STEP_BYTE_MATH, "compute a variable from one"},
    {"asn1", parse_asn1, 0, "a value in BER that is too long, or malformed"},
    {"ftpbounce", parse_ftp_bounce, 0, "FTP's PORT names an address that is not the client's"},
    {0}};
