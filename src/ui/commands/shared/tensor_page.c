#include "ui/commands/shared/tensor_page.h"

#include "core/base/job.h"
#include "core/base/text.h"
#include "core/dump/datum_stats.h"
#include "core/dump/names.h"
#include "core/tensor/npy_write.h"
#include "core/tensor/slice.h"
#include "format/csv.h"
#include "format/labels.h"
#include "format/tensor_format.h"
#include "ui/commands/shared/operands.h"

#include <inttypes.h>
#include <math.h>

static const char *option(const struct td_answer *answer, const char *name)
{
    const struct td_arg *arg = td_answer_arg(answer, name);
    return arg ? arg->text : NULL;
}

/* Brackets only group, so the text is read as a run of numbers that pair up. */
static bool parse_ranges(const char *text, const struct td_dtype *dtype, struct td_tensor_page *values,
                         struct td_error *err)
{
    double ends[2] = { 0 };
    size_t count = 0;
    int depth = 0;
    bool ok = true;
    for (const char *at = text; ok && *at;) {
        char *end = (char *)at + 1;
        if (strchr("[(])", *at)) {
            depth += strchr("[(", *at) ? 1 : -1;
            ok = depth >= 0 && count % 2 == 0;
        } else if (!strchr(", \t", *at)) {
            double sign = *at == '-' ? -1 : 1;
            at += *at == '-' || *at == '+';
            at += td_starts(at, "np.") ? strlen("np.") : 0;
            ends[count % 2] = sign * strtod(at, &end);
            ok = end > at && !isnan(ends[count % 2]) && strchr(", \t])", *end);
            if (ok && ++count % 2 == 0)
                TD_PUSH(values->marked, td_interval_for(dtype, (struct td_interval){ ends[0], ends[1] }));
            if (ok && count % 2 == 0 && ends[0] > ends[1])
                return td_fail(err, "bad range %s: its low end is above its high end", text);
        }
        at = end;
    }
    return (ok && count && count % 2 == 0 && !depth) ||
           td_fail(err, "bad range %s: expected something like [-1, 1e-3] or [[-inf, 0], [1, inf]]", text);
}

static bool measure(const struct td_answer *answer, struct td_stats *stats, struct td_error *err)
{
    const struct td_tensor_page *values = answer->result;
    td_job_label("measuring");
    return values->whole_datum ? td_datum_stats(answer->dump, answer->subject, TD_DEPTH_FULL, stats, err)
                               : td_tensor_stats(answer->tensor, TD_DEPTH_FULL, stats, err);
}

static bool save(struct td_call *call, const char *path, struct td_tensor_page *values)
{
    struct td_output output;
    const struct td_dtype *own = call->answer->tensor->dtype, *written = own;
    bool is_csv = strcasecmp(td_or(strrchr(path, '.'), ""), ".csv") == 0;
    td_job_label("writing");
    if (!td_create_outside(call->answer, path, &output, call->err))
        return false;
    bool ok = is_csv ? td_csv_write(call->answer->tensor, &output, call->err)
                     : td_npy_write(call->answer->tensor, &output, &written, call->err);
    if (!td_output_finish(&output, ok, call->err))
        return false;
    values->written = td_sprintf(written == own ? "Saved to %s" : "Saved to %s as %s, since NumPy has no %s", path,
                                 written->name, own->name);
    return true;
}

bool td_tensor_page_finish(struct td_call *call, struct td_tensor_page *values)
{
    const struct td_answer *answer = call->answer;
    const struct td_tensor *tensor = answer->tensor;
    const char *ranges = option(answer, "--ranges"), *path = option(answer, "--write_path");
    values->summary = option(answer, "--numeric_summary");
    if (ranges && *ranges) {
        if (tensor->dtype->kind > TD_FLOAT)
            return td_fail(call->err, "--ranges needs real numbers, and these are %s", tensor->dtype->name);
        if (!parse_ranges(ranges, tensor->dtype, values, call->err) ||
            !td_tensor_count_within(tensor, values->marked.items, values->marked.count, &values->within, call->err))
            return false;
    }
    return (!values->summary || measure(answer, &values->stats, call->err)) && (!path || save(call, path, values));
}

static char *title_of(const struct td_answer *answer, const char *slice)
{
    const struct td_datum *datum = td_datum(answer->dump, answer->subject);
    const struct td_series *series = datum->series;
    struct td_buffer title = { 0 };
    if (td_series_needs_place(answer->dump, series))
        td_buffer_printf(&title, "%s:", series->place->label);
    td_buffer_printf(&title, "%s%s%s", series->name, series->debug_op ? ":" : "", td_or(series->debug_op, ""));
    if (td_timeline_dumps(answer->run.timeline, series).count > 1)
        td_buffer_printf(&title, " (dump #%" PRIu32 ")", datum->number);
    td_buffer_puts(&title, td_or(slice, ""));
    return title.data;
}

bool td_tensor_page_of_series(struct td_call *call, const struct td_series *series, const char *slice,
                              struct td_tensor_page *values)
{
    struct td_answer *answer = call->answer;
    bool saving = option(answer, "--write_path");
    if (!td_pick_dump(&answer->run, series, td_call_number(call), &answer->subject, call->err)) {
        values->dumps = td_timeline_dumps(answer->run.timeline, series);
        values->title = td_sprintf("%s%s", series->name, td_or(slice, ""));
        return td_call_number(call) == TD_ANY_NUMBER && values->dumps.count && !saving;
    }
    if (!td_datum_load(call->dump, answer->subject, &values->record, call->err))
        return false;
    struct td_tensor *whole = values->record.tensor;
    values->title = title_of(answer, slice);
    values->whole_datum = !slice;
    answer->label = td_sprintf("%s%s", series->name, td_or(slice, ""));
    if (!whole)
        return !(values->record.refused || slice || saving) ||
               td_fail(call->err, "%s has no values: %s", series->name, values->record.absent);
    answer->tensor = slice ? td_tensor_slice(whole, slice, call->err) : td_tensor_ref(whole);
    return answer->tensor && td_tensor_page_finish(call, values);
}

static void make_dump_row(const void *context, uint64_t row, struct td_line *line)
{
    const struct td_answer *answer = context;
    td_id id = ((const struct td_tensor_page *)answer->result)->dumps.ids[row];
    const struct td_series *series = td_datum(answer->dump, id)->series;
    char *label = td_sprintf("#%" PRIu64 " [%.3f ms] %s%s%s", row, td_timeline_milliseconds(answer->run.timeline, id),
                             series->name, series->debug_op ? ":" : "", td_or(series->debug_op, ""));
    const struct td_arg *number = td_answer_arg(answer, "--number");
    char *rest = td_answer_line(answer, 1U << (number - answer->args)),
         *command = td_sprintf("%s -n %" PRIu64, rest, row);
    td_line_link(line, TD_PLAIN, label, command);
    free(command);
    free(rest);
    free(label);
}

static void add_description(RichTextLines *text, const struct td_stats *stats)
{
    struct td_buffer shape = { 0 };
    td_shape_print(&shape, stats->dims, td_stats_know(stats, TD_KNOW_SHAPE) ? stats->rank : 0);
    rich_text_printf(text, TD_PLAIN, "  dtype: %s", stats->dtype ? stats->dtype->name : "not recorded");
    struct td_line *line = rich_text_printf(text, TD_PLAIN, "  shape: %s",
                                            td_stats_know(stats, TD_KNOW_SHAPE) ? shape.data : "not recorded");
    if (!td_stats_know(stats, TD_KNOW_SHAPE) && td_stats_know(stats, TD_KNOW_SIZE))
        td_line_printf(line, TD_PLAIN, " (%" PRIu64 " element%s)", stats->size, td_plural(stats->size));
    td_buffer_free(&shape);
}

static void add_absence(RichTextLines *text, const struct td_record *record, size_t width)
{
    const struct td_stats *stats = &record->stats;
    add_description(text, stats);
    rich_text_line(text);
    if (stats->known & (TD_KNOW_HEALTH | TD_KNOW_NAN) && !strstr(record->absent, "uninitialized")) {
        td_text_summary(text, stats);
        rich_text_line(text);
    }
    char *why = td_sprintf("No values: %s.", record->absent);
    rich_text_wrap(text, TD_PLAIN, 0, width, why);
    free(why);
}

static void add_shortcuts(struct td_line *line, const struct td_tensor *tensor)
{
    static const char *const shortcuts[][2] = {
        { "@nan", "@nan" },   { "<", "@nan prev" },     { ">", "@nan next" },         { "@inf", "@inf" },
        { "<", "@inf prev" }, { ">", "@inf next" },     { "@max", "@max" },           { "@min", "@min" },
        { "grid", "grid" },   { "heatmap", "heatmap" }, { "histogram", "histogram" },
    };
    td_line_begin_extras(line);
    for (size_t i = td_is_inexact(tensor->dtype) ? 0 : 6;
         i < TD_COUNT(shortcuts) && td_is_numeric(tensor->dtype) && tensor->count > 1; i++) {
        td_line_put(line, TD_PLAIN, line->text.length ? " " : "  ");
        td_line_link(line, TD_ACCENT, shortcuts[i][0], shortcuts[i][1]);
    }
}

/* An alias that is only the end of the name tells nothing new. */
static void add_other_names(RichTextLines *text, struct td_dump *dump, td_id id)
{
    const struct td_series *series = td_datum(dump, id)->series;
    const char *alias = series->alias;
    td_id tied = td_datum_tied_to(dump, id);
    if (alias && !td_ends(series->name, alias))
        rich_text_printf(text, TD_PLAIN, "  also: %s", alias);
    if (tied != TD_NO_ID)
        td_line_datum(rich_text_printf(text, TD_PLAIN, "  tied to: "), dump, tied, TD_PLAIN);
}

RichTextLines *td_tensor_page_text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err)
{
    const struct td_tensor_page *values = answer->result;
    const struct td_tensor *tensor = answer->tensor;
    struct td_layout asked = *layout;
    asked.whole |= option(answer, "--all") != NULL;
    RichTextLines *body =
        tensor ? tensor_format(tensor, &asked, values->marked.items, values->marked.count, err) : NULL;
    if (tensor && !body)
        return NULL;
    RichTextLines *text = rich_text_new();
    struct td_line *title = rich_text_printf(text, TD_PLAIN, "Tensor \"");
    td_line_put(title, TD_BOLD, values->title);
    if (values->dumps.count) {
        td_line_printf(title, TD_PLAIN, "\" generated %" PRIu32 " dumps:", values->dumps.count);
        rich_text_rows(text, values->dumps.count, make_dump_row, answer);
        rich_text_line(text);
        rich_text_printf(text, TD_DIM, "Choose one with -n NUMBER, or see them all with trend.");
        return text;
    }
    td_line_put(title, TD_PLAIN, "\":");
    if (!tensor) {
        add_absence(text, &values->record, layout->width);
        return text;
    }
    if (values->marked.count)
        td_line_printf(layout->screen ? rich_text_printf(text, TD_PLAIN, " ") : title, TD_PLAIN,
                       " Highlighted(%s): %" PRIu64 " of %" PRIu64 " element(s) (%.2f%%)", option(answer, "--ranges"),
                       values->within, tensor->count, (double)values->within / (double)TD_MAX(tensor->count, 1) * 100);
    add_description(text, &(struct td_stats){ tensor->dtype, tensor->shape.dims, .rank = tensor->shape.rank,
                                              .known = TD_KNOW_SHAPE });
    if (answer->subject != TD_NO_ID)
        add_other_names(text, answer->dump, answer->subject);
    const char *stored_as = answer->subject == TD_NO_ID ? NULL : td_datum_stored_as(answer->dump, answer->subject);
    if (stored_as)
        rich_text_printf(text, TD_PLAIN, "  stored as: %s", stored_as);
    if (values->record.note)
        rich_text_printf(text, TD_WARNING, "  note: %s", values->record.note);
    if (values->written)
        rich_text_printf(text, TD_GOOD, "  %s", values->written);
    if (layout->screen)
        add_shortcuts(rich_text_line(text), tensor);
    rich_text_line(text);
    if (values->summary) {
        td_text_summary(text, &values->stats);
        rich_text_line(text);
    }
    rich_text_embed(text, body);
    return text;
}

bool td_tensor_page_json(const struct td_answer *answer, struct td_json *json, struct td_error *err)
{
    const struct td_tensor_page *values = answer->result;
    struct td_stats stats = values->summary ? values->stats : values->record.stats;
    if (values->dumps.count) {
        td_json_string(json, "name", td_datum(answer->dump, *values->dumps.ids)->series->name);
        td_json_null(json, "values");
        return td_json_datums(json, "dumps", answer->dump, values->dumps.ids, values->dumps.count, false, err);
    }
    if (answer->tensor && !values->summary && !measure(answer, &stats, err))
        return false;
    if (answer->subject != TD_NO_ID)
        td_json_datum_keys(json, answer->run.timeline, answer->subject);
    td_json_stats_keys(json, &stats);
    td_json_uint_if(json, "highlighted", values->marked.count, values->within);
    td_json_string(json, "note", answer->tensor ? values->record.note : values->record.absent);
    return td_json_values(json, "values", answer->tensor, err);
}

void td_tensor_page_release(void *result)
{
    struct td_tensor_page *values = result;
    td_tensor_unref(values->record.tensor);
    free(values->title);
    free(values->marked.items);
    free(values->written);
}
