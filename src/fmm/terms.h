/* The expansions' numbering of terms, for the host. */
#ifndef NBC_FMM_TERMS_H
#define NBC_FMM_TERMS_H

#define DEVICE_FUNCTION static inline
#include "physics/expansion.h"

#endif
