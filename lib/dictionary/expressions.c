#include "lib/dictionary/expressions.h"

#include "lib/base/status.h"

static enum gn_case_rule case_rule(const struct gn_patterns *patterns, size_t id)
{
    return patterns->letter_case == GILLNET_CASE_FOLD             ? GN_TURKISH_FOLD
           : patterns->letter_case == GILLNET_CASE_IGNORE_UNICODE ? GN_UPPER_CASE
           : gn_ignores_case(patterns, id)                        ? GN_ASCII_CASE
                                                                  : GN_EXACT_CASE;
}

static gillnet_status add_all(struct gn_compiler *compiler, const struct gn_patterns *patterns,
                              const gillnet_compile_options *options, gillnet_error *error)
{
    for (uint32_t id = 0; id < patterns->count; id++)
        if (gn_is_expression(gn_pattern_kind(patterns, id)))
            gn_compiler_preview(compiler, gn_string(patterns->strings, id));
    for (uint32_t id = 0; id < patterns->count; id++) {
        const struct gn_source source = {gn_string(patterns->strings, id), id,
                                         gn_pattern_kind(patterns, id), case_rule(patterns, id)};
        struct gn_refusal refusal = {0};
        if (gn_is_expression(source.kind) && !gn_compiler_add(compiler, source, &refusal))
            return gn_fail_memory(error, "the expressions");
        if (refusal.reason && options &&
            !(options->on_refusal &&
              options->on_refusal(options->context, id, refusal.column, refusal.reason)))
            return gn_fail(error, GILLNET_INVALID_ARGUMENT, "expression %u, column %zu: %s", id,
                           refusal.column, refusal.reason);
    }
    return gn_compiler_finish(compiler) ? GILLNET_OK : gn_fail_memory(error, "the expressions");
}

static gillnet_status compile_literals(struct gn_expressions *expressions, size_t threads,
                                       gillnet_error *error)
{
    const size_t count = expressions->regexes.literals.ends.count;
    if (!count)
        return GILLNET_OK;
    gillnet_bytes *literals = malloc(count * (sizeof *literals + 1));
    if (!literals)
        return gn_fail_memory(error, "the expressions' literals");
    uint8_t *cases = (uint8_t *)(literals + count);
    for (uint32_t i = 0; i < count; i++) {
        bool ignores_case;
        literals[i] = gn_literal(&expressions->regexes, i, &ignores_case);
        cases[i] = ignores_case;
    }
    const gillnet_compile_options options = {sizeof options, .ignore_ascii_case = cases,
                                             .threads = threads};
    const gillnet_status status =
        gillnet_dict_compile(literals, count, &options, &expressions->literals, error);
    free(literals);
    return status;
}

gillnet_status gn_compile_expressions(gillnet_dict *dict, const gillnet_compile_options *options,
                                      gillnet_error *error)
{
    const struct gn_patterns *patterns = &dict->patterns;
    if (!patterns->has_expressions)
        return GILLNET_OK;
    if (patterns->normalization)
        return gn_fail(error, GILLNET_INVALID_ARGUMENT,
                       "normalization is for fixed strings, not for expressions");
    struct gn_expressions *expressions = dict->expressions = calloc(1, sizeof *expressions);
    struct gn_compiler *compiler =
        expressions
            ? gn_compiler_create(&expressions->regexes, patterns->characters, patterns->boundary,
                                 patterns->strings.offsets[patterns->count])
            : NULL;
    if (!compiler)
        return gn_fail_memory(error, "the expressions");
    const gillnet_status status = add_all(compiler, patterns, options, error);
    gn_compiler_free(compiler);
    return status == GILLNET_OK
               ? compile_literals(expressions, options ? options->threads : 0, error)
               : status;
}

void gn_expressions_free(struct gn_expressions *expressions)
{
    if (!expressions)
        return;
    gn_regexes_free(&expressions->regexes);
    gillnet_dict_free(expressions->literals);
    free(expressions);
}
