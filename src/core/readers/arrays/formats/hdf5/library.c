/* Finding libhdf5 under the names that its packagers give it. */
#include "core/readers/arrays/formats/hdf5/library.h"

#include "core/base/text.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#define PATH_VARIABLE "TENSORDBG_HDF5"

struct td_hdf5_library td_h5;
static bool loaded;
static char why_not[512]; /* of the path that the user chose */

static const char *const NAMES[] = {
    "libhdf5_serial.so.103", "libhdf5_serial.so.310", "libhdf5_serial.so", "libhdf5.so.320",
    "libhdf5.so.310",        "libhdf5.so.200",        "libhdf5.so.103",    "libhdf5.so",
};

static bool bind_functions(void *library)
{
    bool complete = true;
#define BIND(result, name, ...) complete &= (td_h5.name = dlsym(library, #name)) != NULL;
    TD_EACH_HDF5_FUNCTION(BIND)
    td_h5.H5Lvisit = dlsym(library, "H5Lvisit2");
    if (!td_h5.H5Lvisit)
        td_h5.H5Lvisit = dlsym(library, "H5Lvisit");
    td_h5.file_access_class = dlsym(library, "H5P_CLS_FILE_ACCESS_ID_g");
    bool has_wide_ids = dlsym(library, "H5Pset_virtual"); /* both came with 1.10 */
    return complete && td_h5.H5Lvisit && td_h5.file_access_class && has_wide_ids;
}

static bool try_name(const char *name)
{
    void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    return library && bind_functions(library);
}

static void load(void)
{
    const char *chosen = getenv(PATH_VARIABLE);
    loaded = chosen && try_name(chosen);
    if (chosen && !loaded)
        snprintf(why_not, sizeof why_not, " (%s)", td_or(dlerror(), "it lacks a function"));
    for (size_t i = 0; !chosen && !loaded && i < TD_COUNT(NAMES); i++)
        loaded = try_name(NAMES[i]);
}

bool td_hdf5_load(struct td_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return loaded ||
           td_fail(err,
                   "this is HDF5, and libhdf5 1.10 or later cannot be loaded%s; install it (apt install libhdf5-dev) "
                   "or set " PATH_VARIABLE " to its path. The static build cannot load it; there, convert the file "
                   "with h5py or Keras: numpy.savez(NEW, **{w.path: w.numpy() for w in model.weights})",
                   why_not);
}
