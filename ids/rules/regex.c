#include "ids/rules/regex.h"

#include "ids/rules/linear_regex.h"
#include "ids/util/memory.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { FIRST_STACK = 32 * 1024, LARGEST_STACK = 8 * 1024 * 1024 };
enum { RECENT_SEARCHES = 8 }; /* more than one rule is likely to have expressions */

struct regex {
    pcre2_code *code;
    linear_regex *linear;
    pthread_mutex_t lock;
    atomic_bool is_prepared;
};

struct regex_runner {
    pcre2_match_data *match;
    pcre2_match_context *context;
    pcre2_jit_stack *stack;
    counters *counts;
    struct recent_search {
        const regex *compiled;
        const uint8_t *end; /* of its subject */
    } recent[RECENT_SEARCHES];
    size_t search_count;
};

regex *regex_compile(span pattern, span flags, char *reason, size_t reason_size)
{
    static const char letters[] = "ismxAEG";
    static const uint32_t meanings[] = {PCRE2_CASELESS, PCRE2_DOTALL,   PCRE2_MULTILINE,
                                        PCRE2_EXTENDED, PCRE2_ANCHORED, PCRE2_DOLLAR_ENDONLY,
                                        PCRE2_UNGREEDY};
    uint32_t options = PCRE2_NEVER_UTF;
    for (size_t i = 0; i < COUNT_OF(meanings); i++) {
        if (memchr(flags.bytes, letters[i], flags.size))
            options |= meanings[i];
    }
    int error;
    PCRE2_SIZE place;
    pcre2_code *code = pcre2_compile(pattern.bytes, pattern.size, options, &error, &place, NULL);
    if (!code) {
        if (error == PCRE2_ERROR_HEAP_FAILED)
            exit_out_of_memory();
        PCRE2_UCHAR message[160];
        pcre2_get_error_message(error, message, sizeof message);
        snprintf(reason, reason_size, "%s, at offset %zu", (const char *)message, place);
        return NULL;
    }
    regex *compiled = allocate_zeroed(sizeof *compiled);
    uint32_t may_match_empty = true;
    pcre2_pattern_info(code, PCRE2_INFO_MATCHEMPTY, &may_match_empty);
    *compiled = (regex){code, linear_regex_create(pattern, flags, may_match_empty),
                        PTHREAD_MUTEX_INITIALIZER, false};
    return compiled;
}

void regex_free(regex *compiled)
{
    pcre2_code_free(compiled->code);
    linear_regex_free(compiled->linear);
    free(compiled);
}

regex_runner *regex_runner_create(counters *counts)
{
    regex_runner *runner = allocate_zeroed(sizeof *runner);
    *runner = (regex_runner){
        allocated(pcre2_match_data_create(2, NULL)), allocated(pcre2_match_context_create(NULL)),
        pcre2_jit_stack_create(FIRST_STACK, LARGEST_STACK, NULL), .counts = counts};
    pcre2_set_match_limit(runner->context, MAX_REGEX_WORK);
    pcre2_set_heap_limit(runner->context, LARGEST_STACK / 1024);
    pcre2_jit_stack_assign(runner->context, NULL, runner->stack);
    return runner;
}

void regex_runner_free(regex_runner *runner)
{
    pcre2_match_data_free(runner->match);
    pcre2_match_context_free(runner->context);
    pcre2_jit_stack_free(runner->stack);
    free(runner);
}

/* Most expressions are never reached, so machine code is made on first use. Where that fails,
 * PCRE2 interprets. */
static void prepare(regex *compiled)
{
    if (atomic_load_explicit(&compiled->is_prepared, memory_order_acquire))
        return;
    pthread_mutex_lock(&compiled->lock);
    if (!compiled->is_prepared)
        pcre2_jit_compile(compiled->code, PCRE2_JIT_COMPLETE);
    compiled->is_prepared = true;
    pthread_mutex_unlock(&compiled->lock);
}

static regex_result backtrack(regex_runner *runner, regex *compiled, span subject, size_t start,
                              size_t group, span *found)
{
    prepare(compiled);
    const int status = pcre2_match(compiled->code, subject.bytes, subject.size, start, 0,
                                   runner->match, runner->context);
    if (status == PCRE2_ERROR_NOMATCH)
        return REGEX_MISSED;
    if (status == PCRE2_ERROR_NOMEMORY)
        exit_out_of_memory();
    if (status < 0)
        return REGEX_GAVE_UP;
    const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(runner->match) + 2 * group;
    if ((status > 0 && (size_t)status <= group) || bounds[0] == PCRE2_UNSET)
        return REGEX_MISSED;
    *found = span_after(span_first(subject, bounds[1]), bounds[0]);
    return REGEX_FOUND;
}

/* Whether a rule seems to be trying the expression again, further on in the same buffer. */
static bool is_repeated(regex_runner *runner, const regex *compiled, span subject)
{
    const struct recent_search now = {compiled, subject.bytes + subject.size};
    for (size_t i = 0; i < RECENT_SEARCHES; i++) {
        if (runner->recent[i].compiled == now.compiled && runner->recent[i].end == now.end)
            return true;
    }
    runner->recent[runner->search_count++ % RECENT_SEARCHES] = now;
    return false;
}

/* The linear engine reads all of a subject, which at each of a rule's attempts would be quadratic.
 * So for those PCRE2 goes first, as it stops at its first match. The answer is the same. */
regex_result regex_search(regex_runner *runner, regex *compiled, span subject, size_t start,
                          size_t group, span *found)
{
    const bool is_linear_first = !group && !is_repeated(runner, compiled, subject);
    regex_result result = REGEX_GAVE_UP;
    if (is_linear_first)
        result = linear_regex_search(compiled->linear, subject, start, found);
    if (result == REGEX_GAVE_UP)
        result = backtrack(runner, compiled, subject, start, group, found);
    if (result == REGEX_GAVE_UP && !group && !is_linear_first)
        result = linear_regex_search(compiled->linear, subject, start, found);
    runner->counts->of[COUNT_REGEX_LIMIT] += result == REGEX_GAVE_UP;
    return result;
}
