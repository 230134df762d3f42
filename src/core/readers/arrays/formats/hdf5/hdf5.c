/* Listing an HDF5 file from what a child process reports of it. */
#include "core/readers/arrays/formats/hdf5/hdf5.h"

#include "core/base/text.h"
#include "core/readers/arrays/formats/hdf5/datasets.h"
#include "core/readers/arrays/formats/loose_numbers.h"
#include "core/readers/arrays/formats/zip/zip.h"

#include <sys/stat.h>

static const char SIGNATURE[8] = "\x89HDF\r\n\x1a\n";
static const char KERAS_WEIGHTS[] = "model.weights.h5";

/* A block of the user's may come first, as in MATLAB's files. */
bool td_hdf5_recognise(const struct td_file_head *head)
{
    for (size_t at = 0; at + sizeof SIGNATURE <= head->length; at = at ? 2 * at : 512)
        if (memcmp(head->data + at, SIGNATURE, sizeof SIGNATURE) == 0)
            return true;
    return false;
}

/* An archive's checksum covers the whole member, so each dataset becomes a view of that. */
static void view_member(struct td_array *array, const struct td_bytes *file, struct td_extent member)
{
    td_array_check(array, file);
    if (array->state != TD_ARRAY_READABLE)
        return;
    array->start = array->storage.offset - member.offset;
    array->storage = member;
}

static bool add_dataset(struct td_bytes *file, struct td_extent extent, struct td_hdf5_report *report,
                        struct td_file_contents *contents, struct td_error *err)
{
    if (report->array.open) {
        report->array.recipe = &report->dataset;
        report->array.recipe_size = offsetof(struct td_hdf5_dataset, name) + strlen(report->dataset.name) + 1;
    } else if (td_extent_needs_check(extent) && report->array.storage.size) {
        view_member(&report->array, file, extent);
    }
    return td_contents_add(contents, file, report->dataset.name, &report->array, err) ||
           td_fail_in(err, "%s", file->path);
}

static bool add_attribute(struct td_bytes *file, struct td_hdf5_child *child, struct td_hdf5_report *report,
                          struct td_file_contents *contents, struct td_error *err)
{
    struct td_array *array = &report->array;
    struct td_buffer values = { 0 };
    bool ok = true;
    if (array->state == TD_ARRAY_READABLE) {
        ok = td_hdf5_child_receive(child, td_buffer_extend(&values, array->stored_bytes), array->stored_bytes, err);
        td_loose_set_values(array, &values);
    }
    if (ok && td_loose_needs_listing(array))
        ok = td_contents_add(contents, file, report->dataset.name, array, err) || td_fail_in(err, "%s", file->path);
    td_buffer_free(&values);
    return ok;
}

static bool list_image(struct td_bytes *file, struct td_extent extent, struct td_file_contents *contents,
                       struct td_error *err)
{
    struct td_hdf5_image image = { extent.offset, extent.size };
    struct td_hdf5_child child;
    struct stat status;
    if (stat(file->path, &status) != 0 || ((uint64_t)status.st_size != file->size && !contents->growing))
        return td_fail(err, "%s: HDF5 is not read from inside another file; extract it", file->path);
    if (!td_hdf5_child_start(&child, file->path, image, 0, td_hdf5_report_datasets, &image, err))
        return false;
    bool ok = true;
    for (struct td_hdf5_report report; ok && (ok = td_hdf5_child_receive(&child, &report, sizeof report, err));) {
        if (report.kind == TD_HDF5_DATASET)
            ok = add_dataset(file, extent, &report, contents, err);
        else if (report.kind == TD_HDF5_ATTRIBUTE)
            ok = add_attribute(file, &child, &report, contents, err);
        else if (report.kind == TD_HDF5_LONG_NAME)
            td_contents_note(&contents->damage, "a name is past the limit of %d bytes", TD_MAX_NAME);
        else if (report.kind == TD_HDF5_UNOPENED)
            ok = td_fail_as(err, TD_CUT, "%s: cut short or corrupt: libhdf5 cannot open it", file->path);
        else if (report.kind == TD_HDF5_INCOMPLETE)
            td_contents_note(&contents->damage, "corrupt: libhdf5 cannot list all of its groups");
        if (report.kind == TD_HDF5_END || report.kind == TD_HDF5_INCOMPLETE)
            break;
    }
    td_hdf5_child_stop(&child);
    td_contents_sort(contents);
    return ok;
}

bool td_hdf5_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err)
{
    return list_image(file, td_plain_extent(0, file->size), contents, err);
}

bool td_keras_recognise(const struct td_file_head *head)
{
    return td_zip_holds(head, KERAS_WEIGHTS);
}

static bool list_member(struct td_bytes *file, const struct td_zip_member *member, struct td_file_contents *contents,
                        struct td_error *err)
{
    struct td_array weights = { 0 };
    if (!td_zip_store(member, &weights))
        return td_fail(err, "%s: %s: %s", file->path, member->name, weights.remark);
    if (member->extent.deflated)
        return td_fail(err, "%s: its weights were compressed after Keras saved them; unzip it, and open %s", file->path,
                       member->name);
    return td_bytes_holds(file, member->extent.offset, member->extent.size, err) &&
           list_image(file, member->extent, contents, err);
}

bool td_keras_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err)
{
    struct td_zip zip = { 0 };
    size_t found = 0;
    bool ok = td_zip_read(file, &zip, contents, err);
    for (size_t i = 0; ok && i < zip.members.count; i++) {
        struct td_zip_member *member = &zip.members.items[i];
        member->is_used = td_equal(td_base_name(member->name), KERAS_WEIGHTS) && !found++;
        ok = !member->is_used || list_member(file, member, contents, err);
    }
    ok = ok && td_zip_list_rest(file, &zip, false, contents, err);
    td_zip_free(&zip);
    return ok && (found || td_fail_as(err, TD_CUT, "%s: cut short: it has no %s", file->path, KERAS_WEIGHTS));
}
