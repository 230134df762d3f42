/* Collecting the arrays, facts and problems of one file. */
#include "core/readers/arrays/file_contents.h"

#include "core/base/job.h"
#include "core/base/sort.h"
#include "core/base/text.h"

#include <inttypes.h>

enum { MOST_FACTS = 1000, LONGEST_FACT = 1024, MOST_PADDING = 4096, SMALL_STORAGE = 64 << 10 };

/* Checking reads the whole storage. Of many small views only one does it: that with which they come to half of it. */
static bool checks_storage(struct td_file_contents *contents, const struct td_array *array, uint64_t bytes)
{
    const struct td_extent *storage = &array->storage;
    uint64_t enough = storage->size / 2;
    bytes = TD_MAX(bytes, array->payload.length);
    if (!td_extent_needs_check(*storage) || array->open || storage->size <= SMALL_STORAGE || bytes >= enough)
        return true;
    uint64_t *viewed = &td_map_at(&contents->viewed, &storage->offset, sizeof storage->offset)->number;
    *viewed += bytes;
    return *viewed >= enough && *viewed - bytes < enough;
}

bool td_contents_add(struct td_file_contents *contents, const struct td_bytes *file, const char *name,
                     struct td_array *array, struct td_error *err)
{
    if (strlen(name) > TD_MAX_NAME) {
        td_contents_note(&contents->damage, "the name %.40s... is past the limit of %d bytes", name, TD_MAX_NAME);
        return true;
    }
    struct td_buffer packed = { 0 };
    const struct td_stored_file *part = array->part ? &contents->parts.items[array->part - 1] : NULL;
    uint64_t bytes = td_array_check(array, part ? &(struct td_bytes){ .size = part->size, .path = part->path } : file);
    td_array_pack(array, &packed);
    TD_PUSH(contents->arrays,
            (struct td_listed_array){ .name = td_strdup(name),
                                      .layout = td_map_at(&contents->layouts, packed.data, packed.length),
                                      .offset = array->storage.offset,
                                      .bytes = bytes,
                                      .crc = checks_storage(contents, array, bytes) ? array->storage.crc : 0,
                                      .damaged = array->state >= TD_ARRAY_BROKEN,
                                      .has_stored_values =
                                          array->state == TD_ARRAY_READABLE && bytes && array->storage.packed_size });
    contents->cut |= array->state == TD_ARRAY_CUT;
    contents->has_damaged |= array->state >= TD_ARRAY_BROKEN;
    contents->memory += sizeof(struct td_listed_array) + strlen(name) + packed.length;
    td_buffer_free(&packed);
    if (contents->memory > TD_MAX_HEADER)
        return td_fail(err, "its list of tensors is past the limit of %d MiB", TD_MAX_HEADER >> 20);
    return td_job_poll(err);
}

void td_contents_add_parsed(struct td_file_contents *contents, struct td_window *window, const char *name,
                            struct td_array *array)
{
    if (!window->failed && !td_contents_add(contents, window->bytes, name, array, window->err))
        window->failed = !td_fail_in(window->err, "%s", window->bytes->path);
}

bool td_contents_add_unread(struct td_file_contents *contents, const struct td_bytes *file, const char *name,
                            uint64_t size, const char *why, struct td_error *err)
{
    struct td_array array = { .storage = td_plain_extent(0, TD_MIN(size, file->size)) };
    td_array_mark(&array, TD_ARRAY_REFUSED, "%s", why);
    return td_contents_add(contents, file, name, &array, err);
}

static bool is_padding(struct td_bytes *bytes, uint64_t start, uint64_t length)
{
    static const char zeros[MOST_PADDING];
    char found[MOST_PADDING];
    struct td_error ignored;
    return length <= sizeof found && td_bytes_read(bytes, start, found, length, &ignored) &&
           memcmp(found, zeros, length) == 0;
}

bool td_contents_add_unread_bytes(struct td_file_contents *contents, struct td_bytes *bytes, const char *prefix,
                                  uint64_t start, uint64_t end, struct td_error *err)
{
    if (start >= end || is_padding(bytes, start, end - start))
        return true;
    char *name = td_sprintf("%s%sunread_bytes", prefix, *prefix ? "." : "");
    char *why = td_sprintf("%.100s does not account for %" PRIu64 " byte%s at byte %" PRIu64, td_base_name(bytes->path),
                           end - start, td_plural(end - start), start);
    bool ok = td_contents_add_unread(contents, bytes, name, end - start, why, err);
    free(name);
    free(why);
    return ok;
}

uint32_t td_contents_add_part(struct td_file_contents *contents, const struct td_bytes *file, const char *name,
                              struct td_error *err)
{
    char *path = contents->depth ? NULL : td_path_beside(file->path, name);
    if (!path)
        return td_fail(err, "\"%.200s\" names no file in its folder", name);
    struct td_entry *known = td_map_find(&contents->part_numbers, path, strlen(path));
    struct td_bytes *part = known ? NULL : td_bytes_open(path, err);
    if (part) {
        TD_PUSH(contents->parts, (struct td_stored_file){ td_strdup(path), part->size, part->stamp });
        known = td_map_at(&contents->part_numbers, path, strlen(path));
        known->number = contents->parts.count;
    }
    td_bytes_unref(part);
    free(path);
    return known ? known->number : 0;
}

static int compare_names(const void *left, const void *right)
{
    const struct td_listed_array *a = left, *b = right;
    int order = td_natural_order(a->name, b->name);
    return order ? order : TD_ORDER(a->offset, b->offset);
}

void td_contents_sort(struct td_file_contents *contents)
{
    contents->is_sorted = true;
    TD_SORT_LIST(contents->arrays, compare_names);
}

bool td_contents_keep_partial(struct td_file_contents *contents, const struct td_bytes *file,
                              const struct td_error *err)
{
    if (td_error_is_stop(err) || !contents->arrays.count)
        return false;
    struct td_array cause = { 0 };
    td_array_mark_error(&cause, file->path, err);
    td_contents_note(&contents->damage, "%s", cause.remark);
    contents->cut |= err->kind == TD_CUT;
    return true;
}

void td_contents_add_fact(struct td_file_contents *contents, const char *key, const char *value, size_t length)
{
    if (contents->facts.count / 2 == MOST_FACTS)
        return;
    size_t kept = TD_MIN(length, LONGEST_FACT);
    while (kept && kept < length && (value[kept] & 0xc0) == 0x80) /* not in the middle of a character */
        kept--;
    TD_PUSH(contents->facts, td_sprintf("%.*s", LONGEST_FACT, key));
    TD_PUSH(contents->facts, td_sprintf("%.*s%s", (int)kept, value, kept < length ? "..." : ""));
}

void td_contents_note(char **problem, const char *format, ...)
{
    if (*problem)
        return;
    struct td_buffer text = { 0 };
    va_list args;
    va_start(args, format);
    td_buffer_vprintf(&text, format, args);
    va_end(args);
    *problem = td_buffer_take(&text);
}

void td_optimized_free(td_optimized_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].state);
        free(list->items[i].name);
    }
    free(list->items);
}

void td_contents_free(struct td_file_contents *contents)
{
    for (size_t i = 0; i < contents->arrays.count; i++)
        free(contents->arrays.items[i].name);
    free(contents->arrays.items);
    td_map_free(&contents->layouts, NULL);
    td_map_free(&contents->viewed, NULL);
    td_parts_free(&contents->parts);
    td_map_free(&contents->part_numbers, NULL);
    td_strings_free(&contents->siblings);
    td_map_free(&contents->shards, NULL);
    free(contents->shard_names.items);
    td_strings_free(&contents->facts);
    td_optimized_free(&contents->optimized);
    td_graph_free(contents->graph);
    free(contents->damage);
    free(contents->warning);
    *contents = (struct td_file_contents){ 0 };
}
