/* A dictionary's expressions. Only their sources are saved, so loading compiles them again. */
#ifndef GILLNET_DICTIONARY_EXPRESSIONS_H
#define GILLNET_DICTIONARY_EXPRESSIONS_H

#include "lib/dictionary/dict.h"
#include "lib/regex/regexes.h"

struct gn_expressions {
    struct gn_regexes regexes;
    gillnet_dict *literals; /* their ids are the factors' numbers; NULL if there are none */
};

/* Sets dict->expressions, if its patterns have any. `options` is NULL for a loaded index, whose
 * refusals have been heard already. */
gillnet_status gn_compile_expressions(gillnet_dict *dict, const gillnet_compile_options *options,
                                      gillnet_error *error);
void gn_expressions_free(struct gn_expressions *expressions);

#endif
