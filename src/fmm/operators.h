/* The matrices of m2l, m2m and l2l: built on the host, and kept on the device. */
#ifndef NBC_FMM_OPERATORS_H
#define NBC_FMM_OPERATORS_H

#include "fmm/classes.h"
#include "fmm/model.h"

enum { NBC_KEPT_OPERATORS = 512 };

/* The m2l of one level and channel. */
typedef struct {
    nbc_operator_key key;
    int64_t last_used; /* 0 for a free place */
    struct {
        nbc_buffer translations, matrices, places, signs;
    } buffers;
    nbc_range by_permutation[NBC_PERMUTATIONS];
    int64_t padded_terms;
} nbc_operator;

typedef struct {
    nbc_operator kept[NBC_KEPT_OPERATORS];
    int64_t uses;
    double budget;       /* in bytes, besides the one in use */
    nbc_buffer transfer; /* of m2m and l2l */
    nbc_buffer rule;     /* of p2m_of_segments */
} nbc_operators;

nbc_status nbc_get_operator(nbc_context *context, nbc_operators *operators, nbc_operator_key key,
                            const nbc_operator **found);
nbc_status nbc_upload_transfer(const nbc_attempt *attempt, nbc_operators *operators);
nbc_status nbc_upload_rule(const nbc_attempt *attempt, nbc_operators *operators);

/* Of one for cubes in open space, before any of its matrices is cut. */
double nbc_uncut_bytes(const nbc_operator_key *key);

size_t nbc_operator_bytes(const nbc_operators *operators);
void nbc_release_operators(nbc_operators *operators);

#endif
