#include "core/readers/arrays/file_formats.h"

#include "core/base/job.h"
#include "core/base/text.h"
#include "core/readers/arrays/formats/npy.h"
#include "core/readers/arrays/formats/safetensors.h"
#include "core/readers/arrays/formats/torch.h"
#include "core/readers/arrays/shards.h"

struct file_format {
    bool (*recognise)(const struct td_file_head *head);
    bool (*list)(struct td_bytes *file, struct td_listing *listing, struct td_error *err);
    const char *refusal; /* in place of list() */
    enum td_file_role role;
};

static bool is_lfs_pointer(const struct td_file_head *head)
{
    return td_starts(head->data, "version https://git-lfs.github.com/spec/");
}

static bool is_legacy_torch(const struct td_file_head *head)
{
    static const char PICKLED_MAGIC[] = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
    return (uint8_t)*head->data == 0x80 && memmem(head->data, 32, PICKLED_MAGIC, sizeof PICKLED_MAGIC - 1);
}

static const struct file_format formats[] = {
    { td_npy_recognise, td_npy_list, .role = TD_TENSOR_FILE },
    { td_npz_recognise, td_npz_list, .role = TD_TENSOR_FILE },
    { td_torch_recognise, td_torch_list, .role = TD_TENSOR_FILE },
    { td_safetensors_recognise, td_safetensors_list, .role = TD_TENSOR_FILE },
    { is_legacy_torch, .role = TD_TENSOR_FILE,
      .refusal = "this is PyTorch's format from before 1.6; convert it in a newer PyTorch with "
                 "torch.save(torch.load(OLD, map_location=\"cpu\", weights_only=True), NEW)" },
    { is_lfs_pointer, .role = TD_CLUTTER, /* it may stand for anything, so its name decides */
      .refusal = "this is a Git LFS pointer and not the file itself; fetch that with git lfs pull" },
    { td_shard_index_recognise, td_shard_index_list, .role = TD_SHARD_INDEX },
};

static const struct file_format *format_of(struct td_bytes *file, struct td_error *err)
{
    struct td_file_head head = { .file = file, .length = TD_MIN(file->size, sizeof head.data - 1) };
    if (!td_bytes_read(file, 0, head.data, head.length, err))
        return NULL;
    for (size_t i = 0; head.length && i < TD_COUNT(formats); i++)
        if (formats[i].recognise(&head))
            return &formats[i];
    /* Its writer may not have come far enough for it to show. */
    td_error_set(err, TD_CUT, "%s: %s", file->path,
                 head.length ? "cut short, or not an npy, npz, safetensors or PyTorch file" : "the file is empty");
    return NULL;
}

bool td_file_is_known(struct td_bytes *file)
{
    struct td_error ignored;
    return format_of(file, &ignored);
}

static bool has_extension(const char *path, const char *extensions)
{
    return td_word_in(strrchr(td_base_name(path), '.'), extensions);
}

bool td_name_promises_tensors(const char *path)
{
    return has_extension(path, ".npy .npz .safetensors .pt .pth") ||
           (td_starts(td_base_name(path), "pytorch_model") && has_extension(path, ".bin"));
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
    if (role == TD_CLUTTER && (format || !file || !file->size) && has_extension(path, ".bin .ckpt"))
        role = TD_TENSOR_FILE;
    td_bytes_unref(file);
    return role;
}

bool td_list_file(const char *path, struct td_listing *listing, struct td_error *err)
{
    struct td_bytes *file = td_bytes_open(path, err);
    if (!file)
        return false;
    listing->file_size = file->size;
    const struct file_format *format = format_of(file, err);
    bool ok =
        format && (format->list ? format->list(file, listing, err) : td_fail(err, "%s: %s", path, format->refusal));
    td_bytes_unref(file);
    return td_job_poll(err) && ok; /* a cancel can make a sound file look unknown */
}
