/* Opens the ICD loader on first use, so that the library also runs where there is none. */
#include "opencl.h"

#include <dlfcn.h>
#include <pthread.h>

nbc_cl_functions nbc_icd;

static nbc_status outcome;
static nbc_error reason;

static nbc_status explain_loading(void) {
    const char *why = dlerror();
    return NBC_FAIL(&reason,
                    "the OpenCL ICD loader cannot be loaded (%s); it comes with a GPU's driver, or "
                    "as a package such as ocl-icd-libopencl1",
                    why ? why : "no reason was given");
}

static void *find(const char *name, bool *has_all) {
    void *function = dlsym(RTLD_DEFAULT, name);
    if (!function) {
        nbc_explain(&reason, "the OpenCL ICD loader lacks %s: OpenCL 1.2 or later is needed", name);
        *has_all = false;
    }
    return function;
}

/* The functions are looked up in the global scope, as the linker would have them. Otherwise tools
 * that work by LD_PRELOAD, such as Oclgrind, would silently see no call. The loader is never
 * closed, as the drivers that it opens keep threads running. */
static nbc_status find_functions(void) {
    if (!dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_GLOBAL)) return explain_loading();
    bool has_all = true;
#define FIND(name) nbc_icd.name = (__typeof__(name) *)find(#name, &has_all);
    NBC_EACH_CL_FUNCTION(FIND)
#undef FIND
    return has_all ? NBC_OK : NBC_ERROR_RUNTIME;
}

static void load(void) {
    outcome = find_functions();
}

nbc_status nbc_cl_load(nbc_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (pthread_once(&once, load) != 0) return NBC_FAIL(error, "cannot take a lock");
    if (outcome != NBC_OK) *error = reason;
    return outcome;
}
