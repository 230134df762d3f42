#include "format/map_text.h"

#include "core/base/text.h"
#include "core/dump/dump.h"
#include "format/numbers.h"

#include <inttypes.h>
#include <math.h>

enum { HEAD_ROWS = 2, LEVELS = 7, WIDEST_CELL = 6, MOST_COLUMNS = 160, RANGE_WIDTH = 19, ZOOM = 4 };
enum { LEAST_NAME = 12, SHORT_NOTES = 22, LONG_NOTES = 36 };

#define NAME_CELL (TD_NOWHERE - 1)

/* A row's scale spans at least this factor, so that noise stays flat. */
static const double LEAST_SPAN = 16;

struct map_text {
    RichTextLines base;
    struct td_job_map *map;
    struct td_folds folds;
    struct td_layout layout;
    size_t name_width, cell_width;
};

static size_t widest_name(const struct td_layout *layout)
{
    return TD_MAX(LEAST_NAME, TD_MIN(layout->width / 10 + LEAST_NAME, 36));
}

static size_t note_width(const struct td_layout *layout)
{
    return layout->width >= 140 ? LONG_NOTES : layout->width >= 96 ? SHORT_NOTES : 0;
}

uint32_t td_map_text_columns(const struct td_layout *layout)
{
    size_t taken = widest_name(layout) + 1 + RANGE_WIDTH + note_width(layout);
    return TD_MIN(TD_MAX(layout->width, taken + 8) - taken, MOST_COLUMNS);
}

static const struct td_overview_range *range_of(const struct map_text *self)
{
    return &self->map->request.range;
}

static const char *alarm_letter(uint32_t flags)
{
    return flags & TD_PEAK_NAN ? "N" : flags & TD_PEAK_BAD ? "I" : flags & TD_PEAK_DAMAGED ? "!" : NULL;
}

static unsigned alarm_style(uint32_t flags)
{
    return flags & TD_PEAK_NAN ? TD_NAN : flags & TD_PEAK_BAD ? TD_INF : TD_WARNING;
}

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
        td_line_put(line, TD_PLAIN, self->cell_width > 2 ? " " : "");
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

static bool render(const RichTextLines *text, uint64_t row, struct td_line *line, struct td_error *err)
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

/* The names get what the cells leave, as far as they need it. Folding never takes it back. */
static RichTextLines *finish(struct map_text *self)
{
    size_t room =
        widest_name(&self->layout) + td_map_text_columns(&self->layout) - range_of(self)->columns * self->cell_width;
    for (const struct td_fold_row *row = self->folds.rows.items; row < self->folds.rows.items + self->folds.rows.count;
         row++) {
        const char *name = td_folds_label(&self->folds, *row, td_job_map_name(self->map, row->member));
        self->name_width = TD_MAX(self->name_width, td_folds_indent(&self->folds, *row) + strlen(name));
    }
    self->name_width = TD_MIN(TD_MAX(self->name_width, LEAST_NAME), room);
    self->base.rows = HEAD_ROWS + TD_MAX(self->folds.rows.count, 1);
    self->base.view = TD_VIEW_MAP;
    self->base.pinned_rows = HEAD_ROWS;
    return &self->base;
}

static struct map_text *copy_of(const RichTextLines *text)
{
    const struct map_text *old = (const struct map_text *)text;
    td_refs_add(&old->map->refs);
    return TD_NEW(struct map_text, { .type = text->type }, old->map, td_folds_copy(&old->folds), old->layout,
                  old->name_width, old->cell_width);
}

static RichTextLines *fold(const RichTextLines *text, enum td_gesture gesture, struct td_cursor *cursor)
{
    struct map_text *changed = copy_of(text);
    uint64_t row = cursor->row - HEAD_ROWS;
    if (!td_folds_gesture(&changed->folds, gesture, &row)) {
        rich_text_unref(&changed->base);
        return NULL;
    }
    cursor->row = row + HEAD_ROWS;
    return finish(changed);
}

static const struct td_fold_row *row_at(const struct map_text *self, struct td_cursor cursor)
{
    return cursor.row - HEAD_ROWS < self->folds.rows.count ? &self->folds.rows.items[cursor.row - HEAD_ROWS] : NULL;
}

/* The column of the cursor, or the nearest. */
static uint32_t column_at(const struct map_text *self, uint64_t flat)
{
    const struct td_overview_range *range = range_of(self);
    return td_overview_column_of(range, (uint32_t)TD_MAX(range->first, TD_MIN(flat, range->end - 1)));
}

/* The run or rank that the cursor's cell is about. */
static uint32_t moment_at(const struct map_text *self, struct td_cursor cursor)
{
    const struct td_fold_row *row = row_at(self, cursor);
    uint32_t column = column_at(self, cursor.flat);
    struct td_peak peak = row ? td_job_map_peaks(self->map, row->member)[column] : (struct td_peak){ 0 };
    return peak.flags ? peak.at : td_overview_column_start(range_of(self), column);
}

/* The row with that name, or else with the longest name that it starts with. */
static uint64_t nearest_row(const struct map_text *self, const char *name)
{
    uint64_t nearest = 0;
    for (size_t row = 0, longest = 0; row < self->folds.rows.count; row++) {
        const char *own = td_job_map_name(self->map, self->folds.rows.items[row].member);
        size_t shared = 0;
        while (own[shared] && own[shared] == name[shared])
            shared++;
        shared += own[shared] == name[shared];
        nearest = shared > longest ? row : nearest;
        longest = TD_MAX(longest, shared);
    }
    return nearest;
}

static RichTextLines *inherit(const RichTextLines *text, const RichTextLines *from, struct td_cursor *cursor)
{
    const struct map_text *old = (const struct map_text *)from;
    const struct td_fold_row *row = row_at(old, *cursor);
    if (!row)
        return NULL;
    struct map_text *changed = copy_of(text);
    const struct td_map_request *request = &changed->map->request;
    struct td_folds before = old->folds;
    before.chosen |= request->quantity == old->map->request.quantity && before.rows.count > 1;
    td_folds_inherit(&changed->folds, &before);
    uint32_t at = request->range.across_ranks == range_of(old)->across_ranks ? moment_at(old, *cursor)
                  : request->range.across_ranks                              ? request->rank
                                                                             : request->run;
    cursor->row = HEAD_ROWS + nearest_row(changed, td_job_map_name(old->map, row->member));
    if (cursor->flat != NAME_CELL)
        cursor->flat = td_overview_column_start(&request->range, column_at(changed, at));
    return finish(changed);
}

static void destroy(RichTextLines *text)
{
    td_folds_free(&((struct map_text *)text)->folds);
    td_job_map_unref(((struct map_text *)text)->map);
}

/* It opens at the first overflow or NaN, and without one at the last column. */
static void choose_start(struct map_text *self, size_t height)
{
    const struct td_overview_range *range = range_of(self);
    const struct td_peak *all = td_job_map_peaks(self->map, TD_GROUP_BIT);
    uint32_t column = 0;
    while (column + 1 < range->columns && !(all[column].flags & (TD_PEAK_NAN | TD_PEAK_POS_INF)))
        column++;
    self->base.first_cell = td_overview_column_start(range, column);
    if (self->map->request.depth)
        td_folds_open_levels(&self->folds, self->map->request.depth);
    else if (all[column].flags & (TD_PEAK_NAN | TD_PEAK_POS_INF))
        self->base.first_row =
            HEAD_ROWS + td_folds_focus(&self->folds, td_job_map_source(self->map, TD_GROUP_BIT, column), height);
}

RichTextLines *td_map_text_new(struct td_job_map *map, const struct td_layout *layout)
{
    static const struct td_text_type type = { render, destroy, .gesture = fold, .inherit = inherit };
    size_t height = TD_MAX(layout->height, HEAD_ROWS) - HEAD_ROWS, columns = map->request.range.columns;
    size_t room = td_map_text_columns(layout);
    td_refs_add(&map->outline->refs);
    struct map_text *self =
        TD_NEW(struct map_text, { .type = &type }, map, td_folds_new(map->outline, height), *layout);
    self->cell_width = TD_MAX(1, TD_MIN(room / columns, WIDEST_CELL));
    choose_start(self, height);
    return finish(self);
}

static char *zoom_command(const struct map_text *self, uint64_t count, int64_t middle)
{
    const struct td_map_request *request = &self->map->request;
    count = TD_MIN(count, request->extent);
    uint32_t first = (uint32_t)TD_MAX(0, TD_MIN(middle - (int64_t)count / 2, (int64_t)(request->extent - count)));
    if (first == request->range.first && first + count == request->range.end)
        return NULL;
    return td_job_map_command(self->map, request->quantity, first, first + count);
}

static char *next_quantity_command(const struct td_job_map *map)
{
    for (int ahead = 1; ahead < TD_QUANTITIES; ahead++) {
        enum td_quantity next = (map->request.quantity + ahead) % TD_QUANTITIES;
        if (map->quantities[next].flags)
            return td_job_map_command(map, next, map->request.range.first, map->request.range.end);
    }
    return NULL;
}

char *td_map_text_command(const RichTextLines *text, enum td_map_move move, struct td_cursor cursor)
{
    const struct map_text *self = (const struct map_text *)text;
    const struct td_overview_range *range = range_of(self);
    const struct td_fold_row *row = row_at(self, cursor);
    int64_t count = range->end - range->first, middle = range->first + count / 2;
    switch (move) {
    case TD_MAP_OPEN:
        return !row || (cursor.flat == NAME_CELL && row->member & TD_GROUP_BIT)
                   ? NULL
                   : td_job_map_open_command(self->map, row->member, column_at(self, cursor.flat));
    case TD_MAP_ZOOM_OUT:
        return zoom_command(self, count * ZOOM, moment_at(self, cursor));
    case TD_MAP_ZOOM_IN:
        return zoom_command(self, TD_MAX(count / ZOOM, TD_MIN(count, td_map_text_columns(&self->layout) / 3)),
                            moment_at(self, cursor));
    case TD_MAP_EARLIER:
    case TD_MAP_LATER:
        return zoom_command(self, count, middle + (move == TD_MAP_LATER ? 1 : -1) * TD_CEIL_DIV(count, 2));
    case TD_MAP_NEXT_QUANTITY:
        return next_quantity_command(self->map);
    default:
        return td_job_map_turned_command(self->map, moment_at(self, cursor));
    }
}

void td_map_text_describe(const RichTextLines *text, struct td_cursor cursor, struct td_line *line)
{
    const struct map_text *self = (const struct map_text *)text;
    const struct td_fold_row *row = row_at(self, cursor);
    if (row)
        td_line_put(line, TD_PLAIN, td_job_map_name(self->map, row->member));
    if (!row || cursor.flat >= NAME_CELL)
        return;
    uint32_t column = column_at(self, cursor.flat), last = td_overview_column_start(range_of(self), column + 1) - 1;
    struct td_peak peak = td_job_map_peaks(self->map, row->member)[column];
    td_line_printf(line, TD_PLAIN, ", %s%s %" PRIu64, td_job_map_unit(self->map), last > cursor.flat ? "s" : "",
                   td_job_map_label(self->map, cursor.flat));
    if (last > cursor.flat)
        td_line_printf(line, TD_PLAIN, "-%" PRIu64, td_job_map_label(self->map, last));
    td_line_put(line, TD_PLAIN, ": ");
    if (alarm_letter(peak.flags))
        td_line_put(line, alarm_style(peak.flags),
                    peak.flags & TD_PEAK_NAN   ? "NaN"
                    : peak.flags & TD_PEAK_BAD ? "inf"
                                               : "damaged");
    else if (!peak.flags || isnan(peak.magnitude))
        td_line_put(line, TD_DIM, peak.flags == TD_PEAK_SEEN ? "finite" : "not recorded");
    else
        td_line_put(line, TD_PLAIN, td_figure(peak.magnitude).text);
}
