/* The table of file formats, and telling which of them a file has. */
#include "core/readers/arrays/file_formats.h"

#include "core/base/job.h"
#include "core/base/text.h"
#include "core/readers/arrays/formats/archives.h"
#include "core/readers/arrays/formats/flax.h"
#include "core/readers/arrays/formats/gguf/gguf.h"
#include "core/readers/arrays/formats/hdf5/hdf5.h"
#include "core/readers/arrays/formats/npy.h"
#include "core/readers/arrays/formats/onnx/onnx.h"
#include "core/readers/arrays/formats/orbax/orbax.h"
#include "core/readers/arrays/formats/pickle/plain_pickle.h"
#include "core/readers/arrays/formats/raw.h"
#include "core/readers/arrays/formats/safetensors.h"
#include "core/readers/arrays/formats/tensorflow/checkpoint.h"
#include "core/readers/arrays/formats/tensorflow/saved_model.h"
#include "core/readers/arrays/formats/torch/torch.h"
#include "core/readers/arrays/formats/torch/torch_distributed.h"
#include "core/readers/arrays/formats/zip/zip.h"
#include "core/readers/arrays/shards.h"
#include "core/readers/arrays/unfinished_files.h"
#include "core/readers/arrays/unread_formats.h"

struct file_format {
    const char *name;       /* for the list of formats that are read; NULL to stay out of it */
    const char *extensions; /* a file with one of these is damaged, and not clutter, if it is of no format */
    bool (*recognise)(const struct td_file_head *head);
    bool (*list)(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err);
    const char *refusal; /* in place of list(): what the file is, and how to convert it */
    enum td_file_role role;
    bool is_whole_model; /* alone in a folder, it adds nothing to the names of its tensors */
    bool looks_inside;   /* recognising it recognises its members, so a member is never taken for one */
    /* A format that is a folder names the file that marks one. The two functions get that file. */
    const char *marker;
    bool fills_folder; /* the rest of the folder is the format's own, and is not searched */
};

static bool is_lfs_pointer(const struct td_file_head *head)
{
    return td_starts(head->data, "version https://git-lfs.github.com/spec/");
}

static bool is_distributed_data(const struct td_file_head *head)
{
    return td_ends(head->file->path, ".distcp") && !td_safetensors_recognise(head);
}

static bool is_torch_package(const struct td_file_head *head)
{
    return td_zip_holds(head, "/.data/extern_modules");
}

static bool names_tensor_file(const char *name, const void *unused)
{
    return td_name_promises_tensors(name);
}

static bool is_archive_of_tensor_files(const struct td_file_head *head)
{
    return td_zip_holds_any(head, names_tensor_file, NULL);
}

static bool may_hold_tensors(struct td_bytes *member);

static bool is_doubtful_zip(const struct td_file_head *head)
{
    return !td_name_promises_tensors(head->file->path) && td_zip_may_hold(head, may_hold_tensors);
}

static bool list_doubtful_zip(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err)
{
    contents->is_refused = false; /* a failure here is damage */
    return td_npz_list(file, contents, err) && (contents->arrays.count || !contents->damage ||
                                                td_fail_as(err, TD_CUT, "%s: %s", file->path, contents->damage));
}

static bool is_doubtful_tar(const struct td_file_head *head)
{
    return !td_ends(head->file->path, ".pth.tar") && td_tar_may_hold(head, may_hold_tensors);
}

static bool is_gzip_of_tensor_file(const struct td_file_head *head)
{
    return td_gzip_holds(head, may_hold_tensors);
}

static bool is_compressed_tensor_file(const struct td_file_head *head)
{
    const char *path = head->file->path;
    char *stem = td_strndup(path, td_stem_length(path));
    bool found = td_word_in(path + strlen(stem), TD_COMPRESSED_EXTENSIONS) && td_name_promises_tensors(stem);
    free(stem);
    return found;
}

static bool is_unread_format(const struct td_file_head *head)
{
    return td_unread_format(head);
}

static bool read_head(struct td_bytes *file, struct td_file_head *head, struct td_error *err)
{
    *head = (struct td_file_head){ .file = file, .length = TD_MIN(file->size, sizeof head->data - 1) };
    return td_bytes_read(file, 0, head->data, head->length, err);
}

static bool name_unread_format(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err)
{
    struct td_file_head head;
    return read_head(file, &head, err) &&
           td_fail(err, "%s: %s", file->path, td_or(td_unread_format(&head), "the file has changed"));
}

/* The first row that recognises a file has it, so formats without a magic number come last. */
static const struct file_format formats[] = {
    { .recognise = td_raw_recognise_named, .list = td_raw_list },
    /* These two hold bare elements, which could look like anything. */
    { .recognise = td_is_orphaned_tf_data_file,
      .refusal = "this is the data of a TensorFlow checkpoint, whose .index file is missing" },
    { .recognise = td_is_tf_data_file,
      .refusal = "this is the data of a TensorFlow checkpoint; open the .index file beside it",
      .role = TD_CLUTTER },
    { .recognise = is_distributed_data,
      .refusal = "this is a data file of torch.distributed.checkpoint; open the folder whose .metadata lists it",
      .role = TD_UNREAD_FILE },
    { "npy", ".npy", td_npy_recognise, td_npy_list },
    { "npz", ".npz", td_npz_recognise, td_npz_list },
    { "PyTorch", ".pt .pth .ptl", td_torch_recognise, td_torch_list },
    { NULL, ".pt2", td_torch_export_recognise, td_torch_export_list, .is_whole_model = true },
    { .recognise = is_torch_package,
      .refusal = "this is a torch.package; load the model with PackageImporter, and save its state_dict()" },
    { "GGUF", ".gguf", td_gguf_recognise, td_gguf_list, .is_whole_model = true },
    { "HDF5", ".h5 .hdf5", td_hdf5_recognise, td_hdf5_list, .is_whole_model = true },
    { "Keras", ".keras", td_keras_recognise, td_keras_list, .is_whole_model = true },
    { "Orbax", NULL, td_orbax_recognise, td_orbax_list, .marker = "_METADATA", .fills_folder = true },
    { NULL, NULL, td_ocdbt_recognise, td_orbax_list, .marker = "manifest.ocdbt", .fills_folder = true },
    { "Zarr", NULL, td_zarr2_recognise, td_orbax_list, .marker = ".zarray", .fills_folder = true },
    { NULL, NULL, td_zarr3_recognise, td_orbax_list, .marker = "zarr.json", .fills_folder = true },
    { "TensorFlow", NULL, td_tf_checkpoint_recognise, td_tf_checkpoint_list, .is_whole_model = true },
    { NULL, NULL, td_saved_model_recognise, td_saved_model_list, .marker = TD_SAVED_MODEL },
    { "safetensors", ".safetensors", td_safetensors_recognise, td_safetensors_list },
    { .recognise = td_legacy_torch_recognise, .list = td_legacy_torch_list },
    { .recognise = td_distributed_recognise, .list = td_distributed_list, .marker = ".metadata" },
    { "pickle", ".pkl .pickle", td_pickle_recognise, td_pickle_list },
    { .recognise = is_archive_of_tensor_files, .list = td_npz_list },
    { .recognise = is_lfs_pointer,
      .refusal = "this is a Git LFS pointer and not the file itself; fetch that with git lfs pull",
      .role = TD_CLUTTER }, /* it may stand for anything, so its name decides */
    { .recognise = td_shard_index_recognise, .list = td_shard_index_list, .role = TD_SHARD_INDEX },
    { "ONNX", ".onnx", td_onnx_recognise, td_onnx_list, .is_whole_model = true },
    { "flax", NULL, td_flax_recognise, td_flax_list, .is_whole_model = true },
    { .recognise = td_is_tf_v1_checkpoint,
      .refusal =
          "this is a checkpoint from before TensorFlow 1.0; read it with tf.train.load_checkpoint(OLD), and save "
          "its tensors with numpy.savez" },
    { .recognise = is_compressed_tensor_file, .refusal = TD_COMPRESSED_REFUSAL, .role = TD_UNREAD_FILE },
    { .recognise = is_unread_format, .list = name_unread_format, .role = TD_UNREAD_FILE },
    { .recognise = is_doubtful_zip, .list = list_doubtful_zip, .role = TD_UNREAD_FILE, .looks_inside = true },
    { .recognise = is_doubtful_tar,
      .refusal = "this is a tar archive that may hold tensor files; unpack it",
      .role = TD_UNREAD_FILE,
      .looks_inside = true },
    { .recognise = is_gzip_of_tensor_file,
      .refusal = TD_COMPRESSED_REFUSAL,
      .role = TD_UNREAD_FILE,
      .looks_inside = true },
    { .recognise = td_raw_recognise_similar, .list = td_raw_list },
};

char *td_file_format_names(void)
{
    struct td_buffer text = { 0 };
    const char *held_back = NULL;
    for (size_t i = 0; i < TD_COUNT(formats); i++) {
        if (formats[i].name && held_back)
            td_buffer_printf(&text, "%s%s", text.length ? ", " : "", held_back);
        held_back = td_or(formats[i].name, held_back);
    }
    td_buffer_printf(&text, " or %s", held_back);
    return td_buffer_take(&text);
}

static const struct file_format *first_match(const struct td_file_head *head, bool is_member)
{
    for (size_t i = 0; head->length && i < TD_COUNT(formats); i++)
        if (!(is_member && formats[i].looks_inside) && formats[i].recognise(head))
            return &formats[i];
    return NULL;
}

static bool may_hold_tensors(struct td_bytes *member)
{
    struct td_file_head head;
    if (td_name_promises_tensors(member->path) || td_is_named_like_tar(member->path))
        return true;
    const struct file_format *format =
        read_head(member, &head, &(struct td_error){ 0 }) ? first_match(&head, true) : NULL;
    return format && (format->role == TD_TENSOR_FILE || format->role == TD_UNREAD_FILE);
}

static const struct file_format *format_of(struct td_bytes *file, struct td_error *err)
{
    struct td_file_head head;
    if (!read_head(file, &head, err))
        return NULL;
    const struct file_format *format = first_match(&head, false);
    if (format)
        return format;
    /* TD_CUT, since its writer may not have come far enough for the format to show. */
    char *names = td_file_format_names();
    if (head.length)
        td_error_set(err, TD_CUT, "%s: cut short, or not an %s file", file->path, names);
    else
        td_error_set(err, TD_CUT, "%s: the file is empty", file->path);
    free(names);
    return NULL;
}

bool td_file_is_known(struct td_bytes *file)
{
    struct td_error ignored;
    return format_of(file, &ignored);
}

bool td_name_promises_tensors(const char *path)
{
    for (size_t i = 0; i < TD_COUNT(formats); i++)
        if (formats[i].extensions && td_has_extension(path, formats[i].extensions))
            return true;
    return td_ends(path, ".pth.tar") ||
           (td_starts(td_base_name(path), "pytorch_model") && td_has_extension(path, ".bin"));
}

char *td_find_marker(const char *folder, bool *fills_folder)
{
    for (const struct file_format *format = formats; format < formats + TD_COUNT(formats); format++) {
        if (!format->marker)
            continue;
        struct td_error ignored;
        char *path = td_sprintf("%s%s", folder, format->marker);
        struct td_bytes *file = td_bytes_open(path, &ignored);
        bool found = file && format_of(file, &ignored) == format;
        td_bytes_unref(file);
        *fills_folder = found && format->fills_folder;
        if (found)
            return path;
        free(path);
    }
    return NULL;
}

static bool is_unfinished(struct td_bytes *file)
{
    struct td_file_head head;
    if (!read_head(file, &head, &(struct td_error){ 0 }))
        head = (struct td_file_head){ .file = file }; /* no better than an empty one */
    return td_is_unfinished(&head);
}

enum td_file_role td_file_role(const char *path)
{
    if (td_name_promises_tensors(path))
        return TD_TENSOR_FILE;
    struct td_error ignored;
    struct td_bytes *file = td_bytes_open(path, &ignored);
    const struct file_format *format = file ? format_of(file, &ignored) : NULL;
    enum td_file_role role = format ? format->role : TD_CLUTTER;
    /* Other programs use these extensions too, so only content of no use to anyone counts against them. */
    if (role == TD_CLUTTER && (format || !file || !file->size) && td_has_extension(path, ".bin .ckpt"))
        role = TD_TENSOR_FILE;
    if (file && !format && is_unfinished(file))
        role = TD_TENSOR_FILE;
    td_bytes_unref(file);
    return role;
}

static bool list_as(const struct file_format *format, struct td_bytes *file, struct td_file_contents *contents,
                    struct td_error *err)
{
    contents->is_whole_model = format->is_whole_model;
    contents->is_marker = format->marker;
    contents->is_refused = format->role == TD_UNREAD_FILE || (format->refusal && format->role == TD_TENSOR_FILE);
    return format->list ? format->list(file, contents, err) : td_fail(err, "%s: %s", file->path, format->refusal);
}

static bool list_nested(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err)
{
    const struct file_format *format = format_of(file, err);
    if (!td_name_promises_tensors(file->path) &&
        (format ? format->role == TD_CLUTTER || format->role == TD_SHARD_INDEX : err->kind == TD_CUT))
        return true;
    return format && list_as(format, file, contents, err);
}

bool td_list_file(const char *path, struct td_file_contents *contents, struct td_error *err)
{
    struct td_bytes *file = td_bytes_open(path, err);
    if (!file)
        return false;
    contents->file = (struct td_stored_file){ .size = file->size, .stamp = file->stamp };
    contents->list_nested = list_nested;
    const struct file_format *format = format_of(file, err);
    bool ok = format && list_as(format, file, contents, err);
    td_bytes_unref(file);
    return td_job_poll(err) && ok; /* a cancel can make a sound file look unknown */
}
