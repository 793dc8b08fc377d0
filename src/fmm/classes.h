/* The matrices of a level's translations. Offsets that are mirror images of each other are one
 * class, and share a matrix. So are those with the axes swapped, if the cells are cubes. */
#ifndef NBC_FMM_CLASSES_H
#define NBC_FMM_CLASSES_H

#include "fmm/matrix.h"

#include <stddef.h>

enum { NBC_CLASSES_OF_CUBES = 16, NBC_CLASSES_OF_BOXES = 56 };

/* A class's axis i is the cell's axis nbc_permutations[p][i]. */
extern const int nbc_permutations[NBC_PERMUTATIONS][3];

/* The cell's term for a class's, under one of those permutations. */
int nbc_permute_term(const int axes[3], int index);

typedef struct {
    nbc_translation_key of;
    int64_t is_double, on_tensor_cores;
} nbc_operator_key;

typedef struct {
    int offset[3];
    int size;        /* in terms; it is cut to the degree that matters at its distance */
    int64_t numbers; /* with the padding */
    int32_t start;   /* in numbers, if all classes are stored in their order */
    void *blocks;    /* as nbc_translation describes */
} nbc_class;

typedef struct {
    int count;
    nbc_class *of;
} nbc_classes;

/* Whether its matrices are made as plain rows of floats, for halves.h to split. */
bool nbc_is_split(const nbc_operator_key *key);

bool nbc_has_cubes(const double aspect[3]);
int nbc_count_classes(const nbc_translation_key *key);

/* Returns false if memory runs out, or as soon as they exceed `most_bytes`. Their sizes are only
 * known once they are cut. They must be freed in any case. */
bool nbc_make_classes(const nbc_operator_key *key, int threads, double most_bytes,
                      nbc_classes *classes);
void nbc_free_classes(nbc_classes *classes);

int64_t nbc_padded_rows(int64_t size);

#endif
