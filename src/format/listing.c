#include "format/listing.h"

#include "core/base/text.h"
#include "core/dump/datum_stats.h"
#include "core/dump/names.h"
#include "format/labels.h"
#include "format/numbers.h"

#include <inttypes.h>

enum { NAME, PLACE, OP, DTYPE, SHAPE, HEALTH, RANGE, SIZE, TIME, COLUMNS };
enum { LEAST_NAME_WIDTH = 18, NARROW = 46, ROWS_MEASURED = 1024, WIDEST_OP = 18, NOT_SORTABLE = -1 };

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
    [RANGE] = { "Range", NOT_SORTABLE, 23 },
    [SIZE] = { "Bytes", TD_BY_DUMP_SIZE, 8, true },
    [TIME] = { "t (ms)", TD_BY_TIME, 9, true },
};

struct entry {
    uint32_t member; /* an id, or TD_GROUP_BIT | index */
    uint32_t group;  /* that it is in */
};

struct listing_text {
    RichTextLines base;
    struct td_listing listing;
    size_t width, widths[COLUMNS]; /* 0 for a column that is left out */
    struct td_outline *outline;    /* NULL if there are no groups */
    uint8_t *open;                 /* by group */
    TD_LIST(struct entry) entries;
};

static struct entry entry_at(const struct listing_text *self, uint64_t row)
{
    return self->outline ? self->entries.items[row - 1] : (struct entry){ self->listing.ids[row - 1], 0 };
}

const char *td_listing_op(const struct td_listing *listing, td_id id)
{
    return td_or(listing->graph ? listing->graph->nodes.items[id]->op
                                : td_timeline_op(listing->timeline, td_datum(listing->timeline->dump, id)->series),
                 "");
}

static void name_of(const struct td_listing *listing, td_id id, size_t scope_length, struct td_buffer *out)
{
    struct td_dump *dump = listing->timeline->dump;
    if (listing->graph) {
        td_buffer_puts(out, listing->graph->nodes.items[id]->name + scope_length);
        return;
    }
    const struct td_datum *datum = td_datum(dump, id);
    const struct td_series *series = datum->series;
    td_buffer_puts(out, series->name + scope_length);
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
        td_line_fit(line, TD_PLAIN, stats.dtype ? stats.dtype->name : "", self->widths[DTYPE], NULL);
    else if (column == SHAPE)
        td_line_shape(line, &stats, self->widths[SHAPE]);
    else if (column == HEALTH)
        td_line_health(line, timeline->dump, id);
    else if (column == RANGE)
        td_line_range(line, &stats);
    else if (column == SIZE)
        td_line_put(line, TD_DIM, bytes == UINT64_MAX ? "" : td_size(bytes).text);
    else
        td_line_printf(line, TD_DIM, "%.3f", td_timeline_milliseconds(timeline, id));
}

char *td_listing_command(const struct td_listing *listing, enum td_sort_key sort, bool reverse, enum td_fold fold)
{
    const char *key = TD_SORT_KEYS, *folding = TD_FOLDS;
    for (unsigned i = 0; i < sort; i++)
        key += strcspn(key, " ") + 1;
    for (unsigned i = 0; i < fold; i++)
        folding += strcspn(folding, " ") + 1;
    return td_sprintf("%s -s %.*s%s --fold %.*s", listing->base_line, (int)strcspn(key, " "), key, reverse ? " -r" : "",
                      (int)strcspn(folding, " "), folding);
}

/* Clicks on a head sort by it, then the other way, and then by time again. */
static void add_head(const struct td_listing *listing, int column, struct td_line *line)
{
    int key = columns[column].sort;
    bool current = key == (int)listing->sort, undo = current && listing->reverse;
    char *command = key == NOT_SORTABLE
                        ? NULL
                        : td_listing_command(listing, undo ? TD_BY_TIME : key, current && !undo, listing->fold);
    char *head = td_sprintf("%s%s", column == NAME && listing->graph ? "Node" : columns[column].head,
                            !current ? ""
                            : undo   ? " v"
                                     : " ^");
    td_line_begin_extras(line);
    td_line_link(line, TD_HEADING | TD_UNDECORATED, head, command);
    free(head);
    free(command);
}

static void add_name(const struct listing_text *self, struct entry entry, struct td_line *line)
{
    const struct td_group *groups = self->outline ? self->outline->groups.items : NULL;
    struct td_buffer name = { 0 };
    size_t indent = groups ? TD_MIN(2 * groups[entry.group].depth + 2, self->widths[NAME] / 2) : 0, scope_length = 0;
    for (uint32_t g = entry.group; groups && g && self->listing.fold == TD_FOLD_SCOPE; g = groups[g].parent)
        scope_length += strlen(groups[g].label);
    if (groups && entry.member & TD_GROUP_BIT) {
        const struct td_group *group = &groups[entry.member & ~TD_GROUP_BIT];
        td_line_pad(line, indent - TD_MIN(indent, 2));
        td_line_put(line, TD_ACCENT | TD_BOLD, self->open[entry.member & ~TD_GROUP_BIT] ? "- " : "+ ");
        td_buffer_printf(&name, "%s (%" PRIu32 ")", group->label, group->end - group->first);
    } else {
        td_line_pad(line, indent);
        name_of(&self->listing, entry.member, scope_length, &name);
    }
    td_line_fit(line, entry.member & TD_GROUP_BIT ? TD_BOLD : TD_PLAIN, name.data, self->widths[NAME] - indent, NULL);
    td_buffer_free(&name);
}

static bool render(const RichTextLines *text, uint64_t row, struct td_line *line, struct td_error *err)
{
    const struct listing_text *self = (const struct listing_text *)text;
    struct entry entry = row ? entry_at(self, row) : (struct entry){ 0 };
    bool is_group = entry.member & TD_GROUP_BIT;
    size_t start = 0;
    for (int column = 0; column < COLUMNS; column++) {
        if (!self->widths[column])
            continue;
        td_line_pad(line, start);
        size_t from = line->text.length;
        td_id id = !is_group          ? entry.member
                   : column != HEALTH ? TD_NO_ID
                                      : td_group_worst(self->listing.timeline->dump, self->outline,
                                                       &self->outline->groups.items[entry.member & ~TD_GROUP_BIT]);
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

/* Columns are let in by their worth while the names keep enough room, and the names get what is left. */
static void choose_columns(struct listing_text *self)
{
    static const int by_worth[] = { HEALTH, PLACE, OP, SHAPE, DTYPE, TIME, SIZE },
                     long_form[] = { HEALTH, PLACE, RANGE, SHAPE, DTYPE, OP, TIME };
    const struct td_listing *listing = &self->listing;
    const struct td_format *format = td_dump_format(listing->timeline->dump);
    size_t names = strlen("Tensor ^"), ops = strlen("Op ^"), places = 0,
           samples = TD_MIN(listing->count, ROWS_MEASURED), room = TD_MAX(self->width, 1);
    struct td_buffer name = { 0 };
    for (size_t i = 0; i < samples; i++) {
        td_id id = listing->ids[i * listing->count / samples];
        td_buffer_truncate(&name, 0);
        name_of(listing, id, 0, &name);
        names = TD_MAX(names, name.length + (listing->fold ? 4 : 0));
        ops = TD_MAX(ops, strlen(td_listing_op(listing, id)));
        size_t place = strlen(place_of(listing, id));
        places = place ? TD_MAX(places, TD_MAX(place, strlen("Where"))) : places;
    }
    td_buffer_free(&name);
    for (size_t i = 0; i < TD_COUNT(by_worth); i++) {
        int column = (listing->long_form ? long_form : by_worth)[i];
        size_t extra = (TD_MAX(self->width, NARROW) - NARROW) / 5; /* for the columns that can use more */
        size_t width = column == OP ? TD_MIN(ops, TD_MIN(8 + extra, WIDEST_OP))
                                    : columns[column].width + (column == SHAPE ? TD_MIN(extra, 8) : 0);
        width = column == PLACE ? TD_MIN(places, 14 + extra) : width;
        size_t needed = width + 1 + (column == HEALTH), kept = TD_MIN(names, !i      ? LEAST_NAME_WIDTH / 2
                                                                             : i < 4 ? LEAST_NAME_WIDTH
                                                                                     : names);
        bool applies = column == OP ? format->has_graph : !listing->graph && (column != TIME || format->has_clock);
        self->widths[column] = applies && room >= needed + kept ? width : 0;
        room -= self->widths[column] ? needed : 0;
    }
    self->widths[NAME] = TD_MIN(room, names + 2);
}

static void list_members(struct listing_text *self, uint32_t group)
{
    const td_ids *members = &self->outline->groups.items[group].members;
    for (size_t i = 0; i < members->count; i++) {
        TD_PUSH(self->entries, (struct entry){ members->items[i], group });
        if (members->items[i] & TD_GROUP_BIT && self->open[members->items[i] & ~TD_GROUP_BIT])
            list_members(self, members->items[i] & ~TD_GROUP_BIT);
    }
}

static RichTextLines *finish(struct listing_text *self)
{
    choose_columns(self);
    if (self->outline)
        list_members(self, 0);
    self->base.rows = 1 + (self->outline ? self->entries.count : self->listing.count);
    return &self->base;
}

/* An unfinished copy, whose width and folds may be changed. */
static struct listing_text *copy_of(const struct listing_text *old)
{
    struct listing_text *self =
        TD_NEW(struct listing_text, .listing = old->listing, .width = old->width, .outline = old->outline);
    self->base = (RichTextLines){ .type = old->base.type, .view = TD_VIEW_LIST, .pinned_rows = 1 };
    if (self->outline) {
        td_refs_add(&self->outline->refs);
        self->open = td_memdup(old->open, self->outline->groups.count);
    }
    return self;
}

static uint64_t row_of(const struct listing_text *self, uint32_t member)
{
    for (uint64_t row = 1; row < self->base.rows; row++)
        if (entry_at(self, row).member == member)
            return row;
    return 0;
}

static RichTextLines *fold(const RichTextLines *text, enum td_gesture gesture, struct td_cursor *cursor)
{
    const struct listing_text *self = (const struct listing_text *)text;
    if (!self->outline || !cursor->row || cursor->row >= text->rows || gesture == TD_GO_TO_CURSOR ||
        gesture > TD_TOGGLE_FOLD)
        return NULL;
    struct entry entry = entry_at(self, cursor->row);
    uint32_t group = entry.member & TD_GROUP_BIT ? entry.member & ~TD_GROUP_BIT : 0;
    if (gesture == TD_GO_LEFT && !(group && self->open[group]))
        group = entry.group;
    if (!group)
        return NULL;
    struct listing_text *changed = copy_of(self);
    changed->open[group] = gesture == TD_GO_RIGHT || !self->open[group];
    finish(changed);
    cursor->row = row_of(changed, TD_GROUP_BIT | group);
    return &changed->base;
}

static void destroy(RichTextLines *text)
{
    struct listing_text *self = (struct listing_text *)text;
    td_outline_unref(self->outline);
    free(self->open);
    free(self->entries.items);
}

RichTextLines *td_listing_new(const struct td_listing *listing, size_t width)
{
    static const struct td_text_type type = { render, destroy, .gesture = fold };
    struct listing_text *self =
        copy_of(&(struct listing_text){ .base.type = &type, .listing = *listing, .width = width });
    if (listing->fold) {
        self->outline = td_outline_new(listing->timeline, listing->graph, listing->ids, listing->count, listing->fold);
        self->open = td_calloc(self->outline->groups.count, 1);
    }
    return finish(self);
}

RichTextLines *td_listing_resize(const RichTextLines *text, size_t width)
{
    struct listing_text *self = copy_of((const struct listing_text *)text);
    self->width = width;
    return finish(self);
}

const struct td_listing *td_listing_of(const RichTextLines *text)
{
    return &((const struct listing_text *)text)->listing;
}

td_id td_listing_id(const RichTextLines *text, uint64_t row)
{
    uint32_t member = row && row < text->rows ? entry_at((const struct listing_text *)text, row).member : TD_NO_ID;
    return member & TD_GROUP_BIT ? TD_NO_ID : member;
}

RichTextLines *td_listing_reveal(const RichTextLines *text, td_id id, uint64_t *row)
{
    const struct listing_text *self = (const struct listing_text *)text;
    uint64_t found = id == TD_NO_ID ? 0 : row_of(self, id);
    if (found || !self->outline) {
        *row = found ? found : *row;
        return found ? rich_text_ref(text) : NULL;
    }
    const struct td_outline *outline = self->outline;
    uint32_t at = 0;
    while (at < self->listing.count && outline->ids[at] != id)
        at++;
    if (at == self->listing.count)
        return NULL;
    struct listing_text *changed = copy_of(self);
    for (size_t i = 0; i < outline->groups.count; i++)
        changed->open[i] |= at >= outline->groups.items[i].first && at < outline->groups.items[i].end;
    finish(changed);
    *row = row_of(changed, id);
    return &changed->base;
}
