/* Opens a file as the kind of input that its content shows it to be. */
#include "io/hdf5_input.h"
#include "io/text_input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static struct input *open_text(const char *path, size_t size, const struct input_request *request,
                               struct error *error) {
    const int descriptor = open(path, O_RDONLY);
    char *bytes =
        descriptor < 0 ? MAP_FAILED : mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (bytes == MAP_FAILED)
        record_failure(error, EXIT_RUNTIME, "%s: cannot be read: %s", path, strerror(errno));
    if (descriptor >= 0) (void)close(descriptor);
    if (bytes == MAP_FAILED) return NULL;
    struct input *input =
        text_input_parse(path, (struct span){bytes, bytes + size}, request, error);
    (void)munmap(bytes, size);
    if (!input || input_add_file(input, path, error)) return input;
    input_close(input);
    return NULL;
}

struct input *input_open(const char *path, const struct input_request *request,
                         struct error *error) {
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        record_failure(error, EXIT_USAGE, "%s: cannot be read: %s", path, strerror(errno));
    else if (!S_ISREG(status.st_mode))
        record_failure(error, EXIT_USAGE, "%s: is %s; name an HDF5 or text file", path,
                       S_ISDIR(status.st_mode) ? "a directory" : "not a regular file");
    else if (status.st_size == 0)
        record_failure(error, EXIT_USAGE,
                       "%s: is empty; 'nbody_curl generate cube -o FILE' writes an example input",
                       path);
    else if (is_hdf5_file(path))
        return hdf5_input_open(path, request, error);
    else
        return open_text(path, (size_t)status.st_size, request, error);
    return NULL;
}
