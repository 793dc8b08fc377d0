#include "fmm/operators.h"

#include "fmm/halves.h"
#include "fmm/quadrature.h"
#include "fmm/terms.h"

#include <math.h>
#include <stdlib.h>

enum { POWERS = NBC_MAX_ORDER + 1 };

static const double most_kept_bytes = 0x1p31;

/* Only cubes can have their axes swapped, and split matrices have had that done. Other translations
 * are just dealt out to the permutations, all of which then leave the axes as they are. */
static bool swaps_axes(const nbc_operator *made) {
    return nbc_has_cubes(made->key.of.aspect) && !nbc_is_split(&made->key);
}

static const int *axes_of(const nbc_operator *made, int64_t permutation) {
    return nbc_permutations[swaps_axes(made) ? permutation : 0];
}

static nbc_status upload_matrices(nbc_context *context, nbc_operator *made,
                                  const nbc_classes *classes) {
    const size_t real = nbc_real_size(made->key.is_double);
    nbc_buffer *matrices = &made->buffers.matrices;
    size_t end = 0;
    for (const nbc_class *class = classes->of; class < classes->of + classes->count; class ++) {
        end += (size_t) class->numbers * real;
    }
    NBC_TRY(nbc_reserve(matrices, context->device, end));
    for (const nbc_class *class = classes->of; class < classes->of + classes->count; class ++) {
        NBC_TRY(nbc_write(matrices, (size_t) class->start * real, class->blocks,
                          (size_t) class->numbers * real));
    }
    return NBC_OK;
}

static int largest_first(const void *a, const void *b) {
    const nbc_translation *x = a;
    const nbc_translation *y = b;
    if (x->size != y->size) return y->size - x->size;
    return x->start != y->start ? x->start - y->start : x->flips - y->flips;
}

/* Several permutations and mirrorings can reach the same offset. Only the first is listed. */
static nbc_status upload_translations(nbc_context *context, nbc_operator *made,
                                      const nbc_classes *classes) {
    nbc_translation translations[NBC_FAR_OFFSETS];
    bool is_listed[7][7][7] = {{{false}}};
    int count = 0;
    for (int p = 0; p < NBC_PERMUTATIONS; p++) {
        made->by_permutation[p].first = count;
        for (int at = 0; at < classes->count * 8; at++) {
            const nbc_class *class = &classes->of[at / 8];
            nbc_translation how = {.flips = at % 8, .size = class->size, .start = class->start};
            if (!swaps_axes(made) && at / 8 % NBC_PERMUTATIONS != p) continue;
            for (int i = 0; i < 3; i++) {
                how.to_source[axes_of(made, p)[i]] =
                    class->offset[i] * (how.flips >> i & 1 ? -1 : 1);
            }
            bool *listed =
                &is_listed[how.to_source[0] + 3][how.to_source[1] + 3][how.to_source[2] + 3];
            if (!*listed) translations[count++] = how;
            *listed = true;
        }
        made->by_permutation[p].count = count - made->by_permutation[p].first;
        qsort(translations + made->by_permutation[p].first, (size_t)made->by_permutation[p].count,
              sizeof *translations, largest_first);
    }
    return nbc_upload(&made->buffers.translations, context->device, translations,
                      sizeof translations);
}

static nbc_status upload_lattice(nbc_context *context, nbc_operator *made,
                                 const nbc_classes *classes) {
    const size_t bytes = (size_t)classes->count * sizeof(nbc_translation);
    NBC_TRY(nbc_reserve(&context->staging, context->host, bytes));
    nbc_translation *translations = context->staging.handle;
    for (int c = 0; c < classes->count; c++) {
        translations[c] =
            (nbc_translation){.size = classes->of[c].size, .start = classes->of[c].start};
    }
    return nbc_upload(&made->buffers.translations, context->device, translations, bytes);
}

static nbc_status upload_places(nbc_context *context, nbc_operator *made) {
    nbc_buffer *staging = &context->staging;
    const size_t bytes = (size_t)(NBC_PERMUTATIONS * made->padded_terms) * sizeof(int32_t);
    NBC_TRY(nbc_reserve(staging, context->host, bytes));
    for (int64_t at = 0; at < NBC_PERMUTATIONS * made->padded_terms; at++) {
        const int index = (int)(at % made->padded_terms);
        const bool is_padding = index >= terms_up_to((int)made->key.of.order);
        ((int32_t *)staging->handle)[at] =
            is_padding ? 0 : 3 * nbc_permute_term(axes_of(made, at / made->padded_terms), index);
    }
    return nbc_upload(&made->buffers.places, context->device, staging->handle, bytes);
}

/* Mirroring an axis changes the sign of its odd powers. */
static nbc_status upload_signs(nbc_context *context, nbc_operator *made, const double *scales) {
    nbc_buffer *staging = &context->staging;
    const size_t bytes = (size_t)(8 * made->padded_terms) * nbc_real_size(made->key.is_double);
    NBC_TRY(nbc_reserve(staging, context->host, bytes));
    for (int64_t at = 0; at < 8 * made->padded_terms; at++) {
        const term t = term_at((int)(at % made->padded_terms));
        const int64_t flips = at / made->padded_terms;
        const int64_t is_odd =
            (flips & t.power[0]) ^ (flips >> 1 & t.power[1]) ^ (flips >> 2 & t.power[2]);
        const int64_t degree = nbc_min(degree_of(t), made->key.of.order);
        const double size = nbc_is_split(&made->key) ? scales[degree] : 1;
        nbc_put_real(staging->handle, made->key.is_double, at, is_odd & 1 ? -size : size);
    }
    return nbc_upload(&made->buffers.signs, context->device, staging->handle, bytes);
}

static nbc_status lack_memory(nbc_context *context, const nbc_translation_key *key) {
    return NBC_FAIL(
        &context->error,
        "there is too little memory for the %d matrices of order %d: loosen the tolerance%s",
        nbc_count_classes(key), (int)key->order,
        key->top.level > 0 ? ", or repeat the sources to lengthen the shortest period" : "");
}

double nbc_uncut_bytes(const nbc_operator_key *key) {
    const int terms = terms_up_to((int)key->of.order);
    const double rows = (double)nbc_padded_rows(terms);
    if (nbc_is_split(key)) return NBC_CLASSES_OF_BOXES * (double)nbc_bytes_of_split_matrix(terms);
    return NBC_CLASSES_OF_CUBES * rows * rows * (double)nbc_real_size(key->is_double);
}

static nbc_status upload_operator(nbc_context *context, const nbc_classes *classes,
                                  nbc_operator *made) {
    nbc_class offsets[NBC_CLASSES_OF_BOXES];
    nbc_classes split = {0, offsets};
    double scales[POWERS] = {0};
    if (nbc_is_split(&made->key)) {
        NBC_TRY(nbc_upload_halves(context, &made->key, classes, &split, scales,
                                  &made->buffers.matrices));
        classes = &split;
    } else {
        NBC_TRY(upload_matrices(context, made, classes));
    }
    NBC_TRY((made->key.of.top.level > 0 ? upload_lattice : upload_translations)(context, made,
                                                                                classes));
    NBC_TRY(upload_places(context, made));
    return upload_signs(context, made, scales);
}

/* The attempt's need includes the uncut matrices of cubes in open space. Others are more, unless
 * they are split. */
static nbc_status make_operator(nbc_context *context, double budget, nbc_operator *made) {
    const nbc_operator_key *key = &made->key;
    const double most_bytes = nbc_is_split(key) ? INFINITY : fmax(budget, 0) + nbc_uncut_bytes(key);
    nbc_classes classes;
    const nbc_status status = nbc_make_classes(key, context->host->threads, most_bytes, &classes)
                                  ? upload_operator(context, &classes, made)
                                  : lack_memory(context, &key->of);
    nbc_free_classes(&classes);
    return status;
}

static void release_operator(nbc_operator *kept) {
    NBC_RELEASE_ALL(kept->buffers);
    *kept = (nbc_operator){0};
}

void nbc_release_operators(nbc_operators *operators) {
    for (int at = 0; at < NBC_KEPT_OPERATORS; at++) {
        release_operator(&operators->kept[at]);
    }
    nbc_release(&operators->transfer);
    nbc_release(&operators->rule);
}

size_t nbc_operator_bytes(const nbc_operators *operators) {
    size_t bytes = 0;
    for (int at = 0; at < NBC_KEPT_OPERATORS; at++) {
        bytes += operators->kept[at].buffers.matrices.capacity;
    }
    return bytes;
}

/* Drops those unused for longest, until there is a free place and the rest are within bounds. */
static nbc_operator *free_place(nbc_operators *operators) {
    const size_t bound = (size_t)fmin(most_kept_bytes, operators->budget);
    for (;;) {
        nbc_operator *place = NULL;
        nbc_operator *oldest = NULL;
        for (nbc_operator *kept = operators->kept; kept < operators->kept + NBC_KEPT_OPERATORS;
             kept++) {
            if (kept->last_used == 0) place = kept;
            if (kept->last_used > 0 && (!oldest || kept->last_used < oldest->last_used))
                oldest = kept;
        }
        if (!oldest || (place && nbc_operator_bytes(operators) <= bound)) return place;
        release_operator(oldest);
    }
}

nbc_status nbc_get_operator(nbc_context *context, nbc_operators *operators, nbc_operator_key key,
                            const nbc_operator **found) {
    for (nbc_operator *kept = operators->kept; kept < operators->kept + NBC_KEPT_OPERATORS;
         kept++) {
        if (kept->last_used > 0 && nbc_same_bytes(&kept->key, &key, sizeof key)) {
            kept->last_used = ++operators->uses;
            *found = kept;
            return NBC_OK;
        }
    }
    NBC_TRY(nbc_finish(context->device));
    const double start = nbc_now();
    nbc_operator made = {.key = key,
                         .last_used = ++operators->uses,
                         .padded_terms = nbc_padded_rows(terms_up_to((int)key.of.order))};
    nbc_operator *place = free_place(operators);
    const nbc_status status = make_operator(context, operators->budget, &made);
    if (status != NBC_OK) release_operator(&made);
    *place = made;
    *found = place;
    context->setup_seconds += nbc_now() - start;
    return status;
}

/* T_(a+1)((x + 1)/2) = (x + 1) T_a - T_(a-1), with x T_b = (T_(b+1) + T_|b-1|)/2. */
nbc_status nbc_upload_transfer(const nbc_attempt *attempt, nbc_operators *operators) {
    nbc_context *context = attempt->context;
    const bool is_double = attempt->plan->variant.is_double;
    double transfer[POWERS][POWERS] = {{1}, {0.5, 0.5}};
    for (int a = 1; a + 1 < POWERS; a++) {
        for (int b = 0; b <= a; b++) {
            transfer[a + 1][b + 1] += transfer[a][b] / 2;
            transfer[a + 1][abs(b - 1)] += transfer[a][b] / 2;
            transfer[a + 1][b] += transfer[a][b] - transfer[a - 1][b];
        }
    }
    nbc_buffer *buffer = &operators->transfer;
    NBC_TRY(nbc_reserve(buffer, context->device, sizeof transfer));
    const nbc_view from = {context->host, transfer, {true, 0, POWERS, 1}, POWERS};
    return nbc_copy(nbc_view_of(buffer, is_double, POWERS), from, POWERS, &context->staging);
}

nbc_status nbc_upload_rule(const nbc_attempt *attempt, nbc_operators *operators) {
    nbc_context *context = attempt->context;
    const int nodes = nodes_for(attempt->plan->order);
    nbc_node rule[POWERS];
    nbc_gauss_legendre(nodes, rule);
    NBC_TRY(nbc_reserve(&operators->rule, context->device, sizeof rule));
    const nbc_view from = {context->host, rule, {true, 0, 2, 1}, 2};
    return nbc_copy(nbc_view_of(&operators->rule, attempt->plan->variant.is_double, 2), from, nodes,
                    &context->staging);
}
