/* The index is a sorted table. Its empty key is a header, keys that start with a NUL are the slices of partitioned
 * tensors, and the rest are tensors, so each kind is met before it is needed. */
#include "core/readers/arrays/formats/tensorflow/checkpoint.h"

#include "core/base/text.h"
#include "core/readers/arrays/formats/protobuf_arrays.h"
#include "core/readers/arrays/formats/slices.h"
#include "core/readers/arrays/formats/tensorflow/sorted_table.h"
#include "core/readers/tensorflow/checksum.h"
#include "core/readers/tensorflow/tensor_proto.h"

#include <fnmatch.h>
#include <inttypes.h>

enum { HEADER_SHARDS = 1, HEADER_ENDIANNESS = 2 };
enum { ENTRY_SHARD = 3, ENTRY_OFFSET = 4, ENTRY_SIZE = 5, ENTRY_CRC = 6, ENTRY_SLICE = 7 };
enum { EXTENT_START = 1, EXTENT_LENGTH = 2 };

struct place {
    uint64_t shard, offset, size;
    uint32_t crc;
};

struct checkpoint {
    struct td_bytes *file;
    const char *prefix;
    struct td_file_contents *contents;
    uint64_t shards, slice_bytes;
    bool big_endian;
    struct td_map slices;         /* the struct place of each, by key */
    TD_LIST(uint64_t) used_up_to; /* by part, where its last entry ends */
};

static struct place read_place(struct td_wire entry)
{
    struct place place = { 0 };
    for (struct td_field field; td_wire_next(&entry, &field);) {
        place.shard = field.number == ENTRY_SHARD ? field.value : place.shard;
        place.offset = field.number == ENTRY_OFFSET ? field.value : place.offset;
        place.size = field.number == ENTRY_SIZE ? field.value : place.size;
        place.crc = field.number == ENTRY_CRC ? td_unmasked_crc(field.value) : place.crc;
    }
    return place;
}

static struct td_extent checked_extent(struct place place)
{
    struct td_extent extent = td_plain_extent(place.offset, place.size);
    extent.crc = place.crc;
    return extent;
}

/* The part that is the place's data file, or 0 with the array marked. */
static uint32_t locate(struct checkpoint *self, struct place place, struct td_array *array)
{
    struct td_error err;
    char *name = td_sprintf("%s.data-%05" PRIu64 "-of-%05" PRIu64, self->prefix, place.shard, self->shards);
    uint32_t part = td_contents_add_part(self->contents, self->file, name, &err);
    free(name);
    if (!part)
        return td_array_mark(array, TD_ARRAY_BROKEN, "%s", err.message);
    while (self->used_up_to.count < part)
        TD_PUSH(self->used_up_to, 0);
    self->used_up_to.items[part - 1] = TD_MAX(self->used_up_to.items[part - 1], place.offset + place.size);
    return part;
}

/* Keys must sort as their numbers do: as many leading ones as the number has bytes, and then the number. */
static void append_ordered(struct td_buffer *key, int64_t number)
{
    int length = 1;
    while (length < 8 && (number < 0 ? ~number : number) >> (7 * length - 1))
        length++;
    uint64_t bits = (uint64_t)number ^ (uint64_t)(0xff00 >> length & 0xff) << 8 * (length - 1);
    while (length--)
        td_buffer_putc(key, (char)(bits >> 8 * length));
}

/* Makes the key and the box of a slice. An axis without a length is whole. */
static void read_slice(struct td_wire slice, const struct td_buffer *name, const struct td_shape *shape,
                       struct td_buffer *key, uint64_t *box)
{
    td_buffer_putc(key, '\0');
    td_buffer_add(key, name->data, name->length);
    td_buffer_add(key, (char[]){ 0, 1, shape->rank > 0, (char)shape->rank }, shape->rank ? 4 : 3);
    struct td_field extent, field;
    for (size_t axis = 0; axis < shape->rank && td_wire_next(&slice, &extent); axis++) {
        int64_t start = 0, length = -1;
        while (td_wire_next(&extent.body, &field))
            *(field.number == EXTENT_START ? &start : &length) = (int64_t)field.value;
        append_ordered(key, start);
        append_ordered(key, length);
        box[axis] = start;
        box[shape->rank + axis] = length < 0 ? shape->dims[axis] : (uint64_t)length;
    }
}

static void add_slice(struct checkpoint *self, struct td_wire slice, const struct td_buffer *name,
                      struct td_array *array, struct td_slices *slices)
{
    struct td_buffer key = { 0 };
    uint64_t box[2 * TD_MAX_RANK] = { 0 };
    read_slice(slice, name, &array->shape, &key, box);
    const struct td_entry *found = td_map_find(&self->slices, key.data, key.length);
    const struct place *place = found ? found->pointer : NULL;
    td_buffer_free(&key);
    uint32_t part = place ? locate(self, *place, array) : 0;
    if (!place)
        td_array_mark(array, TD_ARRAY_BROKEN, "one of its slices is missing from the index");
    else if (array->dtype && td_is_numeric(array->dtype))
        td_slices_add(slices, array, box, part, checked_extent(*place));
    else
        td_array_mark(array, TD_ARRAY_REFUSED, "only numbers are read from a partitioned variable");
}

static void describe_whole(struct checkpoint *self, struct place place, struct td_array *array)
{
    array->part = locate(self, place, array);
    array->storage = checked_extent(place);
    array->has_crc32c = true;
    if (array->state)
        return;
    if (array->dtype->kind == TD_STRING) {
        array->storage.crc = 0; /* it is not of the bytes as they are stored */
        td_array_set_repeated(array, TD_LENGTHS_CHECKSUM_STRINGS);
    } else {
        td_array_require_exact_size(array);
    }
}

static bool add_tensor(struct checkpoint *self, const struct td_buffer *name, struct td_wire entry)
{
    struct td_window *window = entry.window;
    struct td_tensor_proto proto; /* an entry has its dtype and shape where a Tensor has them */
    td_tensor_proto_parse(entry, &proto);
    struct td_array array = { proto.dtype, .has_shape = true, .big_endian = self->big_endian, .shape = proto.shape };
    if (!proto.dtype || proto.dtype->kind == TD_OPAQUE) {
        array.dtype = NULL; /* a variant may wrap floats */
        td_array_mark(&array, TD_ARRAY_REFUSED, "only TensorFlow can decode its dtype, %s",
                      proto.dtype ? proto.dtype->name : "which is unknown");
    }
    struct td_slices slices = { array.shape.rank };
    bool is_sliced = false;
    struct td_wire rest = entry;
    for (struct td_field field; td_wire_next(&rest, &field); is_sliced |= field.number == ENTRY_SLICE)
        if (field.number == ENTRY_SLICE && slices.recipe.count < TD_MAX_HEADER / sizeof(uint64_t))
            add_slice(self, field.body, name, &array, &slices);
    if (is_sliced)
        td_slices_finish(&slices, &array);
    else
        describe_whole(self, read_place(entry), &array);
    bool is_metadata = td_equal(name->data, "_CHECKPOINTABLE_OBJECT_GRAPH");
    if (!window->failed && !is_metadata &&
        !td_contents_add(self->contents, self->file, name->data, &array, window->err))
        window->failed = !td_fail_in(window->err, "%s", window->bytes->path);
    free(slices.recipe.items);
    return !window->failed;
}

static bool visit_entry(void *context, const struct td_buffer *key, struct td_wire value)
{
    struct checkpoint *self = context;
    if (key->length && *key->data)
        return add_tensor(self, key, value);
    if (key->length) {
        struct place place = read_place(value);
        struct td_entry *entry = td_map_at(&self->slices, key->data, key->length);
        free(entry->pointer);
        entry->pointer = td_memdup(&place, sizeof place);
        self->slice_bytes += key->length + 2 * sizeof place;
        return self->slice_bytes <= TD_MAX_HEADER ||
               td_window_fail(value.window, "its list of slices is past the limit of %d MiB", TD_MAX_HEADER >> 20);
    }
    for (struct td_field field; td_wire_next(&value, &field);) {
        self->shards = field.number == HEADER_SHARDS ? field.value : self->shards;
        self->big_endian |= field.number == HEADER_ENDIANNESS && field.value;
    }
    return !value.window->failed;
}

/* An option of TensorFlow's pads each tensor to a boundary, so a few bytes may follow the last. */
static void note_unlisted_bytes(const struct checkpoint *self)
{
    for (size_t i = 0; i < self->used_up_to.count; i++) {
        const struct td_stored_file *part = &self->contents->parts.items[i];
        uint64_t used = self->used_up_to.items[i], boundary = part->size & -part->size;
        if (used && used < part->size && part->size - used >= boundary)
            td_contents_note(&self->contents->damage,
                             "the last %" PRIu64 " bytes of %s belong to no tensor that it lists", part->size - used,
                             td_base_name(part->path));
    }
}

bool td_tf_checkpoint_add(struct td_bytes *file, struct td_bytes *index, const char *prefix,
                          struct td_file_contents *contents, struct td_error *err)
{
    struct checkpoint self = { file, prefix, contents };
    bool ok = td_sorted_table_walk(index, visit_entry, &self, err);
    if (ok)
        note_unlisted_bytes(&self);
    td_contents_sort(contents);
    td_map_free(&self.slices, free);
    free(self.used_up_to.items);
    return ok || td_contents_keep_partial(contents, file, err);
}

bool td_tf_checkpoint_list(struct td_bytes *index, struct td_file_contents *contents, struct td_error *err)
{
    const char *name = td_base_name(index->path), *dot = strrchr(name, '.');
    char *prefix = td_strndup(name, dot ? (size_t)(dot - name) : strlen(name));
    bool ok = td_tf_checkpoint_add(index, index, prefix, contents, err);
    free(prefix);
    return ok;
}

/* The first entry has the empty key, and its value starts with the number of shards. */
bool td_tf_checkpoint_recognise(const struct td_file_head *head)
{
    return !head->data[0] && !head->data[1] && head->data[3] == HEADER_SHARDS << 3 &&
           (td_ends(head->file->path, ".index") || td_is_sorted_table(head->file));
}

bool td_is_tf_data_file(const struct td_file_head *head)
{
    return fnmatch("*.data-[0-9]*-of-*[0-9]", td_base_name(head->file->path), 0) == 0;
}

bool td_is_orphaned_tf_data_file(const struct td_file_head *head)
{
    if (!td_is_tf_data_file(head))
        return false;
    const char *path = head->file->path;
    char *index = td_sprintf("%.*s.index", (int)(strrchr(path, '.') - path), path);
    struct td_bytes *file = td_bytes_open(index, &(struct td_error){ 0 });
    bool orphaned = !file || !file->size;
    td_bytes_unref(file);
    free(index);
    return orphaned;
}

bool td_is_tf_v1_checkpoint(const struct td_file_head *head)
{
    return !td_has_extension(head->file->path, ".ldb .sst") && td_is_sorted_table(head->file);
}
