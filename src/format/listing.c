/* The rows of a listing: their groups, folding them, and finding one. */
#include "core/analysis/dataflow.h"
#include "core/base/job.h"
#include "core/dump/datum_stats.h"
#include "core/dump/dump.h"
#include "format/listing_private.h"

#include <inttypes.h>

static RichTextLines *finish(struct listing_text *self)
{
    td_listing_choose_columns(self);
    self->base.rows = 1 + (self->fold ? self->folds.rows.count : self->listing.count);
    return &self->base;
}

/* An unfinished copy, whose width and folds may be changed. */
static struct listing_text *copy_of(const RichTextLines *text)
{
    const struct listing_text *old = (const struct listing_text *)text;
    struct listing_text *self = TD_NEW(struct listing_text, .listing = old->listing, .width = old->width,
                                       .height = old->height, .needs = old->needs, .fold = old->fold);
    self->base = (RichTextLines){ .type = text->type, .view = TD_VIEW_LIST, .pinned_rows = 1 };
    td_refs_add(&self->needs->refs);
    if (self->fold)
        self->folds = td_folds_copy(&old->folds);
    return self;
}

static RichTextLines *fold(const RichTextLines *text, enum td_gesture gesture, struct td_cursor *cursor)
{
    if (gesture == TD_GO_TO_CURSOR)
        return td_listing_reveal(text, (td_id)cursor->flat, false, &cursor->row);
    if (!td_listing_fold(text) || !cursor->row)
        return NULL;
    struct listing_text *changed = copy_of(text);
    uint64_t row = cursor->row - 1;
    if (!td_folds_gesture(&changed->folds, gesture, &row)) {
        rich_text_unref(&changed->base);
        return NULL;
    }
    cursor->row = row + 1;
    return finish(changed);
}

/* The cursor stays on a group that is still there, and else goes to row 0. */
static RichTextLines *inherit(const RichTextLines *text, const RichTextLines *from, struct td_cursor *cursor)
{
    const struct listing_text *old = (const struct listing_text *)from;
    if (!old->fold || old->fold != td_listing_fold(text))
        return NULL;
    struct listing_text *changed = copy_of(text);
    const struct td_group *group = cursor->row && cursor->row < from->rows
                                       ? td_outline_group(old->folds.outline, entry_at(old, cursor->row).member)
                                       : NULL;
    td_folds_inherit(&changed->folds, &old->folds);
    uint64_t row = group ? td_folds_row_of_path(&changed->folds, group->path) : TD_NO_ROW;
    cursor->row = row == TD_NO_ROW ? 0 : row + 1;
    return finish(changed);
}

static void destroy(RichTextLines *text)
{
    struct listing_text *self = (struct listing_text *)text;
    td_folds_free(&self->folds);
    if (!td_refs_drop(&self->needs->refs))
        return;
    td_name_set_free(&self->needs->names);
    free(self->needs);
}

/* Constants and variables are ready before anything runs, so they say nothing of when their scope does. */
static bool is_given(const struct td_timeline *timeline, const struct td_series *series)
{
    struct td_op op = td_dataflow_op(timeline, series);
    return series->phase == TD_PHASE_SETUP || op.flags & TD_OP_FORWARDS || op.kind == TD_OP_CONSTANT ||
           op.kind == TD_OP_VARIABLE || op.kind == TD_OP_VARIABLE_READ;
}

static struct td_outline *outline_by_scope(const struct td_listing *listing)
{
    struct td_dump *dump = listing->timeline->dump;
    struct td_outline *outline = td_outline_new();
    uint32_t *known = td_calloc(td_dump_series_count(dump), sizeof *known); /* each series' group, plus 1 */
    for (size_t i = 0; i < listing->count; i++) {
        td_id id = listing->ids[i];
        const struct td_series *series = listing->graph ? NULL : td_datum(dump, id)->series;
        if (!series) {
            td_outline_add(outline, td_outline_scope(outline, listing->graph->nodes.items[id]->name, 0), id);
            continue;
        }
        uint32_t *group = &known[series->id];
        if (!*group) {
            *group = 1 + td_outline_scope(outline, series->name, td_dotted_length(dump, series->name, series->module));
            if (listing->sort == TD_BY_TIME && !is_given(listing->timeline, series))
                td_outline_settle(outline, *group - 1);
        }
        td_outline_add(outline, *group - 1, id);
    }
    free(known);
    td_outline_finish(outline);
    return outline;
}

bool td_listing_has_turns(const struct td_listing *listing)
{
    for (size_t i = 0; !listing->graph && i < listing->count; i++) {
        const struct td_datum *datum = td_datum(listing->timeline->dump, listing->ids[i]);
        if (datum->number && td_timeline_dumps_in_run(listing->timeline, datum->series, datum->run).count > 1)
            return true;
    }
    return false;
}

static uint32_t turn_group(struct td_outline *outline, const struct td_timeline *timeline, td_id id)
{
    const struct td_datum *datum = td_datum(timeline->dump, id);
    struct td_span_ids turns = td_timeline_dumps_in_run(timeline, datum->series, datum->run);
    if (turns.count < 2)
        return 0;
    char *label = td_sprintf("turn %" PRIu32, datum->number - td_datum(timeline->dump, *turns.ids)->number);
    uint32_t group = td_outline_labelled(outline, label);
    free(label);
    return group;
}

static struct td_outline *outline_by_turn(const struct td_listing *listing)
{
    struct td_outline *outline = td_outline_new();
    for (size_t i = 0; i < listing->count; i++)
        td_outline_add(outline, listing->graph ? 0 : turn_group(outline, listing->timeline, listing->ids[i]),
                       listing->ids[i]);
    td_outline_finish(outline);
    return outline;
}

/* By scope unless asked otherwise, if the order is one that a tree can keep and the names nest. */
static void group_rows(struct listing_text *self)
{
    const struct td_listing *listing = &self->listing;
    bool automatic = listing->fold == TD_FOLD_AUTO;
    if (!listing->fold || (automatic && listing->sort != TD_BY_TIME && listing->sort != TD_BY_TENSOR_NAME))
        return;
    struct td_outline *outline = listing->fold == TD_FOLD_TURN ? outline_by_turn(listing) : outline_by_scope(listing);
    if (automatic && outline->groups.items[0].members.count == listing->count) {
        td_outline_unref(outline);
        return;
    }
    self->fold = automatic ? TD_FOLD_SCOPE : listing->fold;
    self->folds = td_folds_new(outline, self->fold == TD_FOLD_SCOPE ? self->height : 0);
}

RichTextLines *td_listing_new(const struct td_listing *listing, const struct td_layout *layout)
{
    static const struct td_text_type type = { td_listing_render, destroy, .gesture = fold, .inherit = inherit };
    struct listing_text *self =
        TD_NEW(struct listing_text, .listing = *listing, .width = layout->width,
               .height = TD_MAX(layout->height, 1) - 1, .needs = td_calloc(1, sizeof(struct needs)));
    self->base = (RichTextLines){ .type = &type, .view = TD_VIEW_LIST, .pinned_rows = 1 };
    group_rows(self);
    td_listing_measure(self);
    return finish(self);
}

RichTextLines *td_listing_resize(const RichTextLines *text, size_t width)
{
    struct listing_text *self = copy_of(text);
    self->width = width;
    return finish(self);
}

const struct td_listing *td_listing_of(const RichTextLines *text)
{
    return &((const struct listing_text *)text)->listing;
}

enum td_fold td_listing_fold(const RichTextLines *text)
{
    return ((const struct listing_text *)text)->fold;
}

td_id td_listing_id(const RichTextLines *text, uint64_t row)
{
    uint32_t member = row && row < text->rows ? entry_at((const struct listing_text *)text, row).member : TD_NO_ID;
    return member & TD_GROUP_BIT ? TD_NO_ID : member;
}

td_id td_listing_sample(const RichTextLines *text, uint64_t row)
{
    const struct listing_text *self = (const struct listing_text *)text;
    td_id id = td_listing_id(text, row);
    if (id != TD_NO_ID || !row || row >= text->rows)
        return id;
    struct td_dump *dump = self->listing.timeline->dump;
    struct td_group *group = td_outline_group(self->folds.outline, entry_at(self, row).member);
    id = self->listing.graph ? TD_NO_ID : td_group_worst(dump, self->folds.outline, group);
    return id != TD_NO_ID && td_datum_severity(dump, id) ? id : self->folds.outline->ids.items[group->first];
}

RichTextLines *td_listing_reveal(const RichTextLines *text, td_id id, bool is_fault, uint64_t *row)
{
    const struct listing_text *self = (const struct listing_text *)text;
    size_t at = 0;
    while (at < self->listing.count && self->listing.ids[at] != id)
        at++;
    if (at == self->listing.count)
        return NULL;
    bool refolds = self->fold && is_fault && !self->folds.chosen;
    uint64_t found = self->fold ? td_folds_row_of(&self->folds, id) : at;
    if (found != TD_NO_ROW && !refolds) {
        *row = found + 1;
        return rich_text_ref(text);
    }
    struct listing_text *changed = copy_of(text);
    *row = 1 + (refolds ? td_folds_focus(&changed->folds, id, self->height) : td_folds_reveal(&changed->folds, id));
    return finish(changed);
}

bool td_listing_search(const RichTextLines *text, const struct td_pattern *pattern, td_id from, bool backward,
                       td_id *found, struct td_error *err)
{
    const struct listing_text *self = (const struct listing_text *)text;
    const td_id *ids = self->fold ? self->folds.outline->ids.items : self->listing.ids;
    size_t count = self->listing.count;
    struct td_buffer name = { 0 };
    bool passed = from == TD_NO_ID;
    *found = TD_NO_ID;
    for (size_t i = 0; i < count && *found == TD_NO_ID && !td_job_cancelled(); i++) {
        td_id id = ids[backward ? count - 1 - i : i];
        if (!passed) {
            passed = id == from;
            continue;
        }
        td_buffer_truncate(&name, 0);
        td_listing_name(&self->listing, id, &name);
        if (td_pattern_matches(pattern, name.data) || td_pattern_matches(pattern, td_listing_op(&self->listing, id)))
            *found = id;
    }
    td_buffer_free(&name);
    return td_job_poll(err);
}
