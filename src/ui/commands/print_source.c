/* print_source: a source file, with the ops that each line made. */
#include "core/analysis/source_map.h"
#include "core/base/text.h"
#include "format/labels.h"
#include "ui/commands/live/stop_page.h"

#include <inttypes.h>

enum { FILE_NAME, TENSORS, MOST, BEGIN };
enum { USUAL_MOST = 10 };

struct listing {
    const char *file;
    td_strings lines;
    td_made_list made;
    struct td_session *session;
};

/* The whole path, or an end of it that only one file has. */
static bool find_file(struct td_call *call, const char *typed, struct listing *listing)
{
    td_frames files = { 0 };
    struct td_suggestion suggestion = { .typed = typed };
    size_t matches = 0;
    td_dump_source_files(call->dump, &files);
    for (size_t i = 0; i < files.count && !td_equal(listing->file, typed); i++) {
        const char *file = files.items[i].file;
        td_suggestion_offer(&suggestion, td_base_name(file));
        if (td_equal(file, typed) || (td_ends(file, typed) && file[strlen(file) - strlen(typed) - 1] == '/')) {
            listing->file = file;
            matches = td_equal(file, typed) ? 1 : matches + 1;
        }
    }
    free(files.items);
    if (!files.count)
        return td_fail(call->err, "%s holds no source code; only TensorFlow 2 dumps do", td_dump_path(call->dump));
    if (matches > 1)
        return td_fail(call->err, "%zu source files end in %s; list_source has their paths", matches, typed);
    if (!matches) {
        td_error_set(call->err, TD_FAILED, "no source file \"%s\" in the dump", typed);
        td_suggestion_append(&suggestion, call->err);
    }
    return matches;
}

static bool run(struct td_call *call, void *result)
{
    struct listing *listing = result;
    listing->session = call->context->session;
    return find_file(call, call->args[FILE_NAME].text, listing) &&
           td_dump_source_lines(call->dump, listing->file, &listing->lines, call->err) &&
           td_source_map(call->answer->run.timeline, listing->file, &listing->made, call->err);
}

static bool is_bad(const struct td_answer *answer, const struct td_made *made)
{
    return made->dump != TD_NO_ID && td_datum(answer->dump, made->dump)->health == TD_BAD;
}

static void add_op(RichTextLines *text, const struct td_answer *answer, const struct td_made *made)
{
    struct td_line *line = rich_text_printf(text, TD_DIM, "        ");
    if (made->node && (!answer->args[TENSORS].text || !made->series)) {
        char *command = td_node_command(answer->run.timeline, "ni -d -t", made->node);
        td_line_link(line, TD_ACCENT, made->name, command);
        free(command);
    } else {
        td_line_datum(line, answer->dump, made->dump, TD_ACCENT);
    }
    td_line_printf(line, TD_DIM, "  %s%s", made->op, made->series ? "  " : "");
    if (made->series)
        td_line_health(line, answer->dump, made->dump);
    if (is_bad(answer, made))
        td_line_when(line, answer->dump, made->dump, " from ");
}

/* Where there are too many, bad ops are shown before the others. */
static void add_ops(RichTextLines *text, const struct td_answer *answer, const struct td_made *ops, size_t count)
{
    size_t most = answer->args[MOST].text ? (size_t)answer->args[MOST].integer : USUAL_MOST, shown = 0, bad = 0;
    for (size_t i = 0; i < count; i++)
        bad += is_bad(answer, &ops[i]);
    size_t room_for_others = most - TD_MIN(most, bad);
    for (size_t i = 0; i < count && shown < most; i++) {
        if (!is_bad(answer, &ops[i]) && !room_for_others)
            continue;
        room_for_others -= !is_bad(answer, &ops[i]);
        add_op(text, answer, &ops[i]);
        shown++;
    }
    if (shown == count)
        return;
    char *again = td_answer_line(answer, 1 << MOST | 1 << BEGIN), *label = td_sprintf("and %zu more", count - shown);
    char *command = td_sprintf("%s -m %zu -b %" PRIu32, again, count, ops->line);
    td_line_link(rich_text_printf(text, TD_PLAIN, "        "), TD_DIM, label, command);
    free(command);
    free(label);
    free(again);
}

struct source_line {
    const struct listing *listing;
    struct td_session *session; /* if its number sets a breakpoint */
    size_t number;
    unsigned style;
};

static void make_line(const void *context, uint64_t row, struct td_line *line)
{
    const struct source_line *self = context;
    const td_strings *lines = &self->listing->lines;
    if (self->session)
        td_line_gutter(line, self->session, self->listing->file, self->number, self->style);
    else
        td_line_printf(line, self->style, "L%-5zu", self->number);
    for (const char *at = self->number <= lines->count ? lines->items[self->number - 1] : ""; *at;) {
        size_t length = strcspn(at, "\t");
        td_line_add(line, TD_PLAIN, at, length);
        td_line_put(line, TD_PLAIN, at[length] ? "    " : "");
        at += length + (at[length] != '\0');
    }
}

static RichTextLines *text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err)
{
    const struct listing *listing = answer->result;
    const td_made_list *made = &listing->made;
    uint64_t begin = TD_MAX(answer->args[BEGIN].integer, 1),
             last = TD_MAX(listing->lines.count, made->count ? TD_LAST(*made).line : 0);
    RichTextLines *out = rich_text_new();
    rich_text_printf(out, TD_HEADING, "%s%s", listing->file,
                     listing->lines.count ? "" : " (its text was not recorded)");
    for (size_t number = 1, next = 0; number <= last; number++) {
        if (number > listing->lines.count) /* only the lines that have ops */
            number = TD_MAX(number, made->items[next].line);
        size_t first = next;
        while (next < made->count && made->items[next].line <= number)
            next++;
        if (number < begin && !layout->screen)
            continue;
        out->first_row = number <= begin && begin > 1 ? out->rows : out->first_row;
        struct source_line line = { listing, layout->screen ? listing->session : NULL, number,
                                    number == begin && begin > 1 ? TD_MARKED : TD_DIM };
        if (line.session) /* it is made when it is drawn, with the breakpoints as they are then */
            rich_text_rows(out, 1, make_line, rich_text_keep(out, &line, sizeof line));
        else
            make_line(&line, 0, rich_text_line(out));
        if (next > first)
            add_ops(out, answer, made->items + first, next - first);
    }
    return out;
}

static bool json(const struct td_answer *answer, struct td_json *out, struct td_error *err)
{
    const struct listing *listing = answer->result;
    bool ok = true;
    td_json_string(out, "file", listing->file);
    td_json_open(out, "lines", '[');
    for (size_t i = 0; i < listing->lines.count; i++)
        td_json_string(out, NULL, listing->lines.items[i]);
    td_json_close(out, ']');
    td_json_open(out, "ops", '[');
    for (size_t i = 0; ok && i < listing->made.count; i++) {
        const struct td_made *made = &listing->made.items[i];
        td_json_open(out, NULL, '{');
        td_json_uint(out, "line", made->line);
        td_json_string(out, "node", made->name);
        td_json_string(out, "op", made->op);
        td_json_bool(out, "bad", is_bad(answer, made));
        ok = td_json_datum(out, "tensor", answer->dump, made->dump, false, err);
        td_json_close(out, '}');
    }
    td_json_close(out, ']');
    return ok;
}

static void release(void *result)
{
    td_strings_free(&((struct listing *)result)->lines);
    free(((struct listing *)result)->made.items);
}

const struct td_command td_cmd_print_source = {
    .name = "print_source",
    .aliases = "ps",
    .summary = "Show a Python file, with the ops made at each line",
    .example = "ps train.py -b 18",
    .params = {
        [FILE_NAME] = { "FILE", NULL, TD_ARG_SOURCE, NULL, "Its recorded path, or the end of that" },
        [TENSORS] = { "--tensors", "-t", TD_ARG_FLAG, NULL, "Link to tensors, not to ops" },
        [MOST] = { "--max_elements_per_line", "-m", TD_ARG_COUNT, "N", "Show at most N under a line; 10 by default" },
        [BEGIN] = { "--line_begin", "-b", TD_ARG_COUNT, "LINE", "Start at this line" },
    },
    .needs_run = true,
    .wide = true,
    .result_size = sizeof(struct listing),
    .run = run,
    .text = text,
    .json = json,
    .release = release,
};
