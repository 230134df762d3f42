#include "core/readers/arrays/file_contents.h"

#include "core/base/job.h"

enum { MOST_FACTS = 1000, LONGEST_FACT = 1024 };

bool td_listing_add(struct td_listing *listing, const struct td_bytes *file, const char *name, struct td_array *array,
                    struct td_error *err)
{
    if (strlen(name) > TD_MAX_NAME) {
        td_listing_note(&listing->damage, "the name %.40s... is past the limit of %d bytes", name, TD_MAX_NAME);
        return true;
    }
    struct td_buffer packed = { 0 };
    uint64_t bytes = td_array_check(array, file);
    td_array_pack(array, &packed);
    TD_PUSH(listing->arrays, (struct td_listed){ .name = td_strdup(name),
                                                 .layout = td_map_at(&listing->layouts, packed.data, packed.length),
                                                 .offset = array->storage.offset,
                                                 .bytes = bytes,
                                                 .damaged = array->state >= TD_ARRAY_BROKEN });
    listing->cut |= array->state == TD_ARRAY_CUT;
    listing->memory += sizeof(struct td_listed) + strlen(name) + packed.length;
    td_buffer_free(&packed);
    if (listing->memory > TD_MAX_HEADER)
        return td_fail(err, "its list of tensors is past the limit of %d MiB", TD_MAX_HEADER >> 20);
    return td_job_poll(err);
}

void td_listing_add_fact(struct td_listing *listing, const char *key, const char *value, size_t length)
{
    if (listing->facts.count / 2 == MOST_FACTS)
        return;
    size_t kept = TD_MIN(length, LONGEST_FACT);
    while (kept && kept < length && (value[kept] & 0xc0) == 0x80) /* not in the middle of a character */
        kept--;
    TD_PUSH(listing->facts, td_sprintf("%.*s", LONGEST_FACT, key));
    TD_PUSH(listing->facts, td_sprintf("%.*s%s", (int)kept, value, kept < length ? "..." : ""));
}

void td_listing_note(char **problem, const char *format, ...)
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

void td_listing_free(struct td_listing *listing)
{
    for (size_t i = 0; i < listing->arrays.count; i++)
        free(listing->arrays.items[i].name);
    free(listing->arrays.items);
    td_map_free(&listing->layouts, NULL);
    td_map_free(&listing->shards, NULL);
    td_strings_free(&listing->facts);
    free(listing->damage);
    free(listing->warning);
    *listing = (struct td_listing){ 0 };
}
