#include "characters.h"

#include <locale.h>
#include <wctype.h>

typedef struct range {
    uint32_t first;
    uint32_t last;
} range;

static const range spaceless[] = {
    {0x0E01, 0x0E30}, {0x3041, 0x3096}, {0x30A1, 0x30FA}, {0x4E00, 0x9FA5}, {0x20000, 0x2A6D6},
};

static const range settled[] = {
    {0x0000, 0x017F}, {0x01C4, 0x01CC}, {0x023A, 0x023A},   {0x0250, 0x0250},   {0x0301, 0x0301},
    {0x0345, 0x0345}, {0x0391, 0x03C9}, {0x0400, 0x045F},   {0x0660, 0x0669},   {0x1C80, 0x1C80},
    {0x1E9E, 0x1E9E}, {0x1FBE, 0x1FBE}, {0x2010, 0x2027},   {0x20AC, 0x20AC},   {0x212A, 0x212A},
    {0x2C65, 0x2C65}, {0x2C6F, 0x2C6F}, {0x3001, 0x3002},   {0xAC00, 0xD7A3},   {0xFF21, 0xFF3A},
    {0xFF41, 0xFF5A}, {0xFFFD, 0xFFFD}, {0x10400, 0x1044F}, {0x1F600, 0x1F64F},
};

static locale_t utf8_locale;

__attribute__((constructor)) static void open_locale(void)
{
    utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    require(utf8_locale != (locale_t)0, "the locale C.UTF-8");
}

static bool within(const range *ranges, size_t count, uint32_t code)
{
    for (size_t i = 0; i < count; i++)
        if (code >= ranges[i].first && code <= ranges[i].last)
            return true;
    return false;
}

size_t character_after(const unsigned char *edge, const unsigned char *end, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (edge >= end)
        return 0;
    *code = edge[0];
    if (edge[0] < 0x80)
        return 1;
    size_t length = 0;
    while (length < 8 && edge[0] & 0x80 >> length)
        length++;
    if (length < 2 || length > 4 || length > (size_t)(end - edge))
        return 0;
    *code &= 0x7Fu >> length;
    for (size_t i = 1; i < length; i++) {
        if (edge[i] >> 6 != 2)
            return 0;
        *code = *code << 6 | (edge[i] & 0x3Fu);
    }
    const bool surrogate = *code >= 0xD800 && *code <= 0xDFFF;
    return *code >= least[length] && *code <= 0x10FFFF && !surrogate ? length : 0;
}

size_t character_before(const unsigned char *begin, const unsigned char *edge, uint32_t *code)
{
    for (size_t length = 1; length <= 4 && length <= (size_t)(edge - begin); length++)
        if (character_after(edge - length, edge, code) == length)
            return length;
    return 0;
}

void append_character(buffer *to, uint32_t code)
{
    static const unsigned char leads[] = {0, 0xC0, 0xE0, 0xF0};
    const int trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    append_run(to, (int)(leads[trailing] | code >> 6 * trailing), 1);
    for (int i = trailing - 1; i >= 0; i--)
        append_run(to, (int)(0x80 | (code >> 6 * i & 0x3F)), 1);
}

uint32_t upper_case(uint32_t code)
{
    return towupper_l(code, utf8_locale);
}

bool is_word_character(uint32_t code)
{
    return code == '_' || iswalnum_l(code, utf8_locale);
}

bool is_spaceless(uint32_t code)
{
    return within(spaceless, COUNT_OF(spaceless), code);
}

void break_unsettled_characters(unsigned char *text, size_t size)
{
    for (size_t at = 0; at < size; at++) {
        uint32_t code;
        if (character_after(text + at, text + size, &code) > 1 && !is_spaceless(code) &&
            !within(settled, COUNT_OF(settled), code))
            text[at] = 0xFF;
    }
}
