#include "arrays/files.h"

#include "core/base/text.h"
#include "core/readers/open.h"

enum { MOST_VALUES = 12 };

static struct td_buffer description;

static bool describe_values(const struct td_tensor *tensor, struct td_error *err)
{
    struct td_buffer text = { 0 };
    struct td_value value;
    bool ok = true, is_string = tensor->dtype->kind == TD_STRING;
    for (uint64_t i = 0; ok && i < TD_MIN(tensor->count, MOST_VALUES); i++) {
        ok = is_string ? td_tensor_string(tensor, i, 100, &text, err) : td_tensor_value(tensor, i, &value, err);
        if (ok && is_string)
            td_buffer_printf(&description, " '%s'", td_buffer_text(&text));
        else if (ok)
            td_buffer_printf(&description, value.imaginary ? " %g%+gj" : " %g", value.real, value.imaginary);
    }
    td_buffer_free(&text);
    return ok;
}

static void describe_datum(struct td_dump *dump, td_id id)
{
    struct td_error err;
    struct td_record record;
    td_buffer_puts(&description, td_datum(dump, id)->series->name);
    if (!td_datum_load(dump, id, &record, &err)) {
        td_buffer_puts(&description, " fails");
    } else if (!record.tensor) {
        td_buffer_printf(&description, " %s: %s", record.refused ? "refused" : "absent", record.absent);
    } else {
        td_buffer_printf(&description, " %s ", record.tensor->dtype->name);
        td_shape_print(&description, record.shape.dims, record.shape.rank);
        if (!describe_values(record.tensor, &err))
            td_buffer_printf(&description, " fails: %s", err.message);
        if (record.note)
            td_buffer_printf(&description, " # %s", record.note);
    }
    td_buffer_putc(&description, '\n');
    td_tensor_unref(record.tensor);
}

static void describe_run(struct td_dump *dump, uint32_t number)
{
    struct td_error err;
    struct td_run run;
    assert_ok(td_dump_run(dump, 0, number, &run, &err), &err);
    if (run.timeline->name)
        td_buffer_printf(&description, "[%s]\n", run.timeline->name);
    for (uint32_t i = 0; i < run.count; i++)
        describe_datum(dump, run.ids[i]);
    const td_facts *facts = &run.timeline->facts;
    for (size_t i = 0; i < facts->count; i++)
        td_buffer_printf(&description, "%s = %s\n", facts->items[i].key, facts->items[i].value);
    td_timeline_unref(run.timeline);
}

static const char *without_folder(const char *folder)
{
    for (const char *at; (at = strstr(td_buffer_text(&description), folder));)
        td_buffer_splice(&description, at - description.data, strlen(folder) + (at[strlen(folder)] == '/'), "", 0);
    return td_buffer_text(&description);
}

const char *describe_dump(struct td_dump *dump, const char *folder)
{
    td_problems problems = { 0 };
    td_buffer_truncate(&description, 0);
    for (uint32_t number = 0; number < td_dump_run_count(dump); number++)
        describe_run(dump, number);
    td_dump_problems(dump, &problems);
    for (size_t i = 0; i < problems.count; i++)
        td_buffer_printf(&description, "%s: %s\n", problems.items[i].damage ? "damage" : "warning",
                         problems.items[i].text);
    td_problems_free(&problems);
    return without_folder(folder);
}

struct td_dump *open_in(const char *folder, const char *name, bool follow)
{
    struct td_error err;
    char *path = td_sprintf("%s/%s", folder, name);
    struct td_dump *dump = td_dump_open(path, follow, &err);
    free(path);
    td_buffer_truncate(&description, 0);
    if (!dump)
        td_buffer_printf(&description, "error: %s", err.message);
    return dump;
}

const char *describe(const char *folder, const char *name)
{
    struct td_dump *dump = open_in(folder, name, false);
    const char *text = dump ? describe_dump(dump, folder) : without_folder(folder);
    td_dump_unref(dump);
    return text;
}

void write_text(const char *folder, const char *name, const char *text)
{
    write_file(folder, name, "wb", text, strlen(text));
}

void write_npy(const char *folder, const char *name, const char *header, const void *values, size_t length)
{
    write_file(folder, name, "wb", BYTES("\x93NUMPY\2\0"));
    write_file(folder, name, "ab", &(uint32_t){ strlen(header) }, sizeof(uint32_t));
    write_file(folder, name, "ab", header, strlen(header));
    write_file(folder, name, "ab", values, length);
}

void write_scalar_npy(const char *folder, const char *name, int8_t value)
{
    write_npy(folder, name, "{'descr': '|i1', 'fortran_order': False, 'shape': ()}", &value, 1);
}

void write_safetensors(const char *folder, const char *name, const char *header, const void *values, size_t length)
{
    write_file(folder, name, "wb", &(uint64_t){ strlen(header) }, sizeof(uint64_t));
    write_file(folder, name, "ab", header, strlen(header));
    write_file(folder, name, "ab", values, length);
}

void write_scalars(const char *folder, const char *name, const char *names, int8_t value)
{
    struct td_buffer header = { 0 }, values = { 0 };
    for (size_t i = 0; names[i]; i++) {
        td_buffer_printf(&header, "%c\"%c\":{\"dtype\":\"I8\",\"shape\":[],\"data_offsets\":[%zu,%zu]}", i ? ',' : '{',
                         names[i], i, i + 1);
        td_buffer_putc(&values, value++);
    }
    td_buffer_putc(&header, '}');
    write_safetensors(folder, name, header.data, values.data, values.length);
    td_buffer_free(&header);
    td_buffer_free(&values);
}

struct td_buffer read_whole(const char *folder, const char *name)
{
    struct td_error err;
    struct td_buffer content = { 0 };
    char *path = td_sprintf("%s/%s", folder, name);
    struct td_bytes *file = td_bytes_open(path, &err);
    assert_ok(file && td_bytes_read(file, 0, td_buffer_extend(&content, file->size), file->size, &err), &err);
    td_bytes_unref(file);
    free(path);
    return content;
}

size_t position_in(const struct td_buffer *content, const void *piece, size_t length)
{
    const char *at = memmem(content->data, content->length, piece, length);
    assert_non_null(at);
    return at - content->data;
}

void assert_survives_damage(const char *folder, const char *fixture)
{
    enum { MOST_PLACES = 400 };
    struct td_buffer content = read_whole(ARRAYS, fixture);
    uint64_t seed = 1;
    for (size_t at = 0; at < content.length; at += 1 + random_below(&seed, 1 + 2 * content.length / MOST_PLACES)) {
        write_file(folder, fixture, "wb", content.data, at);
        const char *text = describe(folder, fixture);
        if (!td_starts(text, "error: "))
            assert_contains(text, "damage: ");
        assert_contains(text, fixture);
        char sound = content.data[at];
        content.data[at] = (char)random_bits(&seed);
        write_file(folder, fixture, "wb", content.data, content.length);
        describe(folder, fixture);
        content.data[at] = sound;
    }
    td_buffer_free(&content);
}
