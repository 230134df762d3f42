/* libhdf5, loaded when the first HDF5 file is opened: it brings curl and OpenSSL, which would slow every start.
 *
 * The declarations here are those that hold from version 1.10 on, so building needs no HDF5 and one binary works with
 * whichever version is installed. */
#pragma once

#include "core/base/error.h"

typedef int64_t td_hid; /* any of the library's objects; negative for a failure */

enum { TD_H5_DEFAULT = 0, TD_H5_MAX_RANK = 32 };

/* `info` starts with an int, the kind of link. */
typedef int td_hdf5_link_visit(td_hid group, const char *name, const int *info, void *context);
typedef int td_hdf5_attribute_visit(td_hid object, const char *name, const void *info, void *context);

/* Each is the result, the name and the parameters. */
#define TD_EACH_HDF5_FUNCTION(X) \
    X(int, H5open, void) \
    X(int, H5Eset_auto2, td_hid, void *, void *) \
    X(int, H5Iget_type, td_hid) \
    X(int, H5Idec_ref, td_hid) \
    X(td_hid, H5Fopen, const char *, unsigned, td_hid) \
    X(td_hid, H5Oopen, td_hid, const char *, td_hid) \
    X(td_hid, H5Pcreate, td_hid) \
    X(int, H5Pset_fapl_core, td_hid, size_t, unsigned) \
    X(int, H5Pset_file_image, td_hid, void *, size_t) \
    X(int, H5Pset_file_image_callbacks, td_hid, void *) \
    X(int, H5Pset_cache, td_hid, int, size_t, size_t, double) \
    X(int, H5Pget_layout, td_hid) \
    X(int, H5Pget_external_count, td_hid) \
    X(int, H5Pget_chunk, td_hid, int, uint64_t *) \
    X(int, H5Pget_nfilters, td_hid) \
    X(int, H5Pget_filter2, td_hid, unsigned, unsigned *, size_t *, unsigned *, size_t, char *, unsigned *) \
    X(int, H5Zfilter_avail, int) \
    X(int, H5Zregister, const void *) \
    X(td_hid, H5Dget_type, td_hid) \
    X(td_hid, H5Dget_space, td_hid) \
    X(td_hid, H5Dget_create_plist, td_hid) \
    X(uint64_t, H5Dget_offset, td_hid) \
    X(uint64_t, H5Dget_storage_size, td_hid) \
    X(int, H5Dread, td_hid, td_hid, td_hid, td_hid, td_hid, void *) \
    X(td_hid, H5Screate_simple, int, const uint64_t *, const uint64_t *) \
    X(int, H5Sget_simple_extent_dims, td_hid, uint64_t *, uint64_t *) \
    X(int64_t, H5Sget_simple_extent_npoints, td_hid) \
    X(int, H5Sselect_hyperslab, td_hid, int, const uint64_t *, const uint64_t *, const uint64_t *, const uint64_t *) \
    X(int, H5Tget_class, td_hid) \
    X(int, H5Tdetect_class, td_hid, int) \
    X(size_t, H5Tget_size, td_hid) \
    X(size_t, H5Tget_precision, td_hid) \
    X(int, H5Tget_sign, td_hid) \
    X(int, H5Tget_order, td_hid) \
    X(size_t, H5Tget_ebias, td_hid) \
    X(int, H5Tget_fields, td_hid, size_t *, size_t *, size_t *, size_t *, size_t *) \
    X(td_hid, H5Tget_super, td_hid) \
    X(int, H5Tget_nmembers, td_hid) \
    X(int, H5Tget_member_index, td_hid, const char *) \
    X(size_t, H5Tget_member_offset, td_hid, unsigned) \
    X(td_hid, H5Tget_member_type, td_hid, unsigned) \
    X(int, H5Tequal, td_hid, td_hid) \
    X(int, H5Tis_variable_str, td_hid) \
    X(td_hid, H5Aopen_by_name, td_hid, const char *, const char *, td_hid, td_hid) \
    X(int, H5Aiterate2, td_hid, int, int, uint64_t *, td_hdf5_attribute_visit *, void *) \
    X(td_hid, H5Aget_type, td_hid) \
    X(td_hid, H5Aget_space, td_hid) \
    X(int, H5Aread, td_hid, td_hid, void *)

#define TD_HDF5_MEMBER(result, name, ...) result (*name)(__VA_ARGS__); /* NOLINT(bugprone-macro-parentheses) */

struct td_hdf5_library {
    TD_EACH_HDF5_FUNCTION(TD_HDF5_MEMBER)
    int (*H5Lvisit)(td_hid, int, int, td_hdf5_link_visit *, void *);
    const td_hid *file_access_class; /* valid after H5open() */
};

/* Filled in by td_hdf5_load(). */
extern struct td_hdf5_library td_h5;

/* Loads the library once, and calls nothing in it. The error says how to do without, and names no file. */
bool td_hdf5_load(struct td_error *err);
