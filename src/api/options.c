#include "api/options.h"

#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const nbc_backend_words[] = {"cuda", "opencl", "cpu", "fastest", NULL};
const char *const nbc_precision_words[] = {"single", "double", NULL};
const char *const nbc_kernel_words[] = {"offset",      "singular",     "rosenhead",
                                        "winckelmans", "gaussian-erf", NULL};
const char *const nbc_method_words[] = {"direct", "fmm", NULL};
static const char *const distribute_words[] = {"replicate", "ring", NULL};
static const char *const flag_words[] = {"false", "true", "0", "1", "no", "yes", "off", "on", NULL};

#define AT(field) .offset = offsetof(nbc_options, field)

const nbc_option nbc_solver_options[] = {
    {"backend", NBC_CHOICE_OR_AUTO, AT(backend), .words = nbc_backend_words},
    {"device", NBC_DEVICES, AT(devices)},
    {"precision", NBC_CHOICE_OR_AUTO, AT(physics.precision), .words = nbc_precision_words},
    {"kernel", NBC_CHOICE_OR_AUTO, AT(physics.kernel), .words = nbc_kernel_words},
    {"core_size", NBC_NUMBER, AT(physics.core_size), .highest = DBL_MAX,
     .wants = "a finite number, 0 or more"},
    {"epsilon", NBC_NUMBER, AT(physics.core_size), .highest = DBL_MAX,
     .wants = "a finite number, 0 or more"},
    {"scale", NBC_NUMBER, AT(physics.scale), .lowest = -DBL_MAX, .highest = DBL_MAX,
     .wants = "a finite number"},
    {"field_rounding", NBC_NUMBER, AT(physics.field_rounding), .highest = DBL_MAX,
     .wants = "a finite number, 0 or more"},
    {"magnetic", NBC_FLAG, AT(physics.magnetic)},
    {"method", NBC_CHOICE_OR_AUTO, AT(physics.method), .words = nbc_method_words},
    {"tolerance", NBC_NUMBER, AT(physics.tolerance), .highest = 1,
     .wants = "a relative error up to 1, or 0 for none"},
    {"leaf_size", NBC_WHOLE, AT(physics.leaf_size), .highest = 1e9, .multiple_of = 1,
     .wants = "a whole number from 0 to 1e9"},
    {"block_size", NBC_WHOLE, AT(block_size), .highest = 1024, .multiple_of = 32,
     .wants = "a multiple of 32 up to 1024, or 0"},
    {"no_tensor_cores", NBC_FLAG, AT(no_tensor_cores)},
    {"threads", NBC_WHOLE, AT(threads), .highest = 4096, .multiple_of = 1,
     .wants = "a whole number from 0 to 4096"},
    {"distribute", NBC_CHOICE, AT(physics.distribute), .words = distribute_words},
    {"reproducible", NBC_FLAG, AT(physics.reproducible)},
    {"memory_limit", NBC_BYTES, AT(memory_limit), .lowest = 32768, .highest = 0x1p62,
     .zero_too = true, .wants = "at least 32K bytes (as 1e9, 512M or 2G), or 0"},
    {"evaluations", NBC_NUMBER, AT(evaluations), .lowest = 1, .highest = DBL_MAX,
     .wants = "a number, 1 or more"},
    {0},
};

const nbc_options nbc_default_options = {
    .physics = {.precision = NBC_AUTO, .kernel = NBC_AUTO, .method = NBC_AUTO, .scale = 1},
    .backend = NBC_AUTO,
    .evaluations = 1,
};

const char *nbc_option_difference(const nbc_option *table, size_t count, const void *a,
                                  const void *b) {
    for (const nbc_option *option = table; option < table + count; option++) {
        const size_t size = option->type == NBC_NUMBER ? sizeof(double) : sizeof(int);
        if (memcmp((const char *)a + option->offset, (const char *)b + option->offset, size) != 0)
            return option->name;
    }
    return NULL;
}

/* The physics comes first in the struct, so its options have the same offsets in both. */
const char *nbc_physics_difference(const nbc_physics *a, const nbc_physics *b) {
    for (const nbc_option *option = nbc_solver_options; option->name; option++) {
        if (option->offset < sizeof *a && nbc_option_difference(option, 1, a, b))
            return option->name;
    }
    return NULL;
}

static const char *skip_padding(const char *text) {
    return text + strspn(text, " \t\r\n");
}

/* Not tolower, which follows the locale. */
static int folded(char c) {
    if (c == '_') return '-';
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

bool nbc_same_word(const char *text, const char *word) {
    for (text = skip_padding(text); *word; text++, word++) {
        if (folded(*text) != folded(*word)) return false;
    }
    return *skip_padding(text) == '\0';
}

static int find_word(const char *text, const char *const *words) {
    for (int w = 0; words[w]; w++) {
        if (nbc_same_word(text, words[w])) return w;
    }
    return -1;
}

static nbc_status find_option(const nbc_option *table, const char *name, const nbc_option **option,
                              nbc_error *error) {
    if (!name) return NBC_REFUSE(error, "the option's name is NULL");
    for (*option = table; (*option)->name; ++*option) {
        if (nbc_same_word(name, (*option)->name)) return NBC_OK;
    }
    return NBC_REFUSE(error, "there is no option \"%.100s\"", name);
}

static nbc_status parse_choice(const nbc_option *option, const char *value, int *choice,
                               nbc_error *error) {
    const bool has_auto = option->type == NBC_CHOICE_OR_AUTO;
    const int found = find_word(value, option->words);
    if (found >= 0 || (has_auto && nbc_same_word(value, "auto"))) {
        *choice = found;
        return NBC_OK;
    }
    if (option->words == nbc_kernel_words && nbc_same_word(value, "gaussian")) {
        return NBC_REFUSE(error, "kernel \"gaussian\" is ambiguous: FLOWVPM means 1 - exp(-u^3) by "
                                 "it, which we do not have; ours is gaussian-erf");
    }
    char list[200] = "";
    for (int w = 0; option->words[w]; w++) {
        const size_t used = strlen(list);
        (void)snprintf(list + used, sizeof list - used, "%s%s", w ? ", " : "", option->words[w]);
    }
    return NBC_REFUSE(error, "%s must be one of %s%s, not \"%.100s\"", option->name,
                      has_auto ? "auto, " : "", list, value);
}

static nbc_status parse_devices(const char *value, nbc_device_list *devices, nbc_error *error) {
    nbc_device_list list = {0};
    for (const char *at = value; !nbc_same_word(value, "auto");) {
        char *end = NULL;
        const long index = strtol(at, &end, 10);
        const char next = *skip_padding(end);
        if (end == at || index < 0 || index > 9999 || list.count == NBC_MAX_LISTED_DEVICES ||
            (next != ',' && next != '\0')) {
            return NBC_REFUSE(
                error, "device must be auto, or up to %d indices such as 0,1, not \"%.100s\"",
                NBC_MAX_LISTED_DEVICES, value);
        }
        list.index[list.count++] = (int)index;
        if (next == '\0') break;
        at = skip_padding(end) + 1;
    }
    *devices = list;
    return NBC_OK;
}

/* NaN for what is no number. */
static nbc_status read_number(const char *text, bool is_bytes, double *number, nbc_error *error) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) return NBC_FAIL(error, "out of memory");
    char *end = NULL;
    *number = strtod_l(text, &end, plain);
    freelocale(plain);
    static const char *const units[] = {"", "k", "m", "g", "t", NULL};
    const int unit = find_word(end, units);
    *number = end == text || unit < 0 || (unit > 0 && !is_bytes) ? NAN : ldexp(*number, 10 * unit);
    return NBC_OK;
}

static nbc_status store_number(const nbc_option *option, void *field, double number,
                               const char *text, nbc_error *error) {
    const bool in_range = (number >= option->lowest && number <= option->highest) ||
                          (option->zero_too && number == 0);
    if (!in_range || (option->multiple_of > 0 && fmod(number, option->multiple_of) != 0)) {
        return NBC_REFUSE(error, "%s must be %s, not \"%.100s\"", option->name, option->wants,
                          text);
    }
    if (option->type == NBC_WHOLE) {
        *(int *)field = (int)number;
    } else {
        *(double *)field = number == 0 ? 0.0 : number; /* ranks compare bytes, so no -0 */
    }
    return NBC_OK;
}

static nbc_status parse_value(const nbc_option *option, void *field, const char *value,
                              nbc_error *error) {
    if (option->words) return parse_choice(option, value, field, error);
    if (option->type == NBC_DEVICES) return parse_devices(value, field, error);
    if (option->type == NBC_FLAG) {
        const int word = find_word(value, flag_words);
        if (word < 0)
            return NBC_REFUSE(error, "%s must be true or false, not \"%.100s\"", option->name,
                              value);
        *(int *)field = word % 2;
        return NBC_OK;
    }
    double number = 0;
    NBC_TRY(read_number(value, option->type == NBC_BYTES, &number, error));
    return store_number(option, field, number, value, error);
}

nbc_status nbc_parse_option(const nbc_option *table, void *options, const char *name,
                            const char *value, nbc_error *error) {
    const nbc_option *option = NULL;
    NBC_TRY(find_option(table, name, &option, error));
    if (!value) return NBC_REFUSE(error, "the value for %s is NULL", option->name);
    return parse_value(option, (char *)options + option->offset, value, error);
}

nbc_status nbc_parse_number_option(const nbc_option *table, void *options, const char *name,
                                   double value, nbc_error *error) {
    const nbc_option *option = NULL;
    NBC_TRY(find_option(table, name, &option, error));
    void *field = (char *)options + option->offset;
    char text[32];
    (void)snprintf(text, sizeof text, "%.15g", value);
    if (option->wants) return store_number(option, field, value, text, error);
    if (value != floor(value)) return NBC_REFUSE(error, "%s cannot be %s", option->name, text);
    return parse_value(option, field, text, error);
}
