#include "ids/flows/words.h"

#include "ids/flows/flow.h"

static void find_alphabet(const gillnet_dict *words, const gillnet_dict_info *info, bool *alphabet)
{
    enum { FIRST_HIGH = 128 };
    for (size_t id = 0; id < info->pattern_count; id++) {
        const gillnet_bytes word = gillnet_dict_pattern(words, id);
        for (size_t i = 0; i < word.length; i++) {
            bool *is_used = &alphabet[((const uint8_t *)word.bytes)[i]];
            if (!*is_used) /* a load is faster than a store */
                *is_used = true;
        }
    }
    /* A saved index does not say which of its words ignore case. */
    for (int upper = 'A'; upper <= 'Z'; upper++)
        alphabet[upper] = alphabet[to_lower(upper)] |= alphabet[upper];
    const bool folds = info->letter_case > GILLNET_CASE_IGNORE_ASCII;
    const bool is_ascii = !memchr(alphabet + FIRST_HIGH, true, FIRST_HIGH);
    if (info->has_indicators || info->forms || (!is_ascii && (folds || info->has_text)))
        memset(alphabet, true, FIRST_HIGH + FIRST_HIGH); /* it has other spellings */
    else if (folds)                                      /* the Kelvin sign is a K */
        memset(alphabet + FIRST_HIGH, true, FIRST_HIGH);
}

void describe_words(const gillnet_dict *words, tracker_settings *out)
{
    gillnet_dict_info info = {.struct_size = sizeof info};
    gillnet_dict_describe(words, &info);
    out->words_need_lines = info.has_expressions;
    out->word_lookback = info.has_expressions ? 1 : info.longest_match + info.context;
    const bool is_decided_at_its_end =
        info.boundary == GILLNET_BOUNDARY_NONE && !info.has_indicators && !info.allow_count;
    out->word_lookahead = is_decided_at_its_end ? 0 : info.context;
    /* An alert's payload is the whole text that was searched. */
    if (out->wanted || out->events.has_payload || info.has_expressions ||
        out->word_lookback > FREE_LOOKBACK)
        return;
    out->tail_size = out->word_lookback + out->word_lookahead;
    out->word_context = is_decided_at_its_end && !info.forms ? 0 : info.context;
    find_alphabet(words, &info, out->alphabet);
    const bool *unused = memchr(out->alphabet, false, sizeof out->alphabet);
    out->shortest_word = unused ? info.shortest_pattern : 1;
    if (!unused || out->word_context) /* a separator could pass for a boundary */
        return;
    out->margin = (uint16_t)out->word_lookback;
    out->separator = (uint8_t)(unused - out->alphabet);
}
