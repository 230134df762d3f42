/* The columns of a listing: which of them fit, and what they show. */
#include "core/base/text.h"
#include "core/dump/datum_stats.h"
#include "core/dump/names.h"
#include "format/labels.h"
#include "format/listing_private.h"
#include "format/numbers.h"

#include <inttypes.h>
#include <math.h>

enum { LEAST_NAME_WIDTH = 18, TREE_MARGIN = 6, NARROW = 46, ROWS_MEASURED = 1024, WIDEST_OP = 18, NOT_SORTABLE = -1 };

static const struct {
    const char *head;
    int sort;
    size_t width;
    bool right;
} columns[] = {
    [NAME] = { "Tensor", TD_BY_TENSOR_NAME },
    [PLACE] = { "Where", NOT_SORTABLE },
    [OP] = { "Op", TD_BY_OP },
    [DTYPE] = { "Dtype", NOT_SORTABLE, 9 },
    [SHAPE] = { "Shape", TD_BY_ELEMENTS, 7 },
    [HEALTH] = { "Health", TD_BY_HEALTH, 9, true },
    [STATISTIC] = { NULL, TD_BY_STATISTIC, 11, true }, /* the one that the list is sorted by */
    [RANGE] = { "Range", NOT_SORTABLE, 23 },
    [SIZE] = { "Bytes", TD_BY_DUMP_SIZE, 8, true },
    [TIME] = { "t (ms)", TD_BY_TIME, 9, true },
};

const char *td_listing_op(const struct td_listing *listing, td_id id)
{
    return td_or(listing->graph ? listing->graph->nodes.items[id]->op
                                : td_timeline_op(listing->timeline, td_datum(listing->timeline->dump, id)->series),
                 "");
}

static struct td_word nth_word(const char *words, size_t n)
{
    struct td_word word = { 0 };
    for (; n; n--)
        words += strcspn(words, " ") + 1;
    word.length = strcspn(words, " ");
    memcpy(word.text, words, word.length);
    return word;
}

struct td_word td_listing_statistic_name(const struct td_listing *listing)
{
    return nth_word(TD_SORT_KEYS, listing->sort);
}

double td_listing_statistic(const struct td_listing *listing, td_id id)
{
    struct td_stats stats = td_datum_known_stats(listing->timeline->dump, id);
    return td_statistic(&stats, listing->sort - TD_BY_STATISTIC);
}

void td_line_statistic(struct td_line *line, const struct td_listing *listing, td_id id)
{
    double value = td_listing_statistic(listing, id);
    td_line_put(line, TD_PLAIN, isnan(value) ? "-" : td_figure(value).text);
}

void td_listing_name(const struct td_listing *listing, td_id id, struct td_buffer *out)
{
    struct td_dump *dump = listing->timeline->dump;
    if (listing->graph) {
        td_buffer_puts(out, listing->graph->nodes.items[id]->name);
        return;
    }
    const struct td_datum *datum = td_datum(dump, id);
    const struct td_series *series = datum->series;
    td_buffer_puts(out, series->name);
    if (series->debug_op && !td_equal(series->debug_op, "DebugIdentity"))
        td_buffer_printf(out, ":%s", series->debug_op);
    if (datum->number || td_timeline_dumps(listing->timeline, series).count > 1)
        td_buffer_printf(out, " #%" PRIu32, datum->number);
}

/* The device or graph, where the name alone would not tell the tensor from another. */
static const char *place_of(const struct td_listing *listing, td_id id)
{
    const struct td_series *series = listing->graph ? NULL : td_datum(listing->timeline->dump, id)->series;
    if (!series || !td_series_needs_place(listing->timeline->dump, series))
        return "";
    const char *device = series->place->is_device ? strstr(series->place->label, "/device:") : NULL;
    return device ? device + strlen("/device:") : series->place->label;
}

static void add_health(const struct listing_text *self, td_id id, const struct td_stats *stats, struct td_line *line)
{
    if (stats->nan && (stats->neg_inf || stats->pos_inf)) { /* there is no room for two counts */
        td_line_put(line, TD_NAN, "nan");
        td_line_put(line, TD_INF, ", inf");
    } else {
        td_line_health(line, self->listing.timeline->dump, id);
    }
}

static void add_cell(const struct listing_text *self, td_id id, int column, struct td_line *line)
{
    const struct td_timeline *timeline = self->listing.timeline;
    if (column == OP || column == PLACE) { /* unlike a name, these are known by their start */
        const char *word = (column == OP ? td_listing_op : place_of)(&self->listing, id);
        bool fits = strlen(word) <= self->widths[column];
        td_line_add(line, TD_DIM, word, fits ? strlen(word) : self->widths[column] - 1);
        td_line_put(line, TD_DIM, fits ? "" : ".");
        return;
    }
    td_line_begin_extras(line);
    struct td_stats stats = td_datum_known_stats(timeline->dump, id);
    uint64_t bytes = td_datum(timeline->dump, id)->bytes;
    if (column == DTYPE)
        td_line_fit(line, TD_PLAIN, td_or(td_datum_stored_as(timeline->dump, id), stats.dtype ? stats.dtype->name : ""),
                    self->widths[DTYPE], NULL);
    else if (column == SHAPE)
        td_line_shape(line, &stats, self->widths[SHAPE]);
    else if (column == HEALTH)
        add_health(self, id, &stats, line);
    else if (column == STATISTIC)
        td_line_statistic(line, &self->listing, id);
    else if (column == RANGE)
        td_line_range(line, &stats);
    else if (column == SIZE)
        td_line_put(line, TD_DIM, bytes == UINT64_MAX ? "" : td_size(bytes).text);
    else
        td_line_printf(line, TD_DIM, "%.3f", td_timeline_milliseconds(timeline, id));
}

char *td_listing_command(const struct td_listing *listing, enum td_sort_key sort, bool reverse, enum td_fold fold)
{
    return td_sprintf("%s -s %s%s --fold %s", listing->base_line, nth_word(TD_SORT_KEYS, sort).text,
                      reverse ? " -r" : "", nth_word(TD_FOLDS, fold).text);
}

/* Clicks on a head sort by it, then the other way, and then by time again. */
static void add_head(const struct td_listing *listing, int column, struct td_line *line)
{
    int key = column == STATISTIC ? (int)listing->sort : columns[column].sort;
    bool current = key == (int)listing->sort, undo = current && listing->reverse;
    char *command = key == NOT_SORTABLE
                        ? NULL
                        : td_listing_command(listing, undo ? TD_BY_TIME : key, current && !undo, listing->fold);
    char *head = td_sprintf("%s%s",
                            column == STATISTIC                ? td_listing_statistic_name(listing).text
                            : column == NAME && listing->graph ? "Node"
                                                               : columns[column].head,
                            !current ? ""
                            : undo   ? " v"
                                     : " ^");
    td_line_begin_extras(line);
    td_line_link(line, TD_HEADING | TD_UNDECORATED, head, command);
    free(head);
    free(command);
}

static void add_name(const struct listing_text *self, struct td_fold_row entry, struct td_line *line)
{
    const struct td_group *group = self->fold ? td_outline_group(self->folds.outline, entry.member) : NULL;
    struct td_buffer name = { 0 };
    if (group)
        td_buffer_puts(&name, group->path);
    else
        td_listing_name(&self->listing, entry.member, &name);
    if (self->fold)
        td_line_fold_name(line, &self->folds, entry, name.data, &self->needs->names, self->widths[NAME]);
    else
        td_line_short_name(line, TD_PLAIN, &self->needs->names, name.data, self->widths[NAME], NULL);
    td_buffer_truncate(&name, 0);
    if (group)
        td_buffer_printf(&name, " (%" PRIu32 ")", group->end - group->first);
    if (group && td_line_width(line) + name.length <= self->widths[NAME])
        td_line_put(line, TD_DIM, name.data);
    td_buffer_free(&name);
}

/* The datum whose figure a row shows in that column, or TD_NO_ID. */
static td_id shown_in(const struct listing_text *self, struct td_fold_row entry, int column)
{
    struct td_group *group = self->fold ? td_outline_group(self->folds.outline, entry.member) : NULL;
    if (!group)
        return entry.member;
    return column == HEALTH ? td_group_worst(self->listing.timeline->dump, self->folds.outline, group) : TD_NO_ID;
}

bool td_listing_render(const RichTextLines *text, uint64_t row, struct td_line *line, struct td_error *err)
{
    const struct listing_text *self = (const struct listing_text *)text;
    struct td_fold_row entry = row ? entry_at(self, row) : (struct td_fold_row){ 0 };
    size_t start = 0;
    for (int column = 0; column < COLUMNS; column++) {
        if (!self->widths[column])
            continue;
        td_line_pad(line, start);
        size_t from = line->text.length;
        td_id id = shown_in(self, entry, column);
        if (!row)
            add_head(&self->listing, column, line);
        else if (column == NAME)
            add_name(self, entry, line);
        else if (id != TD_NO_ID)
            add_cell(self, id, column, line);
        if (columns[column].right)
            td_line_align_right(line, from, start + self->widths[column]);
        start += self->widths[column] + 1 + (column == HEALTH);
    }
    return true;
}

static void measure_name(const struct listing_text *self, const char *name, struct td_fold_row entry)
{
    size_t indent = self->fold ? td_folds_indent(&self->folds, entry) : 0;
    name = self->fold ? td_folds_label(&self->folds, entry, name) : name;
    td_name_set_add(&self->needs->names, name);
    self->needs->widths[NAME] = TD_MAX(self->needs->widths[NAME], indent + strlen(name));
}

/* The innermost group of the id at that position of the outline. */
static uint32_t group_around(const struct td_outline *outline, const char *name, uint32_t position)
{
    for (size_t length = strlen(name); length--;) {
        const struct td_entry *entry = strchr("./", name[length]) ? td_map_find(&outline->by_path, name, length) : NULL;
        const struct td_group *group = entry ? &outline->groups.items[entry->number] : NULL;
        if (group && position >= group->first && position < group->end)
            return entry->number;
    }
    return 0;
}

void td_listing_measure(struct listing_text *self)
{
    const struct td_listing *listing = &self->listing;
    const struct td_outline *outline = self->folds.outline;
    size_t *widths = self->needs->widths, samples = TD_MIN(listing->count, ROWS_MEASURED);
    struct td_buffer name = { 0 };
    bool names_tell_ops = td_dump_format(listing->timeline->dump)->has_journal && listing->sort != TD_BY_OP;
    widths[NAME] = strlen("Tensor ^");
    for (size_t i = 0; i < samples; i++) {
        size_t position = i * listing->count / samples;
        td_id id = (outline ? outline->ids.items : listing->ids)[position];
        td_buffer_truncate(&name, 0);
        td_listing_name(listing, id, &name);
        measure_name(self, name.data,
                     (struct td_fold_row){ id, outline ? group_around(outline, name.data, position) : 0 });
        if (!names_tell_ops)
            widths[OP] = TD_MAX(widths[OP], strlen(td_listing_op(listing, id)));
        size_t place = strlen(place_of(listing, id));
        widths[PLACE] = place ? TD_MAX(widths[PLACE], TD_MAX(place, strlen("Where"))) : widths[PLACE];
    }
    for (uint32_t i = 1; outline && i < TD_MIN(outline->groups.count, ROWS_MEASURED); i++) {
        const struct td_group *group = &outline->groups.items[i];
        td_buffer_truncate(&name, 0);
        td_buffer_printf(&name, "%s (%" PRIu32 ")", group->path, group->end - group->first);
        if (group->depth)
            measure_name(self, name.data, (struct td_fold_row){ TD_GROUP_BIT | i, group->parent });
    }
    td_buffer_free(&name);
}

/* Columns are let in by their worth while the names keep enough room, and the names get what is left. */
void td_listing_choose_columns(struct listing_text *self)
{
    static const int by_worth[] = { HEALTH, PLACE, OP, SHAPE, DTYPE, TIME, SIZE },
                     long_form[] = { HEALTH, PLACE, RANGE, SHAPE, DTYPE, OP, TIME },
                     of_trace[] = { HEALTH, PLACE, OP, SHAPE, RANGE, DTYPE, TIME };
    const struct td_listing *listing = &self->listing;
    const struct td_format *format = td_dump_format(listing->timeline->dump);
    size_t names = self->needs->widths[NAME], ops = self->needs->widths[OP], places = self->needs->widths[PLACE],
           room = TD_MAX(self->width, 1);
    bool by_statistic =
        listing->sort >= TD_BY_STATISTIC && !listing->graph && room > columns[STATISTIC].width + LEAST_NAME_WIDTH / 2;
    self->widths[STATISTIC] = by_statistic ? columns[STATISTIC].width : 0;
    room -= self->widths[STATISTIC] + by_statistic;
    for (size_t i = 0; i < TD_COUNT(by_worth); i++) {
        int column = (listing->long_form ? long_form : format->has_journal ? of_trace : by_worth)[i];
        size_t extra = (TD_MAX(self->width, NARROW) - NARROW) / 5; /* for the columns that can use more */
        size_t width = column == OP ? TD_MIN(TD_MAX(ops, strlen("Op ^")), TD_MIN(8 + extra, WIDEST_OP))
                                    : columns[column].width + (column == SHAPE ? TD_MIN(extra, 8) : 0);
        width = column == PLACE ? TD_MIN(places, 14 + extra) : width;
        size_t needed = width + 1 + (column == HEALTH),
               kept = TD_MIN(names, !i      ? LEAST_NAME_WIDTH / 2
                                    : i < 4 ? LEAST_NAME_WIDTH + (self->fold ? TREE_MARGIN : 0)
                                            : names);
        bool applies = column == OP ? ops > 0 : !listing->graph && (column != TIME || format->has_clock);
        self->widths[column] = applies && room >= needed + kept ? width : 0;
        room -= self->widths[column] ? needed : 0;
    }
    self->widths[NAME] = TD_MIN(room, names + 2);
}
