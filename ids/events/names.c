#include "ids/events/names.h"

#include <stdio.h>

const char *find_name(const number_name *names, uint32_t number)
{
    while (names->name && names->number != number)
        names++;
    return names->name;
}

void put_name(json_writer *json, const char *key, const char *prefix, const number_name *names,
              uint32_t number)
{
    const char *name = find_name(names, number);
    short_text text;
    if (name)
        snprintf(text, sizeof text, "%s%s", prefix, name);
    else
        snprintf(text, sizeof text, "%u", number);
    json_put_text(json, key, text);
}

void put_named_field(json_writer *json, const char *key, const char *prefix,
                     const number_name *names, const tx_view *tx, direction dir, field_id id)
{
    uint32_t number;
    if (find_number(tx, dir, id, &number))
        put_name(json, key, prefix, names, number);
}
