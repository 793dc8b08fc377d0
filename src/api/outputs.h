/* What an evaluation can give. */
#ifndef NBC_API_OUTPUTS_H
#define NBC_API_OUTPUTS_H

/* In the order of nbc_evaluate's arguments. Row r has the flag 1 << r. */
static const struct {
    const char *name;
    const char *shape; /* of the values at one field point */
} nbc_output_table[] = {{"curl", "3"}, {"potential", "3"}, {"gradient", "3,3"}, {0}};

#endif
