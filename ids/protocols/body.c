#include "ids/protocols/body.h"

#include "ids/protocols/decompressor.h"

/* Suricata undoes two codings. The rest are guesses. */
enum {
    MOST_CODINGS = 4,
    PROOF_SIZE = 512, /* plain text does not decompress to this much by chance */
    LONGEST_TRAILER = 8,
    INNER_FACTOR = 16 /* times the body limit: what one coding may pass to the next */
};

typedef struct coding_layer {
    struct coding_layer *inner;
    coding_kind kind;
    decompressor *running;
    inflation state;
    bool is_proven;
    buffer input; /* kept until the coding is proven */
    size_t produced, unused, memory;
} coding_layer;

static bool find_coding(span name, coding_kind *out)
{
    name = span_after(name, span_starts_like(name, "x-") ? 2 : 0);
    *out = span_is_like(name, "br")     ? CODING_BROTLI
           : span_is_like(name, "lzma") ? CODING_LZMA
                                        : CODING_DEFLATE;
    return *out != CODING_DEFLATE || span_is_like(name, "gzip") || span_is_like(name, "deflate");
}

void body_add_codings(session *owner, http_body *self, span names)
{
    size_t count = 0;
    for (const coding_layer *each = self->outermost; each; each = each->inner)
        count++;
    for (span listed = {0}; listed.size || names.size;) {
        if (listed.size == 0) {
            span item = span_split(&names, ',');
            listed = span_split(&item, ';');
        }
        coding_kind kind; /* Suricata also takes a space between two */
        if (!find_coding(span_trim(span_split(&listed, ' ')), &kind))
            continue;
        if (count++ == MOST_CODINGS) {
            owner->shared->counts->of[COUNT_LAYER_LIMIT]++;
            return;
        }
        coding_layer *added = allocate_zeroed(sizeof *added);
        *added = (coding_layer){self->outermost, .kind = kind};
        self->outermost = added;
    }
}

static void count_memory(session *owner, coding_layer *layer)
{
    owner->parser_memory -= layer->memory;
    layer->memory =
        layer->input.capacity + (layer->running ? decompressor_memory(layer->running) : 0);
    owner->parser_memory += layer->memory;
}

static void stop_layer(coding_layer *layer, inflation state)
{
    layer->state = state;
    decompressor_free(layer->running);
    layer->running = NULL;
}

static bool feed_layer(session *owner, http_body *self, coding_layer *layer, span piece);

static bool decompress(session *owner, http_body *self, coding_layer *layer, span *piece)
{
    const size_t most = owner->shared->body_limit * INNER_FACTOR;
    if (!layer->running)
        layer->running =
            decompressor_create(layer->kind, layer->inner ? most : owner->shared->body_limit);
    for (span out = *piece; layer->state == INFLATION_GOES_ON && out.size;) {
        const inflation result = decompressor_run(layer->running, piece, &out);
        layer->produced += out.size;
        layer->is_proven |= layer->produced >= PROOF_SIZE;
        if (out.size && !feed_layer(owner, self, layer->inner, out))
            return false;
        if (layer->inner && layer->produced > most) {
            owner->shared->counts->of[COUNT_BODY_LIMIT]++;
            return false;
        }
        if (result != INFLATION_GOES_ON)
            stop_layer(layer, result);
    }
    return true;
}

/* `layer` is NULL past the innermost. */
static bool feed_layer(session *owner, http_body *self, coding_layer *layer, span piece)
{
    if (!layer)
        return collect_body(owner, &self->decoded, piece);
    span rest = piece;
    bool has_room = layer->state != INFLATION_GOES_ON || decompress(owner, self, layer, &rest);
    layer->unused += rest.size;
    if (layer->is_proven) {
        buffer_free(&layer->input);
    } else {
        const size_t room = owner->shared->body_limit - layer->input.size;
        append_span(&layer->input, span_first(piece, room));
        /* While it still decompresses, padding must not use up the limit. */
        if (has_room && piece.size > room && layer->state != INFLATION_GOES_ON) {
            owner->shared->counts->of[COUNT_BODY_LIMIT]++;
            has_room = false;
        }
    }
    count_memory(owner, layer);
    return has_room;
}

bool body_add(session *owner, http_body *self, span piece)
{
    return feed_layer(owner, self, self->outermost, piece);
}

bool body_skip(session *owner, http_body *self, uint64_t size)
{
    coding_layer *layer = self->outermost;
    if (!layer)
        return collect_gap(owner, &self->decoded, size, owner->shared->body_limit);
    stop_layer(layer, INFLATION_FAILED);
    if (!layer->is_proven)
        append_filler(&layer->input, MIN(size, owner->shared->body_limit - layer->input.size));
    count_memory(owner, layer);
    return true;
}

span body_if_plain(const http_body *self)
{
    for (const coding_layer *layer = self->outermost; layer; layer = layer->inner) {
        const span input = buffer_span(&layer->input);
        const bool has_ended = layer->state == INFLATION_ENDED && layer->unused <= LONGEST_TRAILER;
        const bool is_gzip = layer->kind == CODING_DEFLATE && span_starts(input, "\x1f\x8b");
        if (!layer->is_proven &&
            (layer->produced > 0) + has_ended + is_gzip < 2) /* any two suffice */
            return input;
    }
    return (span){0};
}

void body_free(session *owner, http_body *self)
{
    release_body(owner, &self->decoded);
    for (coding_layer *layer; (layer = self->outermost); free(layer)) {
        self->outermost = layer->inner;
        owner->parser_memory -= layer->memory;
        decompressor_free(layer->running);
        buffer_free(&layer->input);
    }
}
