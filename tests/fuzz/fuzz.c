#include "fuzz.h"

#include "core/base/job.h"
#include "core/dump/timeline.h"
#include "format/tensor_format.h"

#include <stdio.h>

enum { ROWS_AT_EACH_END = 6, MOST_VALUES = 4096, MOST_TENSORS = 24, PATIENCE_MS = 200 };

static void *folder;

struct td_bytes *fuzz_bytes(const uint8_t *data, size_t size)
{
    return td_bytes_adopt("input", td_memdup(data, size), size);
}

bool fuzz_is_zip(const uint8_t *data, size_t size)
{
    return size >= 2 && data[0] == 'P' && data[1] == 'K';
}

static void remove_folder(void)
{
    scratch_teardown(&folder);
}

const char *fuzz_folder(void)
{
    if (!folder && (scratch_setup(&folder) != 0 || atexit(remove_folder) != 0))
        abort();
    return folder;
}

const char *fuzz_file(const char *name, const void *data, size_t size)
{
    static struct td_buffer path;
    td_buffer_truncate(&path, 0);
    td_buffer_printf(&path, "%s/%s", fuzz_folder(), name);
    remove(path.data); /* some file systems flush a file that is overwritten */
    write_file(fuzz_folder(), name, "wb", data, size);
    return path.data;
}

void fuzz_briefly(void (*work)(void *), void *argument)
{
    struct td_job *job = td_job_start(work, argument, -1);
    if (!td_job_wait(job, PATIENCE_MS))
        td_job_cancel(job);
    td_job_free(job);
}

/* Whatever the input held, a line must be text that cannot steer a terminal. */
static void check_line(const struct td_line *line)
{
    for (size_t at = 0, length; at < line->text.length; at += length) {
        uint32_t code;
        length = td_utf8_decode(line->text.data + at, line->text.length - at, &code);
        if (!length || !td_is_printable(code))
            abort();
    }
}

void exercise_text(const RichTextLines *text)
{
    struct td_error err;
    struct td_line line = { 0 };
    for (uint64_t row = 0; row < text->rows; row++) {
        if (row == ROWS_AT_EACH_END && text->rows == TD_ROWS_UNKNOWN)
            break;
        if (row == ROWS_AT_EACH_END)
            row = TD_MAX(row, text->rows - ROWS_AT_EACH_END);
        if (!rich_text_render(text, row, &line, &err) || line.past_end)
            break;
        check_line(&line);
    }
    td_line_free(&line);
}

void exercise_tensor(const struct td_tensor *tensor)
{
    struct td_error err;
    struct td_stats stats;
    struct td_value value;
    if (!tensor)
        return;
    if (tensor->count > MOST_VALUES) { /* a few bytes can describe any number of elements */
        if (tensor->dtype->size && td_tensor_value(tensor, 0, &value, &err))
            td_tensor_value(tensor, tensor->count - 1, &value, &err);
        return;
    }
    td_tensor_stats(tensor, TD_DEPTH_FULL, &stats, &err);
    RichTextLines *text = tensor_format(tensor, &(struct td_layout){ .width = 80, .height = 24 }, NULL, 0, &err);
    if (text)
        exercise_text(text);
    rich_text_unref(text);
}

void exercise_contents(const struct td_file_contents *contents, struct td_bytes *file)
{
    for (size_t i = 0; i < TD_MIN(contents->arrays.count, MOST_TENSORS); i++) {
        const struct td_listed_array *array = &contents->arrays.items[i];
        struct td_record record = { 0 };
        struct td_error err;
        if (td_array_load(td_listed_packed(array), file, &contents->parts, array->name, &record, &err))
            exercise_tensor(record.tensor);
        td_tensor_unref(record.tensor);
    }
}

static void exercise_datum(struct td_dump *dump, td_id id)
{
    struct td_error err;
    struct td_record record;
    td_frames frames = { 0 };
    td_inputs inputs = { 0 };
    if (td_datum_load(dump, id, &record, &err)) {
        exercise_tensor(record.tensor);
        td_tensor_unref(record.tensor);
    }
    td_dump_frames(dump, td_datum(dump, id)->stack, &frames);
    td_datum_inputs(dump, id, &inputs);
    free(frames.items);
    free(inputs.items);
}

static void exercise_sources(struct td_dump *dump)
{
    td_frames files = { 0 };
    td_dump_source_files(dump, &files);
    for (size_t i = 0; i < files.count; i++) {
        struct td_error err;
        td_strings lines = { 0 };
        td_dump_source_lines(dump, files.items[i].file, &lines, &err);
        td_strings_free(&lines);
    }
    free(files.items);
}

void exercise_dump(const char *path)
{
    struct td_error err;
    struct td_run run;
    td_set_threads(1);
    struct td_dump *dump = td_dump_open(path, false, &err);
    if (dump && td_dump_run(dump, 0, 0, &run, &err)) {
        for (size_t i = 0; i < TD_MIN(run.timeline->count, MOST_TENSORS); i++)
            exercise_datum(dump, run.timeline->by_time[i]);
        exercise_sources(dump);
        td_timeline_unref(run.timeline);
    }
    td_dump_unref(dump);
}
