/* libzip reads the directory. It does not tell where a member's bytes lie, so its reads are watched. */
#include "core/readers/arrays/formats/zip/zip.h"

#include "core/base/job.h"
#include "core/base/text.h"

#include <zip.h>

struct watched {
    struct td_bytes *file;
    uint64_t position, last_read;
    zip_error_t zip_error;
    struct td_error *err;
    bool failed; /* a read did, and `err` says why */
};

static zip_int64_t read_watched(struct watched *self, void *out, uint64_t length)
{
    length = TD_MIN(length, self->file->size - self->position);
    self->last_read = self->position;
    self->failed =
        self->failed || !td_job_poll(self->err) || !td_bytes_read(self->file, self->position, out, length, self->err);
    if (self->failed) {
        zip_error_set(&self->zip_error, ZIP_ER_READ, 0);
        return -1;
    }
    self->position += length;
    return (zip_int64_t)length;
}

static zip_int64_t serve(void *context, void *data, zip_uint64_t length, zip_source_cmd_t command)
{
    struct watched *self = context;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    case ZIP_SOURCE_READ:
        return read_watched(self, data, length);
    case ZIP_SOURCE_SEEK: {
        zip_int64_t to =
            zip_source_seek_compute_offset(self->position, self->file->size, data, length, &self->zip_error);
        self->position = to < 0 ? self->position : (uint64_t)to;
        return TD_MIN(to, 0);
    }
    case ZIP_SOURCE_TELL:
        return (zip_int64_t)self->position;
    case ZIP_SOURCE_STAT: {
        zip_stat_t *status = data;
        status->valid |= ZIP_STAT_SIZE;
        status->size = self->file->size;
        return sizeof *status;
    }
    case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&self->zip_error, data, length);
    default: /* open, close and free */
        return 0;
    }
}

static zip_t *open_directory(struct watched *watched)
{
    zip_source_t *source = zip_source_function_create(serve, watched, NULL);
    if (!source)
        td_out_of_memory();
    zip_t *archive = zip_open_from_source(source, ZIP_RDONLY, NULL);
    if (!archive)
        zip_source_free(source);
    return archive;
}

char *td_zip_first_name(const struct td_file_head *head)
{
    struct td_zip_local_header first;
    memcpy(&first, head->data, sizeof first);
    bool is_whole = td_starts(head->data, TD_ZIP_LOCAL_MAGIC) && sizeof first + first.name_length <= head->length;
    return td_strndup(head->data + sizeof first, is_whole ? first.name_length : 0);
}

bool td_zip_holds_any(const struct td_file_head *head, bool (*test)(const char *name, const void *context),
                      const void *context)
{
    if (!td_starts(head->data, TD_ZIP_LOCAL_MAGIC))
        return false;
    char *first = td_zip_first_name(head);
    bool found = test(first, context);
    free(first);
    if (found)
        return true;
    struct td_error ignored;
    struct watched watched = { .file = head->file, .err = &ignored };
    zip_t *archive = open_directory(&watched);
    for (zip_int64_t i = 0; archive && !found && i < zip_get_num_entries(archive, 0); i++)
        found = test(td_or(zip_get_name(archive, i, ZIP_FL_ENC_RAW), ""), context);
    zip_discard(archive);
    return found;
}

static bool has_suffix(const char *name, const void *suffix)
{
    return td_ends(name, suffix);
}

bool td_zip_holds(const struct td_file_head *head, const char *suffix)
{
    return td_zip_holds_any(head, has_suffix, suffix);
}

void td_zip_add(struct td_zip *zip, char *name, struct td_extent extent, unsigned method, bool encrypted)
{
    struct td_zip_member member = { name, extent };
    member.extent.deflated = method == ZIP_CM_DEFLATE;
    if (encrypted || (method != ZIP_CM_STORE && method != ZIP_CM_DEFLATE))
        member.fault = TD_ZIP_FOREIGN_METHOD;
    else if (method == ZIP_CM_STORE)
        member.extent.size = extent.packed_size;
    TD_PUSH(zip->members, member);
}

/* Opening a member reads the two lengths in its header, and takes them on trust, so the header is checked here. */
static bool locate(zip_t *archive, zip_uint64_t index, struct watched *watched, struct td_zip_member *located)
{
    enum { LENGTHS_AT = offsetof(struct td_zip_local_header, name_length) };
    char byte, magic[sizeof TD_ZIP_LOCAL_MAGIC] = "";
    struct td_error ignored;
    zip_file_t *member = zip_fopen_index(archive, index, ZIP_FL_COMPRESSED);
    if (!member)
        return false;
    uint64_t lengths_at = watched->last_read;
    bool found = zip_fread(member, &byte, 1) == 1;
    located->extent.offset = watched->last_read;
    located->header_size = watched->last_read - (lengths_at - LENGTHS_AT);
    zip_fclose(member);
    return found && td_bytes_read(watched->file, lengths_at - LENGTHS_AT, magic, sizeof magic - 1, &ignored) &&
           td_equal(magic, TD_ZIP_LOCAL_MAGIC);
}

static void read_directory(zip_t *archive, struct watched *watched, size_t most, struct td_zip *zip)
{
    for (zip_int64_t i = 0; !watched->failed && zip->members.count < most && i < zip_get_num_entries(archive, 0); i++) {
        zip_stat_t status;
        if (zip_stat_index(archive, i, ZIP_FL_ENC_RAW, &status) != 0)
            continue;
        struct td_extent extent = { .packed_size = status.comp_size, .size = status.size, .crc = status.crc };
        td_zip_add(zip, td_strdup(status.name), extent, status.comp_method, status.encryption_method != ZIP_EM_NONE);
        struct td_zip_member *member = &TD_LAST(zip->members);
        if (!member->fault && extent.packed_size && !locate(archive, i, watched, member))
            member->fault = TD_ZIP_MISPLACED;
    }
}

bool td_zip_read_first(struct td_bytes *file, size_t most, struct td_zip *zip, struct td_error *err)
{
    struct watched watched = { .file = file, .err = err };
    zip_t *archive = open_directory(&watched);
    zip->salvaged = !archive;
    if (archive)
        read_directory(archive, &watched, most, zip);
    zip_discard(archive);
    return !watched.failed;
}

bool td_zip_read(struct td_bytes *file, struct td_zip *zip, struct td_file_contents *contents, struct td_error *err)
{
    static const char NO_DIRECTORY[] = "cut short or corrupt: the ZIP directory at its end cannot be read";
    if (!td_zip_read_first(file, SIZE_MAX, zip, err))
        return false;
    if (!zip->salvaged)
        return true;
    if (!contents->growing && !td_zip_salvage(file, zip, err))
        return false;
    if (!zip->members.count || zip->members.items[0].fault == TD_ZIP_CUT)
        return td_fail_as(err, TD_CUT, "%s: %s", file->path, NO_DIRECTORY);
    td_contents_note(&contents->damage, "%s, so whatever came after %.200s is lost", NO_DIRECTORY,
                     TD_LAST(zip->members).name);
    return true;
}

bool td_zip_store(const struct td_zip_member *member, struct td_array *array)
{
    switch (member->fault) {
    case TD_ZIP_CUT:
        return td_array_mark(array, TD_ARRAY_CUT, "cut short: the file ends inside it");
    case TD_ZIP_MISPLACED:
        return td_array_mark(array, TD_ARRAY_BROKEN, "it does not lie where the ZIP directory says");
    case TD_ZIP_FOREIGN_METHOD:
        return td_array_mark(array, TD_ARRAY_BROKEN, "it is encrypted, or compressed by another method than deflate");
    case TD_ZIP_LOST:
        return td_array_mark(array, TD_ARRAY_REFUSED,
                             "it lies after a storage of an unknown dtype, and cannot be found");
    default:
        array->storage = member->extent;
        return true;
    }
}

struct td_bytes *td_zip_open(struct td_bytes *file, const struct td_zip_member *member, struct td_error *err)
{
    struct td_array probe = { 0 };
    if (td_zip_store(member, &probe))
        return td_extent_open(file, member->extent, err);
    return td_fail_null(err, "%s: %.200s: %s", file->path, member->name, probe.remark);
}

const char *td_zip_below_top(const struct td_zip_member *member)
{
    const char *slash = strchr(member->name, '/');
    return slash ? slash + 1 : member->name;
}

void td_zip_free(struct td_zip *zip)
{
    for (size_t i = 0; i < zip->members.count; i++)
        free(zip->members.items[i].name);
    free(zip->members.items);
}
