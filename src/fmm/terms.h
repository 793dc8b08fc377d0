/* The expansions' numbering of terms, for the host. */
#ifndef NBC_FMM_TERMS_H
#define NBC_FMM_TERMS_H

#define PHYSICS static inline
#include "physics/expansion.h"

#endif
