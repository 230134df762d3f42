/* The lines of a map: its title, its axis and its rows. */
#include "core/base/text.h"
#include "core/dump/dump.h"
#include "format/map_text_private.h"
#include "format/numbers.h"

#include <inttypes.h>
#include <math.h>

enum { LEVELS = 7 };

/* A row's scale spans at least this factor, so that noise stays flat. */
static const double LEAST_SPAN = 16;

static void add_title(const struct map_text *self, struct td_line *line)
{
    const struct td_job_map *map = self->map;
    const struct td_map_request *request = &map->request;
    td_line_put(line, TD_PLAIN, "max |x| of");
    for (enum td_quantity quantity = 0; quantity < TD_QUANTITIES; quantity++) {
        uint32_t flags = map->quantities[quantity].flags;
        bool shown = quantity == request->quantity;
        if (!shown && !flags)
            continue;
        char *command = td_job_map_command(map, quantity, request->range.first, request->range.end);
        td_line_put(line, TD_HEADING, shown ? " [" : " ");
        td_line_link(line, shown ? TD_HEADING : TD_ACCENT, td_quantity_name(quantity), shown ? NULL : command);
        td_line_put(line, TD_HEADING, shown ? "]" : "");
        if (!shown && alarm_letter(flags))
            td_line_printf(line, alarm_style(flags), "(%s)", alarm_letter(flags));
        free(command);
    }
    struct td_run_label label = td_dump_run_label(request->dump, request->rank, request->run);
    if (request->range.across_ranks)
        td_line_printf(line, TD_PLAIN, " in %s %" PRId64,
                       label.step != TD_NO_STEP || td_dump_format(request->dump)->has_journal ? "step" : "run",
                       label.step != TD_NO_STEP ? label.step : request->run);
    else if (td_dump_rank_count(request->dump) > 1)
        td_line_printf(line, TD_PLAIN, " on rank %" PRIu32, request->rank);
    td_line_put(line, TD_NAN, "   N");
    td_line_put(line, TD_DIM, " nan");
    td_line_put(line, TD_INF, "  I");
    td_line_put(line, TD_DIM, " inf");
    static const char scale[] = "   each row on its own log scale";
    if (td_line_width(line) + strlen(scale) <= self->layout.width)
        td_line_put(line, TD_DIM, scale);
}

/* Labels go at round positions, as close as the longest allows. */
static void add_axis(const struct map_text *self, struct td_line *line)
{
    const struct td_overview_range *range = range_of(self);
    char digits[20];
    uint64_t count = range->end - range->first, width = range->columns * self->cell_width, stride = 1;
    size_t longest = td_write_unsigned(td_job_map_label(self->map, range->end - 1), digits);
    for (int turn = 0; stride * width < (longest + 2) * count; turn++)
        stride = turn % 3 == 1 ? stride / 2 * 5 : stride * 2;
    td_line_put(line, TD_DIM, td_job_map_unit(self->map));
    td_line_align_right(line, 0, self->name_width);
    for (uint64_t at = range->first; at < range->end; at = (at / stride + 1) * stride) {
        size_t x = self->name_width + 1 + td_overview_column_of(range, at) * self->cell_width;
        if (td_line_width(line) >= x)
            continue;
        td_line_pad(line, x);
        td_line_printf(line, TD_DIM, "%" PRIu64, td_job_map_label(self->map, at));
    }
}

struct scale {
    double least, low, high; /* `low` is the least above 0 */
};

static struct scale scale_of(const struct td_peak *peaks, size_t count)
{
    struct scale scale = { INFINITY, INFINITY, -INFINITY };
    for (const struct td_peak *peak = peaks; peak < peaks + count; peak++) {
        if (!peak->flags || isnan(peak->magnitude))
            continue;
        scale.least = fmin(scale.least, peak->magnitude);
        scale.low = peak->magnitude > 0 ? fmin(scale.low, peak->magnitude) : scale.low;
        scale.high = fmax(scale.high, peak->magnitude);
    }
    return scale;
}

static const char *cell_mark(const struct map_text *self, struct td_peak peak, struct scale scale, unsigned *style)
{
    static const char *const blocks[LEVELS] = {
        "▁", "▂", "▃", "▄", "▅", "▆", "▇"
    }; /* no full block, so that rows stay apart */
    static const char *const plain[LEVELS] = { "_", ".", ":", "-", "=", "+", "#" };
    *style = alarm_letter(peak.flags) ? alarm_style(peak.flags) : TD_DIM;
    if (alarm_letter(peak.flags))
        return alarm_letter(peak.flags);
    if (!peak.flags || !(peak.magnitude > 0))
        return !peak.flags ? " " : peak.flags & TD_PEAK_UNKNOWN ? "?" : isnan(peak.magnitude) ? "o" : "0";
    double span = fmax(log(scale.high) - log(scale.low), log(LEAST_SPAN));
    int level = TD_MIN((int)((log(peak.magnitude) - log(scale.low)) / span * LEVELS), LEVELS - 1);
    *style = peak.flags & TD_PEAK_NEAR_OVERFLOW ? TD_WARNING : level ? TD_ACCENT : TD_DIM;
    return (self->layout.unicode ? blocks : plain)[level];
}

static void add_cells(const struct map_text *self, const struct td_peak *peaks, struct scale scale,
                      struct td_line *line)
{
    struct td_buffer marks = { 0 };
    for (uint32_t column = 0; column < range_of(self)->columns; column++) {
        unsigned style;
        const char *mark = cell_mark(self, peaks[column], scale, &style);
        uint32_t begin = line->text.length;
        td_buffer_truncate(&marks, 0);
        for (size_t i = self->cell_width > 2; i < self->cell_width; i++)
            td_buffer_puts(&marks, mark);
        td_line_link(line, style | TD_UNDECORATED, marks.data, "press open");
        td_line_put(line, TD_PLAIN, self->cell_width > 2 && column + 1 < range_of(self)->columns ? " " : "");
        TD_PUSH(line->cells,
                (struct td_cell){ begin, begin + marks.length, td_overview_column_start(range_of(self), column) });
    }
    td_buffer_free(&marks);
}

/* What went wrong first. An infinity that is there from the start is most likely a mask, and earns no note. */
static void add_note(const struct map_text *self, const struct td_peak *peaks, struct td_line *line)
{
    const struct td_overview_range *range = range_of(self);
    const uint32_t noted = TD_PEAK_NAN | TD_PEAK_POS_INF | TD_PEAK_NEAR_OVERFLOW | (~peaks->flags & TD_PEAK_NEG_INF);
    const struct td_peak *peak = peaks;
    while (peak < peaks + range->columns && !(peak->flags & noted))
        peak++;
    if (peak == peaks + range->columns || !note_width(&self->layout))
        return;
    uint32_t flags = peak->flags & noted;
    bool roomy = note_width(&self->layout) == LONG_NOTES, bad = flags & TD_PEAK_BAD;
    const char *what = !bad                     ? roomy ? "near float16's limit" : "near limit"
                       : !(flags & TD_PEAK_NAN) ? "inf"
                       : flags & TD_PEAK_POS_INF && peak->at + 1 < td_overview_column_start(range, peak - peaks + 1)
                           ? "bad"
                           : "NaN";
    td_line_printf(line, alarm_style(flags), "  %s %s %s%s%" PRIu64, what, range->across_ranks ? "on" : "from",
                   roomy || bad ? td_job_map_unit(self->map) : "", roomy || bad ? " " : "",
                   td_job_map_label(self->map, peak->at));
    bool more = false; /* or the lowest rank would seem to be at fault */
    while (range->across_ranks && ++peak < peaks + range->columns)
        more |= (peak->flags & noted) != 0;
    td_line_put(line, alarm_style(flags), more ? ",..." : "");
}

static bool is_open(const struct map_text *self, size_t index)
{
    uint32_t member = self->folds.rows.items[index].member;
    return member & TD_GROUP_BIT && self->folds.open[member & ~TD_GROUP_BIT];
}

/* An open group leaves the note to its members, and a row does not repeat that of the row above. */
static void add_new_note(const struct map_text *self, size_t index, size_t column, struct td_line *line)
{
    struct td_line note = { .extras_from = SIZE_MAX }, before = { 0 };
    size_t above = index;
    while (above && is_open(self, above - 1))
        above--;
    if (!is_open(self, index))
        add_note(self, td_job_map_peaks(self->map, self->folds.rows.items[index].member), &note);
    if (above)
        add_note(self, td_job_map_peaks(self->map, self->folds.rows.items[above - 1].member), &before);
    if (note.text.length && !td_equal(note.text.data, before.text.data)) {
        td_line_pad(line, column);
        td_line_append(line, &note);
    }
    td_line_free(&note);
    td_line_free(&before);
}

static void add_row(const struct map_text *self, size_t index, struct td_line *line)
{
    struct td_fold_row row = self->folds.rows.items[index];
    const struct td_peak *peaks = td_job_map_peaks(self->map, row.member);
    struct scale scale = scale_of(peaks, range_of(self)->columns);
    td_line_fold_name(line, &self->folds, row, td_job_map_name(self->map, row.member), &self->map->names,
                      self->name_width);
    td_line_pad(line, self->name_width + 1);
    TD_PUSH(line->cells, (struct td_cell){ 0, line->text.length - 1, NAME_CELL });
    add_cells(self, peaks, scale, line);
    size_t from = line->text.length, end = td_line_width(line);
    if (scale.least <= scale.high) {
        td_line_put(line, TD_DIM, td_rounded(scale.least, 2).text);
        td_line_align_right(line, from, end + (RANGE_WIDTH - 3) / 2);
    }
    if (scale.least < scale.high && !td_equal(td_rounded(scale.least, 2).text, td_rounded(scale.high, 2).text))
        td_line_printf(line, TD_DIM, " .. %s", td_rounded(scale.high, 2).text);
    add_new_note(self, index, end + RANGE_WIDTH, line);
}

bool td_map_text_render(const RichTextLines *text, uint64_t row, struct td_line *line, struct td_error *err)
{
    const struct map_text *self = (const struct map_text *)text;
    if (row < HEAD_ROWS)
        (row ? add_axis : add_title)(self, line);
    else if (self->folds.rows.count)
        add_row(self, row - HEAD_ROWS, line);
    else
        td_line_printf(line, TD_DIM, "No %s are recorded here", td_quantity_name(self->map->request.quantity));
    return true;
}
