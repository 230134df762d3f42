/* A file inside another: a member of an archive, a range of a data file, or bytes in a pickle. */
#include "core/base/text.h"
#include "core/readers/arrays/file_contents.h"

/* A small archive can hold itself, or many copies of another that does. */
enum { DEEPEST = 8, MOST_NESTED_FILES = 1 << 18 };

static struct td_tensor *open_nested(const struct td_array *array, struct td_bytes *file, const td_parts *parts,
                                     struct td_error *err)
{
    struct td_array inner;
    td_array_restore(array->recipe, &inner);
    struct td_bytes *bytes = td_array_bytes(array, file, err);
    struct td_tensor *tensor = bytes ? td_array_open(&inner, bytes, &(td_parts){ 0 }, err) : NULL;
    td_bytes_unref(bytes);
    return tensor;
}

struct nesting {
    struct td_file_contents *outer;
    struct td_bytes *file;
    const struct td_array *holder;
    const char *prefix, *separator;
};

static char *join_names(const struct nesting *nesting, const char *own)
{
    return td_sprintf("%s%s%s", nesting->prefix, *nesting->prefix && *own ? nesting->separator : "", own);
}

static bool adopt_array(const struct nesting *nesting, const struct td_listed_array *listed, struct td_error *err)
{
    struct td_array inner, array = *nesting->holder;
    struct td_buffer recipe = { 0 };
    td_array_unpack(td_listed_packed(listed), &inner);
    td_array_save(&inner, &recipe);
    td_array_set_opener(&array, open_nested, &recipe);
    array.dtype = inner.dtype;
    array.stored_as = inner.stored_as;
    array.shape = inner.shape;
    array.has_shape = inner.has_shape;
    array.holds_no_floats = inner.holds_no_floats;
    array.stored_bytes = listed->bytes;
    td_array_mark(&array, inner.state, "%s", inner.remark);
    char *name = join_names(nesting, listed->name);
    bool ok = td_contents_add(nesting->outer, nesting->file, name, &array, err);
    free(name);
    td_buffer_free(&recipe);
    return ok;
}

static bool adopt(const struct nesting *nesting, const struct td_file_contents *inner, struct td_error *err)
{
    for (size_t i = 0; i < inner->facts.count; i += 2) {
        char *key = join_names(nesting, inner->facts.items[i]);
        td_contents_add_fact(nesting->outer, key, inner->facts.items[i + 1], strlen(inner->facts.items[i + 1]));
        free(key);
    }
    if (inner->damage)
        td_contents_note(&nesting->outer->damage, "%.200s: %s", nesting->prefix, inner->damage);
    for (size_t i = 0; i < inner->arrays.count; i++)
        if (!adopt_array(nesting, &inner->arrays.items[i], err))
            return false;
    return true;
}

bool td_contents_add_nested(struct td_file_contents *contents, struct td_bytes *file, const struct td_array *holder,
                            const char *prefix, const char *member, struct td_error *err)
{
    if (!contents->list_nested)
        return true;
    if (++contents->nested_files > MOST_NESTED_FILES)
        return td_fail(err, "the files inside it are past the limit of %d", MOST_NESTED_FILES);
    if (contents->depth == DEEPEST)
        return td_contents_add_unread(contents, file, prefix, holder->storage.packed_size,
                                      "it is a file inside files, past the limit on their depth", err);
    struct td_file_contents inner = { .list_nested = contents->list_nested,
                                      .depth = contents->depth + 1,
                                      .nested_files = contents->nested_files };
    struct td_bytes *part = holder->part ? td_part_open(&contents->parts, holder->part, err) : td_bytes_ref(file);
    struct td_bytes *bytes = part ? td_array_bytes(holder, part, err) : NULL;
    if (bytes) { /* its format may go by its name; no file on disk has this path */
        free(bytes->path);
        bytes->path = td_sprintf("%s/%s", file->path, td_or(member, "bytes"));
    }
    bool listed = bytes && contents->list_nested(bytes, &inner, err), ok;
    contents->nested_files = inner.nested_files;
    if (listed) {
        ok = adopt(&(struct nesting){ contents, file, holder, prefix, member ? "/" : "." }, &inner, err);
    } else {
        struct td_array failed = *holder;
        td_array_mark_error(&failed, bytes ? bytes->path : file->path, err);
        failed.state = inner.is_refused ? TD_ARRAY_REFUSED : TD_ARRAY_BROKEN;
        ok = td_contents_add(contents, file, prefix, &failed, err);
    }
    td_contents_free(&inner);
    td_bytes_unref(bytes);
    td_bytes_unref(part);
    return ok;
}
