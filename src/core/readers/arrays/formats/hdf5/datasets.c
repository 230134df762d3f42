/* A contiguous dataset is only located here, and is later read without the library. */
#include "core/readers/arrays/formats/hdf5/datasets.h"

#include "core/base/text.h"

#include <inttypes.h>
#include <stdio.h>

/* The library's numbers. */
enum { LINK_HARD = 0, LINK_SOFT = 1, OBJECT_DATASET = 5, BY_NAME = 0, INCREASING = 0, ORDER_BIG_ENDIAN = 1 };
enum { CLASS_INTEGER = 0, CLASS_FLOAT = 1, CLASS_STRING = 3, CLASS_OPAQUE = 5, CLASS_COMPOUND = 6, CLASS_ENUM = 8 };
enum { CLASS_COMPLEX = 11 };
enum { LAYOUT_CONTIGUOUS = 1, LAYOUT_CHUNKED = 2, LAYOUT_VIRTUAL = 3 };

enum { MAX_CHUNK_BYTES = 256 << 20, MAX_ATTRIBUTE_BYTES = 16 << 20, MAX_STRING_WIDTH = 64 << 10 };

/* The text of an attribute as h5py writes one, or NULL. The caller frees it. */
static char *text_attribute(td_hid location, const char *object, const char *name)
{
    td_hid attribute = td_h5.H5Aopen_by_name(location, object, name, TD_H5_DEFAULT, TD_H5_DEFAULT);
    if (attribute < 0)
        return NULL;
    td_hid type = td_h5.H5Aget_type(attribute), space = td_h5.H5Aget_space(attribute);
    char *text = NULL;
    if (td_h5.H5Tis_variable_str(type) > 0 && td_h5.H5Sget_simple_extent_npoints(space) == 1)
        td_h5.H5Aread(attribute, type, &text);
    td_h5.H5Idec_ref(space);
    td_h5.H5Idec_ref(type);
    td_h5.H5Idec_ref(attribute);
    return text;
}

static const struct td_dtype *dtype_by_code(char letter, size_t size)
{
    char code[32];
    snprintf(code, sizeof code, "%c%zu", letter, size);
    return td_dtype_find(TD_BY_NPY, code);
}

static const struct td_dtype *float_dtype(td_hid type)
{
    size_t sign_at, exponent_at, exponent_bits, mantissa_at, mantissa_bits;
    if (td_h5.H5Tget_fields(type, &sign_at, &exponent_at, &exponent_bits, &mantissa_at, &mantissa_bits) < 0 ||
        mantissa_at || exponent_at != mantissa_bits || sign_at != exponent_at + exponent_bits)
        return NULL;
    for (const struct td_dtype *dtype = td_dtypes; dtype->name; dtype++)
        if (dtype->kind == TD_FLOAT && dtype->specials == TD_IEEE && dtype->size == td_h5.H5Tget_size(type) &&
            dtype->exponent_bits == exponent_bits && dtype->mantissa_bits == mantissa_bits &&
            (size_t)dtype->bias == td_h5.H5Tget_ebias(type))
            return dtype;
    return NULL;
}

/* An integer or a float. */
static void describe_number(td_hid type, struct td_array *array)
{
    size_t size = td_h5.H5Tget_size(type);
    int class = td_h5.H5Tget_class(type), order = td_h5.H5Tget_order(type);
    if (td_h5.H5Tget_precision(type) != 8 * size || order > ORDER_BIG_ENDIAN)
        return;
    array->big_endian = order == ORDER_BIG_ENDIAN;
    if (class == CLASS_INTEGER)
        array->dtype = dtype_by_code(td_h5.H5Tget_sign(type) ? 'i' : 'u', size);
    else if (class == CLASS_FLOAT)
        array->dtype = float_dtype(type);
}

/* h5py writes a complex number as a record of `r` and `i`. */
static void describe_complex(td_hid type, struct td_array *array)
{
    if (td_h5.H5Tget_nmembers(type) != 2 || td_h5.H5Tget_member_index(type, "r") != 0 ||
        td_h5.H5Tget_member_index(type, "i") != 1)
        return;
    td_hid real = td_h5.H5Tget_member_type(type, 0), imaginary = td_h5.H5Tget_member_type(type, 1);
    describe_number(real, array);
    const struct td_dtype *part = array->dtype;
    array->dtype = dtype_by_code('c', td_h5.H5Tget_size(type));
    if (!array->dtype || array->dtype->part != part || td_h5.H5Tget_member_offset(type, 1) != part->size ||
        td_h5.H5Tequal(real, imaginary) <= 0)
        array->dtype = NULL;
    td_h5.H5Idec_ref(real);
    td_h5.H5Idec_ref(imaginary);
}

/* h5py writes a bool as an enum of FALSE and TRUE. Any other shows as its numbers. */
static void describe_enum(td_hid type, struct td_array *array)
{
    td_hid base = td_h5.H5Tget_super(type);
    describe_number(base, array);
    td_h5.H5Idec_ref(base);
    if (td_h5.H5Tget_size(type) == 1 && td_h5.H5Tget_nmembers(type) == 2 &&
        td_h5.H5Tget_member_index(type, "TRUE") >= 0)
        array->dtype = TD_DTYPE(TD_TYPE_BOOL);
}

/* Keras writes bfloat16 as opaque bytes, and names the dtype in an attribute. */
static void describe_opaque(td_hid dataset, struct td_array *array)
{
    char *name = text_attribute(dataset, ".", "dtype");
    array->dtype = td_dtype_find(TD_BY_NAME, name);
    free(name);
}

/* Closes `type`, and returns the bytes of an element. */
static size_t describe_type(td_hid owner, td_hid type, struct td_array *array)
{
    size_t size = td_h5.H5Tget_size(type);
    int class = td_h5.H5Tget_class(type);
    if (class == CLASS_INTEGER || class == CLASS_FLOAT)
        describe_number(type, array);
    else if (class == CLASS_COMPOUND)
        describe_complex(type, array);
    else if (class == CLASS_ENUM)
        describe_enum(type, array);
    else if (class == CLASS_OPAQUE)
        describe_opaque(owner, array);
    if (class == CLASS_STRING && size) {
        array->dtype = TD_DTYPE(TD_BYTES);
        array->string_width = size;
        if (td_h5.H5Tis_variable_str(type) || size > MAX_STRING_WIDTH)
            td_array_mark(array, TD_ARRAY_NO_VALUES, "strings of varying length or over 64 KiB are not read from HDF5");
    } else if (!array->dtype || !size || array->dtype->size != size) {
        array->dtype = NULL;
        td_array_mark(array, TD_ARRAY_REFUSED, "its HDF5 type is a record, or another that is not a plain number");
    }
    td_h5.H5Idec_ref(type);
    return size;
}

/* Closes `space`. */
static void describe_shape(td_hid space, struct td_array *array)
{
    int rank = td_h5.H5Sget_simple_extent_dims(space, array->shape.dims, NULL);
    if (rank < 0 || rank > TD_H5_MAX_RANK) {
        td_array_mark(array, TD_ARRAY_BROKEN, "its shape cannot be read");
    } else if (!rank && !td_h5.H5Sget_simple_extent_npoints(space)) {
        td_array_mark(array, TD_ARRAY_NO_VALUES, "the dataset has no shape and no values");
    } else {
        array->has_shape = true;
        array->shape.rank = rank;
    }
    td_h5.H5Idec_ref(space);
}

static void check_chunks(td_hid settings, struct td_hdf5_report *report)
{
    struct td_shape chunk;
    uint64_t count;
    int rank = td_h5.H5Pget_chunk(settings, TD_H5_MAX_RANK, chunk.dims);
    chunk.rank = TD_MIN(TD_MAX(rank, 0), TD_H5_MAX_RANK);
    if (!td_shape_count(&chunk, &count) || count > MAX_CHUNK_BYTES / report->dataset.element_size)
        td_array_mark(&report->array, TD_ARRAY_REFUSED, "its chunks are past the limit of %d MiB",
                      MAX_CHUNK_BYTES >> 20);
    else
        report->dataset.chunk_bytes = count * report->dataset.element_size;
    for (int i = 0; i < td_h5.H5Pget_nfilters(settings); i++) {
        char name[64] = "";
        unsigned flags;
        int filter = td_h5.H5Pget_filter2(settings, i, &flags, &(size_t){ 0 }, NULL, sizeof name, name, NULL);
        if (td_h5.H5Zfilter_avail(filter) <= 0)
            td_array_mark(&report->array, TD_ARRAY_REFUSED,
                          "libhdf5 lacks its filter %d (%s); name a plugin in HDF5_PLUGIN_PATH, or save it again with "
                          "compression=\"gzip\"",
                          filter, name);
    }
}

static void describe_storage(td_hid dataset, struct td_hdf5_report *report)
{
    struct td_array *array = &report->array;
    td_hid settings = td_h5.H5Dget_create_plist(dataset);
    int layout = td_h5.H5Pget_layout(settings);
    uint64_t stored = td_h5.H5Dget_storage_size(dataset);
    if (layout == LAYOUT_VIRTUAL || td_h5.H5Pget_external_count(settings) != 0) {
        td_array_mark(array, TD_ARRAY_REFUSED, "its values lie in other files; h5repack gathers them into one");
    } else if (layout == LAYOUT_CONTIGUOUS && stored) {
        uint64_t offset = td_h5.H5Dget_offset(dataset);
        array->storage = td_plain_extent(report->dataset.image.offset + TD_MIN(offset, INT64_MAX), stored);
    } else {
        array->open = td_hdf5_open_chunked;
        array->stored_bytes = stored;
        td_array_limit_expansion(array);
        if (layout == LAYOUT_CHUNKED)
            check_chunks(settings, report);
    }
    td_h5.H5Idec_ref(settings);
}

/* Keras names a layer's group by its class, and keeps the user's name for it on the `vars` below. */
static void note_layer(td_hid file, const char *path, struct td_array *array)
{
    char *group = td_strndup(path, td_base_name(path) - path);
    char *layer = td_ends(group, "vars/") ? text_attribute(file, group, "name") : NULL;
    if (layer)
        snprintf(array->remark, sizeof array->remark, "a variable of \"%.200s\"", layer);
    free(layer);
    free(group);
}

/* Returns the values, or marks the array. */
static void *read_attribute(td_hid attribute, td_hid type, struct td_array *array)
{
    uint64_t count;
    if (!td_shape_count(&array->shape, &count) || count > MAX_ATTRIBUTE_BYTES / array->dtype->size) {
        td_array_mark(array, TD_ARRAY_REFUSED, "it is an attribute past the limit of %d MiB",
                      MAX_ATTRIBUTE_BYTES >> 20);
        return NULL;
    }
    array->stored_bytes = count * array->dtype->size;
    void *values = td_calloc(count + 1, array->dtype->size);
    if (td_h5.H5Aread(attribute, type, values) < 0)
        td_array_mark(array, TD_ARRAY_BROKEN, "corrupt: libhdf5 cannot read it");
    return values;
}

static void report_attribute(td_hid object, td_hid attribute, td_hid type, const char *path, const char *name)
{
    struct td_hdf5_report report = { TD_HDF5_ATTRIBUTE };
    struct td_array *array = &report.array;
    describe_shape(td_h5.H5Aget_space(attribute), array);
    describe_type(object, td_h5.H5Aget_type(attribute), array);
    void *values = array->state == TD_ARRAY_READABLE ? read_attribute(attribute, type, array) : NULL;
    if (snprintf(report.dataset.name, sizeof report.dataset.name, "%s%sattrs.%s", path, *path ? "." : "", name) >
        TD_MAX_NAME)
        report.kind = TD_HDF5_LONG_NAME;
    td_hdf5_answer(&report, sizeof report);
    if (report.kind == TD_HDF5_ATTRIBUTE && array->state == TD_ARRAY_READABLE)
        td_hdf5_answer(values, array->stored_bytes);
    free(values);
}

static int visit_attribute(td_hid object, const char *name, const void *info, void *path)
{
    /* NetCDF's way to say what stands for a gap, which is mostly NaN. */
    if (td_word_in(name, "_FillValue missing_value"))
        return 0;
    td_hid attribute = td_h5.H5Aopen_by_name(object, ".", name, TD_H5_DEFAULT, TD_H5_DEFAULT);
    td_hid type = td_h5.H5Aget_type(attribute);
    if (td_h5.H5Tdetect_class(type, CLASS_FLOAT) || td_h5.H5Tget_class(type) == CLASS_COMPLEX)
        report_attribute(object, attribute, type, path, name);
    td_h5.H5Idec_ref(type);
    td_h5.H5Idec_ref(attribute);
    return 0;
}

static void report_attributes(td_hid object, const char *path)
{
    struct td_hdf5_report report = { TD_HDF5_ATTRIBUTE };
    if (td_h5.H5Aiterate2(object, BY_NAME, INCREASING, NULL, visit_attribute, (void *)path) >= 0)
        return;
    td_array_mark(&report.array, TD_ARRAY_BROKEN,
                  "libhdf5 cannot list these attributes: they are corrupt, or need a newer libhdf5");
    snprintf(report.dataset.name, sizeof report.dataset.name, "%.4000s%sattrs", path, *path ? "." : "");
    td_hdf5_answer(&report, sizeof report);
}

static int visit_link(td_hid file, const char *name, const int *link, void *image)
{
    struct td_hdf5_report report = { .dataset.image = *(struct td_hdf5_image *)image };
    td_hid object = *link == LINK_HARD ? td_h5.H5Oopen(file, name, TD_H5_DEFAULT) : -1;
    bool is_dataset = object >= 0 && td_h5.H5Iget_type(object) == OBJECT_DATASET;
    if (is_dataset) {
        note_layer(file, name, &report.array);
        describe_shape(td_h5.H5Dget_space(object), &report.array);
        report.dataset.element_size = describe_type(object, td_h5.H5Dget_type(object), &report.array);
        if (report.array.state == TD_ARRAY_READABLE)
            describe_storage(object, &report);
    } else if (*link == LINK_HARD) {
        td_array_mark(&report.array, TD_ARRAY_BROKEN,
                      "libhdf5 cannot open it: it is corrupt, or needs a newer libhdf5, which TENSORDBG_HDF5 can name");
    } else {
        td_array_mark(&report.array, TD_ARRAY_REFUSED, "it is a link to another file; open that one");
    }
    if (snprintf(report.dataset.name, sizeof report.dataset.name, "%s", name) > TD_MAX_NAME)
        report.kind = TD_HDF5_LONG_NAME;
    /* What a soft link leads to is listed under its own name. */
    if (is_dataset || (object < 0 && *link != LINK_SOFT))
        td_hdf5_answer(&report, sizeof report);
    if (object >= 0)
        report_attributes(object, name);
    td_h5.H5Idec_ref(object);
    return 0;
}

void td_hdf5_report_datasets(td_hid file, const void *image)
{
    struct td_hdf5_report last = { TD_HDF5_UNOPENED };
    if (file >= 0) {
        report_attributes(file, "");
        last.kind =
            td_h5.H5Lvisit(file, BY_NAME, INCREASING, visit_link, (void *)image) < 0 ? TD_HDF5_INCOMPLETE : TD_HDF5_END;
    }
    td_hdf5_answer(&last, sizeof last);
}
