/* The values of a dataset that does not lie in one stretch of its file, as libhdf5 decodes them. */
#pragma once

#include "core/readers/arrays/array.h"
#include "core/readers/arrays/formats/hdf5/child.h"

/* The recipe of such an array. */
struct td_hdf5_dataset {
    struct td_hdf5_image image;
    uint64_t element_size, chunk_bytes;
    char name[TD_MAX_NAME + 1]; /* its path in the file; the recipe ends with it */
};

/* Reading the tensor starts a child process. */
td_array_opener td_hdf5_open_chunked;
