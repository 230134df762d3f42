#include "dumps.h"

#include "core/base/text.h"
#include "core/dump/names.h"
#include "core/io/folder.h"
#include "core/readers/open.h"
#include "core/readers/tensorflow/v2/records.h"

#include <sys/time.h>
#include <time.h>
#include <unistd.h>

const char *const suffixes[] = { "metadata", "source_files", "stack_frames", "graphs", "execution", TRACES };

static void put_varint(struct td_buffer *message, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        td_buffer_putc(message, (char)(number | 0x80));
    td_buffer_putc(message, (char)number);
}

void put_number(struct td_buffer *message, uint32_t field, uint64_t number)
{
    put_varint(message, field << 3);
    put_varint(message, number);
}

static void put_bytes(struct td_buffer *message, uint32_t field, const void *bytes, size_t length)
{
    put_varint(message, field << 3 | TD_DELIMITED);
    put_varint(message, length);
    td_buffer_add(message, bytes, length);
}

void put_text(struct td_buffer *message, uint32_t field, const char *text)
{
    put_bytes(message, field, text, strlen(text));
}

/* Frees `inner`. */
static void put_message(struct td_buffer *message, uint32_t field, struct td_buffer *inner)
{
    put_bytes(message, field, inner->data, inner->length);
    td_buffer_free(inner);
}

void put_doubles(struct td_buffer *message, uint32_t field, const double *values, size_t count)
{
    struct td_buffer tensor = { 0 }, shape = { 0 }, dim = { 0 };
    put_number(&dim, 1, count);
    put_message(&shape, 2, &dim);
    put_number(&tensor, 1, 2);
    put_message(&tensor, 2, &shape);
    put_bytes(&tensor, 4, values, count * sizeof *values);
    put_message(message, field, &tensor);
}

static void put_checked(struct td_buffer *file, const void *bytes, size_t length)
{
    td_buffer_add(file, bytes, length);
    td_buffer_add(file, &(uint32_t){ td_record_checksum(bytes, length) }, sizeof(uint32_t));
}

void put_record(struct td_buffer *file, const void *payload, size_t length)
{
    put_checked(file, &(uint64_t){ length }, sizeof(uint64_t));
    put_checked(file, payload, length);
}

static char *path_of(const struct writer *writer, const char *suffix)
{
    return td_sprintf("%s/tfdbg_events.%s.%s", writer->folder, writer->name, suffix);
}

static void write_as(const struct writer *writer, const char *suffix, const char *mode, const void *bytes,
                     size_t length)
{
    char *path = path_of(writer, suffix);
    write_file(writer->folder, td_base_name(path), mode, bytes, length);
    free(path);
}

void write_bytes(const struct writer *writer, const char *suffix, const void *bytes, size_t length)
{
    write_as(writer, suffix, "a", bytes, length);
}

void replace_file(const struct writer *writer, const char *suffix, const void *bytes, size_t length)
{
    write_as(writer, suffix, "w", bytes, length);
}

void remove_file(const struct writer *writer, const char *suffix)
{
    char *path = path_of(writer, suffix);
    assert_int_equal(unlink(path), 0);
    free(path);
}

void age_file(const struct writer *writer, const char *suffix)
{
    char *path = path_of(writer, suffix);
    struct timeval then = { time(NULL) - 3600 };
    assert_int_equal(utimes(path, (struct timeval[]){ then, then }), 0);
    free(path);
}

void age_set(const struct writer *writer)
{
    for (size_t i = 0; i < TD_COUNT(suffixes); i++)
        age_file(writer, suffixes[i]);
}

void write_event(struct writer *writer, const char *suffix, uint32_t kind, struct td_buffer *body)
{
    struct td_buffer event = { 0 }, record = { 0 };
    writer->time += !writer->clock_stopped;
    put_varint(&event, 1 << 3 | TD_FIXED64);
    td_buffer_add(&event, &(double){ (double)writer->time / 1e6 }, sizeof(double));
    put_message(&event, kind, body);
    put_record(&record, event.data, event.length);
    write_bytes(writer, suffix, record.data, record.length);
    td_buffer_free(&event);
    td_buffer_free(&record);
}

struct writer start_set(const char *folder, const char *name, const char *run_id)
{
    struct writer writer = { folder, name };
    struct td_buffer metadata = { 0 };
    for (size_t i = 0; i < TD_COUNT(suffixes); i++)
        write_bytes(&writer, suffixes[i], NULL, 0);
    put_text(&metadata, 1, "2.19.1");
    put_text(&metadata, 3, run_id);
    write_event(&writer, "metadata", 3, &metadata);
    write_graph(&writer, "root", "", "", "");
    return writer;
}

void write_graph(struct writer *writer, const char *id, const char *name, const char *outer, const char *ops)
{
    struct td_buffer body = { 0 };
    put_text(&body, 1, id);
    put_text(&body, 2, name);
    put_text(&body, 6, outer);
    write_event(writer, "graphs", 8, &body);
    char *names = td_strdup(ops), *rest = names;
    for (const char *op; (op = strsep(&rest, " ")) && *op;) {
        put_text(&body, 1, "Exp");
        put_text(&body, 2, op);
        put_text(&body, 3, name);
        put_text(&body, 4, id);
        put_number(&body, 7, 1);
        write_event(writer, "graphs", 7, &body);
    }
    free(names);
}

static void write_trace(struct writer *writer, const char *graph, const char *op, enum mode mode, const double *values,
                        size_t count)
{
    struct td_buffer body = { 0 };
    put_text(&body, 1, graph);
    put_text(&body, 2, op);
    put_number(&body, 4, mode);
    put_doubles(&body, 5, values, count);
    write_event(writer, TRACES, 10, &body);
}

void write_traces(struct writer *writer, const char *graph, const char *traces)
{
    char *names = td_strdup(traces), *rest = names;
    for (const char *op; (op = strsep(&rest, " "));)
        write_trace(writer, graph, op, CURT_HEALTH, SUMMARY(0, td_starts(op, "bad")));
    free(names);
}

void write_summary(struct writer *writer, const char *op, enum mode mode, const double *values, size_t count)
{
    write_trace(writer, "root", op, mode, values, count);
}

void write_call(struct writer *writer, const char *graph)
{
    struct td_buffer body = { 0 };
    put_text(&body, 1, "__inference_f_1");
    put_text(&body, 3, graph);
    write_event(writer, "execution", 9, &body);
}

void write_eager(struct writer *writer, const char *op, bool bad)
{
    struct td_buffer body = { 0 };
    put_text(&body, 1, op);
    put_number(&body, 2, 1);
    put_number(&body, 6, CURT_HEALTH);
    put_doubles(&body, 7, SUMMARY(-1, bad));
    write_event(writer, "execution", 9, &body);
}

struct td_buffer read_fixture(const char *fixture, const char *suffix)
{
    struct td_error err;
    struct td_buffer contents = { 0 };
    td_strings names = { 0 };
    char *folder = td_sprintf(FIXTURES "/tf2/%s", fixture);
    assert_ok(td_folder_list(folder, "tfdbg_events.", TD_REGULAR_FILE, &names, &err), &err);
    char *path =
        td_sprintf("%s/%.*s.%s", folder, (int)(strrchr(*names.items, '.') - *names.items), *names.items, suffix);
    struct td_bytes *bytes = td_bytes_open(path, &err);
    assert_ok(bytes && td_bytes_read(bytes, 0, td_buffer_extend(&contents, bytes->size), bytes->size, &err), &err);
    td_bytes_unref(bytes);
    td_strings_free(&names);
    free(path);
    free(folder);
    return contents;
}

struct writer copy_fixture(const char *fixture, const char *folder)
{
    struct writer writer = { folder, "1.host" };
    for (size_t i = 0; i < TD_COUNT(suffixes); i++) {
        struct td_buffer contents = read_fixture(fixture, suffixes[i]);
        replace_file(&writer, suffixes[i], contents.data, contents.length);
        td_buffer_free(&contents);
    }
    return writer;
}

struct view open_view(const char *path, bool follow)
{
    struct td_error err;
    struct view view = { td_dump_open(path, follow, &err) };
    assert_ok(view.dump && (view.timeline = td_dump_timeline(view.dump, 0, &err)), &err);
    return view;
}

void refresh_view(struct view *view)
{
    struct td_error err;
    td_timeline_unref(view->timeline);
    assert_ok(td_dump_refresh(view->dump, &err) && (view->timeline = td_dump_timeline(view->dump, 0, &err)), &err);
}

void close_view(struct view *view)
{
    td_timeline_unref(view->timeline);
    td_dump_unref(view->dump);
    td_buffer_free(&view->text);
}

td_id dump_of(struct view *view, const char *name, uint32_t number)
{
    struct td_error err;
    const struct td_series *series = td_find_series(view->timeline, name, NULL, &err);
    assert_ok(series, &err);
    struct td_span_ids dumps = td_timeline_dumps(view->timeline, series);
    assert_true(number < dumps.count);
    return dumps.ids[number];
}

const char *problems_of(struct view *view)
{
    td_problems problems = { 0 };
    td_dump_problems(view->dump, &problems);
    td_buffer_truncate(&view->text, 0);
    for (size_t i = 0; i < problems.count; i++)
        td_buffer_printf(&view->text, "%s\n", problems.items[i].text);
    td_problems_free(&problems);
    return td_buffer_text(&view->text);
}

const char *runs_of(struct view *view)
{
    td_buffer_truncate(&view->text, 0);
    for (uint32_t run = 0; run < view->timeline->run_count; run++) {
        struct td_span_ids ids = td_timeline_run(view->timeline, run);
        td_buffer_puts(&view->text, run ? " |" : "");
        for (uint32_t i = 0; i < ids.count; i++)
            td_buffer_printf(&view->text, "%s%s", view->text.length ? " " : "",
                             td_datum(view->dump, ids.ids[i])->series->node);
    }
    return td_buffer_text(&view->text);
}
