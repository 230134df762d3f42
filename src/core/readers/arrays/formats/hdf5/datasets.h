/* The child's side of listing an HDF5 file: describing each dataset, and each attribute with floats, as an array. */
#pragma once

#include "core/readers/arrays/formats/hdf5/chunked.h"

/* The child answers with one of these for each of them, and then with one that ends the list. That of a readable
 * attribute is followed by the array's `stored_bytes` of values. */
struct td_hdf5_report {
    enum {
        TD_HDF5_DATASET,
        TD_HDF5_ATTRIBUTE,
        TD_HDF5_END,
        TD_HDF5_UNOPENED,
        TD_HDF5_INCOMPLETE,
        TD_HDF5_LONG_NAME
    } kind;
    struct td_array array; /* its pointers hold in the parent too; the parent sets its recipe */
    struct td_hdf5_dataset dataset;
};

/* The context is the file's struct td_hdf5_image. */
td_hdf5_work td_hdf5_report_datasets;
