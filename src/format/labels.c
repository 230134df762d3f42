#include "format/labels.h"

#include "core/base/text.h"
#include "core/dump/datum_stats.h"
#include "core/dump/names.h"
#include "format/numbers.h"

#include <inttypes.h>

void td_quote(struct td_buffer *out, const char *word)
{
    struct td_buffer escaped = { 0 };
    td_escape(&escaped, word, strlen(word));
    bool printable = escaped.length == strlen(word);
    td_buffer_free(&escaped);
    if (printable && *word && *word != '-' && !strpbrk(word, " \"'[]>$")) {
        td_buffer_puts(out, word);
    } else if (printable && !strchr(word, '"')) {
        td_buffer_printf(out, "\"%s\"", word);
    } else {
        td_buffer_puts(out, "$'");
        for (const uint8_t *at = (const uint8_t *)word; *at; at++)
            td_buffer_printf(out, *at < ' ' || *at > '~' || *at == '\'' || *at == '\\' ? "\\x%02x" : "%c", *at);
        td_buffer_putc(out, '\'');
    }
}

static struct td_buffer command_on(const char *verb, struct td_buffer *name)
{
    struct td_buffer command = { 0 };
    td_buffer_printf(&command, "%s ", verb);
    td_quote(&command, td_buffer_text(name));
    td_buffer_free(name);
    return command;
}

static bool has_several_dumps(struct td_dump *dump, td_id id)
{
    struct td_timeline *timeline = td_datum_timeline(dump, id);
    bool several = td_datum(dump, id)->number || td_timeline_dumps(timeline, td_datum(dump, id)->series).count > 1;
    td_timeline_unref(timeline);
    return several;
}

char *td_datum_command(struct td_dump *dump, const char *verb, td_id id)
{
    const struct td_datum *datum = td_datum(dump, id);
    struct td_buffer name = { 0 };
    td_series_name(dump, datum->series, &name);
    struct td_buffer command = command_on(verb, &name);
    if (has_several_dumps(dump, id))
        td_buffer_printf(&command, " -n %" PRIu32, datum->number);
    if (!td_dump_format(dump)->runs_share_timeline && td_dump_run_count(dump) > 1)
        td_buffer_printf(&command, " --run %" PRIu32, datum->run);
    if (td_dump_rank_count(dump) > 1)
        td_buffer_printf(&command, " --rank %" PRIu32, datum->series->place->rank);
    return command.data;
}

char *td_series_command(struct td_dump *dump, const char *verb, const struct td_series *series)
{
    struct td_buffer name = { 0 };
    td_series_name(dump, series, &name);
    return command_on(verb, &name).data;
}

char *td_node_command(const struct td_timeline *timeline, const char *verb, const struct td_node *node)
{
    struct td_buffer name = { 0 };
    td_node_name(timeline, node, &name);
    return command_on(verb, &name).data;
}

void td_line_datum(struct td_line *line, struct td_dump *dump, td_id id, unsigned style)
{
    struct td_buffer name = { 0 };
    char *command = td_datum_command(dump, "pt", id);
    td_series_name(dump, td_datum(dump, id)->series, &name);
    td_line_link(line, style, name.data, command);
    td_buffer_free(&name);
    free(command);
}

void td_line_when(struct td_line *line, struct td_dump *dump, td_id id, const char *before)
{
    const struct td_datum *datum = td_datum(dump, id);
    if (td_dump_rank_count(dump) > 1) {
        td_line_printf(line, TD_DIM, "%srank %" PRIu32, before, datum->series->place->rank);
        before = ", ";
    }
    if (td_dump_run_count(dump) > 1) {
        td_line_printf(line, TD_DIM, "%s%s %" PRIu32, before, td_dump_format(dump)->has_journal ? "step" : "run",
                       datum->run);
        struct td_run_label label = td_dump_run_label(dump, datum->series->place->rank, datum->run);
        if (label.name && label.step != TD_NO_STEP)
            td_line_printf(line, TD_DIM, " (%s)", label.name);
        before = ", ";
    }
    td_line_dump_number(line, dump, id, before);
}

void td_line_dump_number(struct td_line *line, struct td_dump *dump, td_id id, const char *before)
{
    if (has_several_dumps(dump, id))
        td_line_printf(line, TD_DIM, "%sdump %" PRIu32, before, td_datum(dump, id)->number);
}

static void add_count(struct td_line *line, unsigned style, uint64_t count, const char *what)
{
    if (count < 100000)
        td_line_printf(line, style, "%" PRIu64 " %s", count, what);
    else
        td_line_printf(line, style, "%s%c %s",
                       td_rounded((double)count / (count < 1000000      ? 1e3
                                                   : count < 1000000000 ? 1e6
                                                                        : 1e9),
                                  3)
                           .text,
                       count < 1000000      ? 'k'
                       : count < 1000000000 ? 'M'
                                            : 'G',
                       what);
}

void td_line_health(struct td_line *line, struct td_dump *dump, td_id id)
{
    static const struct {
        const char *word;
        unsigned style;
    } plain[] = {
        [TD_UNCHECKED] = { "", TD_DIM },        [TD_FINE] = { "ok", TD_GOOD },
        [TD_NOT_FLOAT] = { "ok", TD_DIM },      [TD_UNKNOWN] = { "?", TD_DIM },
        [TD_UNREAD] = { "unread", TD_WARNING }, [TD_DAMAGED] = { "damaged", TD_WARNING },
        [TD_UNWRITTEN] = { "writing", TD_DIM },
    };
    enum td_health health = td_datum(dump, id)->health;
    if (health != TD_BAD) {
        td_line_put(line, plain[health].style, plain[health].word);
        return;
    }
    struct td_stats stats = td_datum_known_stats(dump, id);
    uint64_t infinities = stats.neg_inf + stats.pos_inf;
    if (stats.nan)
        add_count(line, TD_NAN, stats.nan, "nan");
    td_line_put(line, TD_PLAIN, stats.nan && infinities ? ", " : "");
    if (infinities)
        add_count(line, TD_INF, infinities, stats.pos_inf ? "inf" : "-inf");
    else if (!stats.nan)
        td_line_put(line, TD_NAN, "nan/inf");
}

/* Every count that is not zero, as in "2 nan, 3 -inf". */
static void add_bad_counts(struct td_line *line, const struct td_stats *stats)
{
    static const char *const kinds[] = { "nan", "-inf", "+inf" };
    const uint64_t counts[] = { stats->nan, stats->neg_inf, stats->pos_inf };
    size_t start = line->text.length;
    for (size_t i = 0; i < TD_COUNT(counts); i++) {
        if (counts[i]) {
            td_line_put(line, TD_PLAIN, line->text.length > start ? ", " : "");
            td_line_printf(line, i ? TD_INF : TD_NAN, "%" PRIu64 " %s", counts[i], kinds[i]);
        }
    }
    if (stats->bad && line->text.length == start)
        td_line_put(line, TD_NAN, "nan or inf");
}

void td_line_shape(struct td_line *line, const struct td_stats *stats, size_t most_columns)
{
    struct td_buffer text = { 0 };
    bool known = td_stats_know(stats, TD_KNOW_SHAPE);
    for (size_t axis = 0; known && axis < stats->rank; axis++)
        td_buffer_printf(&text, "%s%" PRIu64, axis ? "x" : "", stats->dims[axis]);
    if (known && !stats->rank)
        td_buffer_puts(&text, "scalar");
    else if (!known && td_stats_know(stats, TD_KNOW_SIZE))
        td_buffer_printf(&text, "size %" PRIu64, stats->size);
    td_line_fit(line, TD_PLAIN, td_buffer_text(&text), most_columns, NULL);
    td_buffer_free(&text);
}

void td_line_range(struct td_line *line, const struct td_stats *stats)
{
    if (td_stats_have_range(stats))
        td_line_printf(line, TD_PLAIN, "[%s, %s]", td_figure(stats->min).text, td_figure(stats->max).text);
}

void td_line_figures(struct td_line *line, struct td_dump *dump, td_id id)
{
    struct td_stats stats = td_datum_known_stats(dump, id);
    if (stats.dtype)
        td_line_printf(line, TD_PLAIN, "%s ", stats.dtype->name);
    td_line_shape(line, &stats, SIZE_MAX);
    td_line_put(line, TD_PLAIN, stats.known & (TD_KNOW_SHAPE | TD_KNOW_SIZE) ? ", " : "");
    if (stats.bad)
        add_bad_counts(line, &stats);
    else
        td_line_health(line, dump, id);
    if (td_stats_have_range(&stats)) {
        td_line_put(line, TD_PLAIN, stats.bad ? ", the rest in " : ", in ");
        td_line_range(line, &stats);
    } else if (td_stats_know(&stats, TD_KNOW_SIGNS) && stats.zero) {
        td_line_printf(line, TD_PLAIN, ", %" PRIu64 " zero", stats.zero);
    }
}

void td_line_frame(struct td_line *line, const struct td_frame *frame, unsigned style)
{
    td_line_frame_as(line, frame, td_or(frame->file, "?"), style);
}

void td_line_frame_as(struct td_line *line, const struct td_frame *frame, const char *shown_file, unsigned style)
{
    struct td_buffer file = { 0 };
    td_buffer_puts(&file, td_or(frame->file, "?"));
    char *label = td_sprintf("%s:%" PRIu32, shown_file, frame->line);
    struct td_buffer command = command_on("ps", &file);
    td_buffer_printf(&command, " -b %" PRIu32, frame->line);
    td_line_link(line, style, label, command.data);
    td_buffer_free(&command);
    free(label);
}

void td_text_source_line(RichTextLines *text, struct td_dump *dump, const struct td_frame *frame, int indent)
{
    td_strings lines = { 0 };
    struct td_error ignored;
    if (frame->file && td_dump_source_lines(dump, frame->file, &lines, &ignored) && frame->line - 1 < lines.count)
        rich_text_printf(text, TD_ACCENT, "%*s%s", indent, "", td_skip_blanks(lines.items[frame->line - 1]));
    td_strings_free(&lines);
}

struct figure {
    const char *label;
    struct td_word value;
    unsigned style;
};

/* Two rows between bars. All columns have one width, and a `total` has a box of its own. */
static void add_figures(RichTextLines *text, const struct figure *figures, size_t count, const struct figure *total)
{
    size_t width = 0;
    for (size_t i = 0; i < count; i++)
        width = TD_MAX(width, TD_MAX(strlen(figures[i].label), figures[i].value.length) + 1);
    for (int values = 0; values < 2; values++) {
        struct td_line *line = rich_text_printf(text, TD_PLAIN, "|");
        for (size_t i = 0; i < count; i++)
            td_line_printf(line, figures[i].style, "%*s", (int)width,
                           values ? figures[i].value.text : figures[i].label);
        td_line_put(line, TD_PLAIN, " |");
        if (total)
            td_line_printf(line, TD_PLAIN, " %*s |", (int)TD_MAX(strlen(total->label), total->value.length),
                           values ? total->value.text : total->label);
    }
}

static struct td_word count_word(uint64_t count)
{
    return td_number(TD_DTYPE(TD_UINT64), (struct td_value){ .integer = (int64_t)count });
}

static void add_counts(RichTextLines *text, const struct td_stats *stats)
{
    bool boolean = stats->dtype == TD_DTYPE(TD_TYPE_BOOL), signs = td_stats_know(stats, TD_KNOW_SIGNS);
    uint64_t positive = td_stats_finite(stats) - stats->zero - stats->negative;
    const struct {
        struct figure figure;
        uint64_t count;
        bool shown;
    } all[] = {
        { { "nan", .style = stats->nan ? TD_NAN : TD_PLAIN }, stats->nan, !signs && td_stats_know(stats, TD_KNOW_NAN) },
        { { "-inf", .style = stats->neg_inf ? TD_INF : TD_PLAIN },
          stats->neg_inf,
          !signs && td_stats_know(stats, TD_KNOW_INF) },
        { { "-" }, stats->negative, false },
        { { boolean ? "False" : "0" }, stats->zero, false },
        { { boolean ? "True" : "+" }, signs ? positive : 0, false },
        { { "+inf", .style = stats->pos_inf ? TD_INF : TD_PLAIN },
          stats->pos_inf,
          !signs && td_stats_know(stats, TD_KNOW_INF) },
    };
    struct figure shown[TD_COUNT(all)], total = { "total", count_word(stats->size) };
    size_t count = 0;
    for (size_t i = 0; i < TD_COUNT(all); i++)
        if (all[i].count || all[i].shown) {
            shown[count] = all[i].figure;
            shown[count++].value = count_word(all[i].count);
        }
    add_figures(text, shown, count, td_stats_know(stats, TD_KNOW_SIZE) ? &total : NULL);
}

void td_text_summary(RichTextLines *text, const struct td_stats *stats)
{
    const struct td_dtype *dtype = stats->dtype ? stats->dtype : TD_DTYPE(TD_FLOAT64);
    rich_text_printf(text, TD_HEADING,
                     dtype->kind == TD_COMPLEX ? "Numeric summary of the magnitudes:" : "Numeric summary:");
    if (!td_is_numeric(dtype) || (td_stats_know(stats, TD_KNOW_SIZE) && !stats->size)) {
        rich_text_printf(text, TD_PLAIN, "None: the tensor %s.",
                         td_is_numeric(dtype) ? "is empty" : "holds no numbers");
        return;
    }
    if (td_stats_know(stats, TD_KNOW_NAN))
        add_counts(text, stats);
    else
        rich_text_printf(text, stats->bad ? TD_NAN : TD_PLAIN, "any nan or inf: %s", stats->bad ? "yes" : "no");
    if (!td_stats_have_range(stats) || dtype->kind == TD_BOOL)
        return;
    int digits = dtype->size == sizeof(double) ? 15 : 8;
    struct figure moments[] = {
        { "min" }, { "max" }, { "mean", td_rounded(stats->mean, digits) }, { "std", td_rounded(stats->std, digits) }
    };
    for (int i = 0; i < 2; i++) {
        struct td_value value = { .real = i ? stats->max : stats->min };
        bool stored = dtype->kind == TD_FLOAT && td_round_to(dtype, value.real) == value.real;
        moments[i].value =
            stored ? td_number_exact(dtype, value) : td_rounded(value.real, td_is_inexact(dtype) ? digits : 17);
    }
    add_figures(text, moments, TD_COUNT(moments), NULL);
}
