/* output: what the job has printed. */
#include "ui/commands/live/stop_page.h"

#include <inttypes.h>

enum { MOST_BYTES = 4 << 20 };

struct extent {
    uint32_t start, end;
};

struct printed {
    const char *path;
    char *text;
    uint64_t omitted; /* bytes before `text` */
    TD_LIST(struct extent) lines;
};

/* A carriage return starts its line anew, as it does for a progress bar. */
static void split(struct printed *printed, size_t length)
{
    const char *text = printed->text;
    for (size_t start = 0, at = 0; at < length; at++) {
        bool is_last = at + 1 == length;
        if (text[at] == '\r' && !is_last && text[at + 1] != '\n' && text[at + 1] != '\r')
            start = at + 1;
        if (text[at] != '\n' && !is_last)
            continue;
        size_t end = at + (text[at] != '\n');
        while (end > start && text[end - 1] == '\r')
            end--;
        TD_PUSH(printed->lines, (struct extent){ start, end });
        start = at + 1;
    }
}

static bool run(struct td_call *call, void *result)
{
    struct printed *printed = result;
    if (!td_call_needs_job(call))
        return false;
    printed->path = td_session_output(call->context->session);
    struct td_bytes *file = td_bytes_open(printed->path, call->err);
    if (!file)
        return false;
    size_t length = TD_MIN(file->size, MOST_BYTES);
    printed->omitted = file->size - length;
    if ((printed->text = td_bytes_load(file, printed->omitted, length, call->err)))
        split(printed, length);
    td_bytes_unref(file);
    return printed->text;
}

static void make_line(const void *context, uint64_t row, struct td_line *line)
{
    const struct printed *printed = context;
    struct extent extent = printed->lines.items[row];
    td_line_add(line, TD_PLAIN, printed->text + extent.start, extent.end - extent.start);
}

static RichTextLines *text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err)
{
    const struct printed *printed = answer->result;
    RichTextLines *out = rich_text_new();
    if (printed->omitted)
        rich_text_printf(out, TD_DIM, "The %" PRIu64 " bytes before these are in %s", printed->omitted, printed->path);
    if (!printed->lines.count && layout->screen)
        rich_text_printf(out, TD_DIM, "The job has printed nothing");
    rich_text_rows(out, printed->lines.count, make_line, printed);
    out->first_row = out->rows - TD_MIN(out->rows, layout->height);
    return out;
}

static bool json(const struct td_answer *answer, struct td_json *out, struct td_error *err)
{
    const struct printed *printed = answer->result;
    td_json_string(out, "output", printed->text);
    td_json_uint(out, "omitted", printed->omitted);
    return true;
}

static void release(void *result)
{
    free(((struct printed *)result)->text);
    free(((struct printed *)result)->lines.items);
}

const struct td_command td_cmd_output = {
    .name = "output",
    .summary = "Show what the job has printed",
    .details = "It shows the last 4 MiB. The file \"output\" in the trace has all of it.",
    .example = "output",
    .wide = true,
    .grows = true,
    .result_size = sizeof(struct printed),
    .run = run,
    .text = text,
    .json = json,
    .release = release,
};
