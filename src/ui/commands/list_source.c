/* list_source: the source files that made the graph. */
#include "core/analysis/source_map.h"
#include "core/base/sort.h"
#include "core/base/text.h"
#include "format/labels.h"
#include "format/table.h"
#include "ui/commands/shared/name_filter.h"

#include <inttypes.h>

enum { PATH, NODE };
enum { OPS, TENSORS, DUMPS, FILE_NAME };

struct source {
    struct td_frame frame; /* its line is the first that made an op */
    uint64_t counts[FILE_NAME];
};
typedef TD_LIST(struct source) sources;

static int users_first(const void *left, const void *right)
{
    const struct td_frame *a = left, *b = right;
    return a->library == b->library ? strcmp(a->file, b->file) : a->library - b->library;
}

static void count_ops(const td_made_list *made, struct td_name_filter *nodes, struct source *source)
{
    for (size_t i = 0; i < made->count; i++) {
        const struct td_made *op = &made->items[i];
        if (!td_equal(op->file, source->frame.file) || !td_name_filter_passes(nodes, op->name))
            continue;
        source->frame.line = source->counts[OPS]++ ? source->frame.line : op->line;
        source->counts[TENSORS] += op->dumps > 0;
        source->counts[DUMPS] += op->dumps;
    }
}

static bool run(struct td_call *call, void *result)
{
    sources *out = result;
    struct td_name_filter paths, nodes = { 0 };
    td_made_list made = { 0 };
    td_frames files = { 0 };
    bool ok = td_name_filter_open(call, PATH, &paths) && td_name_filter_open(call, NODE, &nodes) &&
              td_source_map(call->answer->run.timeline, NULL, &made, call->err);
    td_dump_source_files(call->dump, &files);
    ok = ok && (files.count ||
                td_fail(call->err, "%s holds no source code; only TensorFlow 2 dumps do", td_dump_path(call->dump)));
    for (size_t i = 0; ok && i < files.count; i++) {
        struct source source = { files.items[i] };
        count_ops(&made, &nodes, &source);
        if (td_name_filter_passes(&paths, source.frame.file) && (!nodes.at_start || source.counts[OPS]))
            TD_PUSH(*out, source);
    }
    TD_SORT_LIST(*out, users_first);
    td_name_filter_close(call, &paths);
    td_name_filter_close(call, &nodes);
    free(made.items);
    free(files.items);
    return ok;
}

static void make_cell(const void *context, uint64_t row, size_t column, struct td_line *line)
{
    const struct source *source = &((const sources *)context)->items[row];
    unsigned style = source->frame.library ? TD_DIM : TD_PLAIN;
    if (column != FILE_NAME) {
        td_line_printf(line, style, "%" PRIu64, source->counts[column]);
        return;
    }
    struct td_buffer command = { 0 };
    td_buffer_printf(&command, "ps -b %" PRIu32 " ", TD_MAX(source->frame.line, 1));
    td_quote(&command, source->frame.file);
    td_line_link(line, style, source->frame.file, command.data);
    td_buffer_free(&command);
}

static RichTextLines *text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err)
{
    const sources *all = answer->result;
    RichTextLines *out = rich_text_new();
    rich_text_printf(out, TD_PLAIN, "%zu source file(s), your own first:", all->count);
    rich_text_line(out);
    rich_text_table(
        out, &(struct td_table){
                 { { "Ops", true }, { "Tensors", true }, { "Dumps", true }, { "File" } }, all->count, make_cell, all });
    return out;
}

static bool json(const struct td_answer *answer, struct td_json *out, struct td_error *err)
{
    const sources *all = answer->result;
    td_json_open(out, "files", '[');
    for (size_t i = 0; i < all->count; i++) {
        td_json_open(out, NULL, '{');
        td_json_string(out, "file", all->items[i].frame.file);
        td_json_bool(out, "library", all->items[i].frame.library);
        td_json_uint(out, "ops", all->items[i].counts[OPS]);
        td_json_uint(out, "tensors", all->items[i].counts[TENSORS]);
        td_json_uint(out, "dumps", all->items[i].counts[DUMPS]);
        td_json_close(out, '}');
    }
    td_json_close(out, ']');
    return true;
}

static void release(void *result)
{
    free(((sources *)result)->items);
}

const struct td_command td_cmd_list_source = {
    .name = "list_source",
    .aliases = "ls",
    .summary = "List the Python files that made the ops",
    .example = "ls -p train",
    .params = {
        [PATH] = { "--path_filter", "-p", TD_ARG_TEXT, "REGEX", "Only the paths that match" },
        [NODE] = { "--node_name_filter", "-n", TD_ARG_TEXT, "REGEX", "Only count the nodes that match" },
    },
    .needs_run = true,
    .result_size = sizeof(sources),
    .run = run,
    .text = text,
    .json = json,
    .release = release,
};
