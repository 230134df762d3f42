/* Each chunk is a whole torch.save archive in a range of a data file. Its directory is read when its values are. */
#include "core/readers/arrays/formats/torch/torch_distributed.h"

#include "core/base/sort.h"
#include "core/base/text.h"
#include "core/readers/arrays/formats/pickle/rebuild.h"
#include "core/readers/arrays/formats/safetensors.h"
#include "core/readers/arrays/formats/torch/torch.h"
#include "core/tensor/pieces.h"

#include <inttypes.h>

struct chunk {
    uint64_t part, offset, length;
};

struct metadata {
    struct td_bytes *file;
    struct td_file_contents *contents;
    struct td_pickle pickle;
    struct td_map storages; /* the _StorageInfo of each chunk, by storage_key() */
    struct td_buffer key;
    TD_LIST(struct chunk) chunks; /* all that were found */
};

/* The recipe is the chunks, and then their boxes. */
struct chunked {
    const struct chunk *chunks;
    const td_parts *parts;
};

bool td_distributed_recognise(const struct td_file_head *head)
{
    static const char MODULE[] = "checkpoint.metadata";
    const char *module = memmem(head->data, 80, MODULE, strlen(MODULE));
    return *head->data == '\x80' && module &&
           memmem(head->data, 256, "state_dict_metadata", strlen("state_dict_metadata"));
}

static struct td_tensor *open_chunk(void *context, uint64_t index, struct td_error *err)
{
    const struct chunked *self = context;
    struct chunk chunk = self->chunks[index];
    struct td_file_contents contents = { .growing = true };
    struct td_record record = { 0 };
    struct td_bytes *part = td_part_open(self->parts, chunk.part, err);
    struct td_bytes *bytes = part ? td_extent_open(part, td_plain_extent(chunk.offset, chunk.length), err) : NULL;
    if (bytes && td_torch_list(bytes, &contents, err)) {
        if (contents.arrays.count != 1 || contents.damage)
            td_error_set(err, TD_FAILED, "%s: the chunk at byte %" PRIu64 " is not one sound tensor", part->path,
                         chunk.offset);
        else if (td_array_load(td_listed_packed(contents.arrays.items), bytes, NULL, "a chunk", &record, err) &&
                 !record.tensor)
            td_error_set(err, TD_FAILED, "%s: a chunk has no values: %s", part->path, record.absent);
    }
    td_contents_free(&contents);
    td_bytes_unref(bytes);
    td_bytes_unref(part);
    return record.tensor;
}

static struct td_tensor *open_chunked(const struct td_array *array, struct td_bytes *file, const td_parts *parts,
                                      struct td_error *err)
{
    size_t count = array->recipe_size / (sizeof(struct chunk) + 2 * array->shape.rank * sizeof(uint64_t));
    const struct chunk *chunks = array->recipe;
    struct td_piece_opener opener = { open_chunk, free, TD_NEW(struct chunked, chunks, parts) };
    struct td_tensor *tensor =
        td_tensor_from_boxes(array->dtype, &array->shape, (const void *)(chunks + count), count, opener, err);
    if (!tensor)
        td_error_prefix(err, "%s", file->path);
    return tensor;
}

static td_py attribute(const struct td_pickle *pickle, td_py object, const char *name)
{
    return td_py_get(pickle, td_py_at(pickle, object)->state, name);
}

/* The name, a NUL, and the index of the chunk's first element. What is no tensor has no index. */
static const struct td_buffer *storage_key(struct metadata *self, td_py name, td_py corner)
{
    struct td_array index = { 0 };
    td_rebuild_shape(&self->pickle, corner, &index);
    td_buffer_truncate(&self->key, 0);
    td_buffer_puts(&self->key, td_py_text(&self->pickle, name));
    td_buffer_putc(&self->key, '\0');
    td_buffer_add(&self->key, index.shape.dims, index.shape.rank * sizeof *index.shape.dims);
    return &self->key;
}

/* Marks the array unless the chunk lies whole in a file. */
static bool find_chunk(struct metadata *self, td_py name, td_py corner, struct chunk *chunk, struct td_array *array)
{
    const struct td_pickle *pickle = &self->pickle;
    const struct td_buffer *key = storage_key(self, name, corner);
    const struct td_entry *found = td_map_find(&self->storages, key->data, key->length);
    td_py storage = found ? found->number : 0;
    struct td_error err;
    if (!td_py_count(pickle, attribute(pickle, storage, "offset"), &chunk->offset) ||
        !td_py_count(pickle, attribute(pickle, storage, "length"), &chunk->length))
        return td_array_mark(array, TD_ARRAY_BROKEN, "the metadata does not say where one of its chunks lies");
    const char *path = td_py_text(pickle, attribute(pickle, storage, "relative_path"));
    if (!(chunk->part = td_contents_add_part(self->contents, self->file, path, &err)))
        return td_array_mark(array, TD_ARRAY_BROKEN, "%s", err.message);
    TD_PUSH(self->chunks, *chunk);
    if (chunk->offset + chunk->length > self->contents->parts.items[chunk->part - 1].size)
        return td_array_mark(array, TD_ARRAY_CUT, "cut short: %.100s ends before its values", path);
    if (td_py_at(pickle, attribute(pickle, storage, "transform_descriptors"))->first || td_ends(path, ".safetensors"))
        return td_array_mark(array, TD_ARRAY_REFUSED,
                             "its chunks are compressed or not written by torch.save; convert "
                             "the folder with python -m torch.distributed.checkpoint.format_utils dcp_to_torch");
    return true;
}

static bool add_box(const struct td_pickle *pickle, td_py numbers, struct td_array *array, struct td_buffer *boxes)
{
    struct td_array parsed = { 0 };
    if (!td_rebuild_shape(pickle, numbers, &parsed) || parsed.shape.rank != array->shape.rank)
        return td_array_mark(array, TD_ARRAY_BROKEN, "the place of one of its chunks is malformed");
    td_buffer_add(boxes, parsed.shape.dims, parsed.shape.rank * sizeof *parsed.shape.dims);
    return true;
}

static bool add_tensor(struct metadata *self, td_py name, td_py tensor, struct td_error *err)
{
    const struct td_pickle *pickle = &self->pickle;
    struct td_array array = { 0 };
    struct td_buffer recipe = { 0 }, boxes = { 0 };
    td_py properties = attribute(pickle, tensor, "properties"), dtype = attribute(pickle, properties, "dtype");
    td_rebuild_dtype(pickle, dtype ? dtype : td_py_item(pickle, td_py_at(pickle, properties)->state, 0), &array);
    td_rebuild_shape(pickle, attribute(pickle, tensor, "size"), &array);
    for (uint32_t cell = td_py_at(pickle, attribute(pickle, tensor, "chunks"))->first;
         cell && self->chunks.count <= pickle->values.count;) {
        td_py box = td_py_next(pickle, &cell), corner = attribute(pickle, box, "offsets");
        struct chunk chunk = { 0 };
        find_chunk(self, name, corner, &chunk, &array);
        add_box(pickle, corner, &array, &boxes);
        add_box(pickle, attribute(pickle, box, "sizes"), &array, &boxes);
        td_buffer_add(&recipe, &chunk, sizeof chunk);
        array.part = array.part ? array.part : chunk.part;
    }
    td_buffer_add(&recipe, boxes.data, boxes.length);
    array.stored_bytes = td_array_span(&array);
    td_array_set_opener(&array, open_chunked, &recipe);
    bool ok = td_contents_add(self->contents, self->file, td_py_text(pickle, name), &array, err);
    td_buffer_free(&recipe);
    td_buffer_free(&boxes);
    return ok;
}

/* Whatever is no tensor was saved whole, and may hold some. */
static bool add_object(struct metadata *self, td_py name, struct td_error *err)
{
    const char *text = td_py_text(&self->pickle, name);
    struct td_array holder = { 0 };
    struct chunk chunk;
    if (!find_chunk(self, name, 0, &chunk, &holder))
        return td_contents_add(self->contents, self->file, text, &holder, err);
    holder.part = chunk.part;
    holder.storage = td_plain_extent(chunk.offset, chunk.length);
    return td_contents_add_nested(self->contents, self->file, &holder, text, NULL, err);
}

static int compare_chunks(const void *left, const void *right)
{
    const struct chunk *a = left, *b = right;
    return a->part == b->part ? TD_ORDER(a->offset, b->offset) : TD_ORDER(a->part, b->part);
}

/* Each data file is its chunks end to end. */
static bool check_gaps(struct metadata *self, struct td_error *err)
{
    const struct chunk *chunk = self->chunks.items, *last = chunk + self->chunks.count;
    bool ok = true;
    TD_SORT_LIST(self->chunks, compare_chunks);
    while (ok && chunk < last) {
        struct td_bytes *part = td_part_open(&self->contents->parts, chunk->part, err);
        uint64_t at = 0;
        ok = part;
        for (uint64_t number = chunk->part; ok && chunk < last && chunk->part == number; chunk++) {
            ok = td_contents_add_unread_bytes(self->contents, part, td_base_name(part->path), at, chunk->offset, err);
            at = TD_MAX(at, chunk->offset + chunk->length);
        }
        ok = ok && td_contents_add_unread_bytes(self->contents, part, td_base_name(part->path), at, part->size, err);
        td_bytes_unref(part);
    }
    return ok;
}

/* The metadata does not say in which format the chunks were written, so a data file is asked. */
static bool is_of_safetensors(const struct metadata *self, td_py storage)
{
    struct td_error ignored;
    char *path =
        td_path_beside(self->file->path, td_py_text(&self->pickle, attribute(&self->pickle, storage, "relative_path")));
    struct td_file_head head = { path ? td_bytes_open(path, &ignored) : NULL };
    head.length = head.file ? TD_MIN(head.file->size, sizeof head.data - 1) : 0;
    bool found =
        head.length && td_bytes_read(head.file, 0, head.data, head.length, &ignored) && td_safetensors_recognise(&head);
    td_bytes_unref(head.file);
    free(path);
    return found;
}

/* Each is then listed as a file of its own. */
static bool add_data_files(struct metadata *self, uint32_t cell, struct td_error *err)
{
    struct td_map seen = { 0 };
    bool ok = true;
    while (ok && cell) {
        td_py_next(&self->pickle, &cell);
        const char *name =
            td_py_text(&self->pickle, attribute(&self->pickle, td_py_next(&self->pickle, &cell), "relative_path"));
        if (td_map_at(&seen, name, strlen(name))->number++)
            continue;
        char *path = td_path_beside(self->file->path, name);
        ok = path || td_fail(err, "\"%.200s\" names no file in its folder", name);
        if (ok)
            TD_PUSH(self->contents->siblings, path);
    }
    td_map_free(&seen, NULL);
    td_contents_note(&self->contents->warning, "its data files are safetensors, whose shards are not put together");
    return ok;
}

static bool list_metadata(struct metadata *self, struct td_error *err)
{
    const struct td_pickle *pickle = &self->pickle;
    const struct td_py_value *storages = td_py_at(pickle, attribute(pickle, pickle->root, "storage_data"));
    const struct td_py_value *items = td_py_at(pickle, attribute(pickle, pickle->root, "state_dict_metadata"));
    if (storages->kind != TD_PY_DICT || items->kind != TD_PY_DICT)
        return td_fail(err, "the metadata lacks its list of tensors or of chunks");
    if (is_of_safetensors(self, td_py_item(pickle, attribute(pickle, pickle->root, "storage_data"), 1)))
        return add_data_files(self, storages->first, err);
    for (uint32_t cell = storages->first; cell;) {
        td_py index = td_py_next(pickle, &cell);
        const struct td_buffer *key =
            storage_key(self, attribute(pickle, index, "fqn"), attribute(pickle, index, "offset"));
        td_map_at(&self->storages, key->data, key->length)->number = td_py_next(pickle, &cell);
        if ((self->contents->memory += key->length) > TD_MAX_HEADER)
            return td_fail(err, "its list of chunks is past the limit of %d MiB", TD_MAX_HEADER >> 20);
    }
    self->contents->memory = 0;
    for (uint32_t cell = items->first; cell;) {
        td_py name = td_py_next(pickle, &cell), item = td_py_next(pickle, &cell);
        bool is_tensor = td_ends(td_py_maker(pickle, item).text, ".TensorStorageMetadata");
        if (!(is_tensor ? add_tensor(self, name, item, err) : add_object(self, name, err)))
            return false;
    }
    td_contents_sort(self->contents);
    return self->contents->has_damaged || check_gaps(self, err);
}

bool td_distributed_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err)
{
    struct metadata self = { file, contents };
    uint64_t at = 0;
    bool ok = td_pickle_parse(file, &at, &self.pickle, err) &&
              (list_metadata(&self, err) || td_fail_in(err, "%s", file->path));
    td_pickle_free(&self.pickle);
    td_map_free(&self.storages, NULL);
    td_buffer_free(&self.key);
    free(self.chunks.items);
    return ok;
}
