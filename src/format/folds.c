#include "format/folds.h"

#include "core/base/text.h"

enum { INDENT = 2 };

static void add_rows(struct td_folds *folds, uint32_t group)
{
    const td_ids *members = &folds->outline->groups.items[group].members;
    for (size_t i = 0; i < members->count; i++) {
        uint32_t member = members->items[i];
        TD_PUSH(folds->rows, (struct td_fold_row){ member, group });
        if (member & TD_GROUP_BIT && folds->open[member & ~TD_GROUP_BIT])
            add_rows(folds, member & ~TD_GROUP_BIT);
    }
}

static void list_rows(struct td_folds *folds)
{
    folds->rows.count = 0;
    add_rows(folds, 0);
}

/* Opens level after level within `spare` more rows. Of the first that does not fit, the groups that do if `in_part`. */
static void open_what_fits(struct td_folds *folds, size_t spare, bool in_part)
{
    const struct td_group *groups = folds->outline->groups.items;
    size_t count = folds->outline->groups.count;
    for (uint32_t depth = 1; depth <= TD_MAX_NESTING; depth++) {
        size_t needed = 0;
        bool any = false;
        for (size_t i = 1; i < count; i++) {
            any |= groups[i].depth == depth;
            needed += groups[i].depth == depth && !folds->open[i] ? groups[i].members.count : 0;
        }
        bool whole = needed <= spare;
        for (size_t i = 1; (whole || in_part) && i < count; i++)
            if (groups[i].depth == depth && !folds->open[i] && groups[i].members.count <= spare) {
                folds->open[i] = true;
                spare -= groups[i].members.count;
            }
        if (!any || !whole)
            break;
    }
    list_rows(folds);
}

/* A pane that is nearly empty is worse than one that scrolls. */
static void open_largest(struct td_folds *folds)
{
    const struct td_group *largest = NULL;
    for (size_t i = 0; i < folds->rows.count; i++) {
        const struct td_group *group = td_outline_group(folds->outline, folds->rows.items[i].member);
        if (group && !folds->open[group - folds->outline->groups.items] &&
            (!largest || group->end - group->first > largest->end - largest->first))
            largest = group;
    }
    if (largest)
        folds->open[largest - folds->outline->groups.items] = true;
    list_rows(folds);
}

struct td_folds td_folds_new(struct td_outline *outline, size_t height)
{
    struct td_folds folds = { outline, td_calloc(outline->groups.count, 1) };
    open_what_fits(&folds, height - TD_MIN(height, outline->groups.items[0].members.count), true);
    if (folds.rows.count <= height / 4)
        open_largest(&folds);
    return folds;
}

struct td_folds td_folds_copy(const struct td_folds *folds)
{
    struct td_folds copy = *folds;
    td_refs_add(&copy.outline->refs);
    copy.open = td_memdup(folds->open, folds->outline->groups.count);
    copy.rows.items = td_memdup(folds->rows.items, folds->rows.count * sizeof *folds->rows.items);
    copy.rows.capacity = copy.rows.count;
    return copy;
}

void td_folds_free(struct td_folds *folds)
{
    td_outline_unref(folds->outline);
    free(folds->open);
    free(folds->rows.items);
}

void td_folds_open_levels(struct td_folds *folds, uint32_t depth)
{
    for (size_t i = 0; i < folds->outline->groups.count; i++)
        folds->open[i] = folds->outline->groups.items[i].depth < depth;
    list_rows(folds);
}

uint64_t td_folds_row_of(const struct td_folds *folds, uint32_t member)
{
    for (uint64_t row = 0; row < folds->rows.count; row++)
        if (folds->rows.items[row].member == member)
            return row;
    return TD_NO_ROW;
}

uint64_t td_folds_row_of_path(const struct td_folds *folds, const char *path)
{
    const struct td_entry *entry = td_map_find(&folds->outline->by_path, path, strlen(path));
    return entry ? td_folds_row_of(folds, TD_GROUP_BIT | (uint32_t)entry->number) : TD_NO_ROW;
}

uint64_t td_folds_reveal(struct td_folds *folds, td_id id)
{
    const struct td_outline *outline = folds->outline;
    uint32_t at = 0;
    while (at < outline->ids.count && outline->ids.items[at] != id)
        at++;
    if (at == outline->ids.count)
        return TD_NO_ROW;
    for (size_t i = 0; i < outline->groups.count; i++)
        folds->open[i] |= at >= outline->groups.items[i].first && at < outline->groups.items[i].end;
    list_rows(folds);
    return td_folds_row_of(folds, id);
}

uint64_t td_folds_focus(struct td_folds *folds, td_id id, size_t height)
{
    td_folds_open_levels(folds, 0);
    td_folds_reveal(folds, id);
    open_what_fits(folds, height - TD_MIN(height, folds->rows.count), false);
    return td_folds_row_of(folds, id);
}

bool td_folds_gesture(struct td_folds *folds, enum td_gesture gesture, uint64_t *row)
{
    if (*row >= folds->rows.count || (gesture != TD_GO_LEFT && gesture != TD_GO_RIGHT && gesture != TD_TOGGLE_FOLD))
        return false;
    struct td_fold_row at = folds->rows.items[*row];
    uint32_t group = at.member & TD_GROUP_BIT ? at.member & ~TD_GROUP_BIT : 0;
    if (gesture != TD_GO_RIGHT && (!group || (gesture == TD_GO_LEFT && !folds->open[group])))
        group = at.group;
    if (!group)
        return false;
    bool enters = gesture == TD_GO_RIGHT && folds->open[group];
    folds->open[group] = gesture == TD_GO_RIGHT || !folds->open[group];
    folds->chosen = true;
    list_rows(folds);
    *row = td_folds_row_of(folds, TD_GROUP_BIT | group) + enters;
    return true;
}

void td_folds_inherit(struct td_folds *folds, const struct td_folds *old)
{
    if (!old->chosen)
        return;
    for (size_t i = 1; i < folds->outline->groups.count; i++) {
        const char *path = folds->outline->groups.items[i].path;
        const struct td_entry *before = td_map_find(&old->outline->by_path, path, strlen(path));
        if (before && old->outline->groups.items[before->number].depth)
            folds->open[i] = old->open[before->number];
    }
    folds->chosen = true;
    list_rows(folds);
}

size_t td_folds_indent(const struct td_folds *folds, struct td_fold_row row)
{
    const struct td_outline *outline = folds->outline;
    bool flat = outline->groups.items[0].members.count == outline->ids.count;
    return flat && !(row.member & TD_GROUP_BIT) ? 0 : INDENT * (outline->groups.items[row.group].depth + 1);
}

const char *td_folds_label(const struct td_folds *folds, struct td_fold_row row, const char *name)
{
    const char *label = name + folds->outline->groups.items[row.group].prefix;
    if (label == name || !td_is_digit(*label) || label[-1] != '.')
        return label;
    for (label--; label > name && !strchr("./", label[-1]);)
        label--;
    return label;
}

void td_line_fold_name(struct td_line *line, const struct td_folds *folds, struct td_fold_row row, const char *name,
                       const struct td_name_set *names, size_t width)
{
    bool is_group = row.member & TD_GROUP_BIT;
    const char *toggle = is_group ? "press fold" : NULL;
    size_t indent = TD_MIN(td_folds_indent(folds, row), TD_MAX(width / 2, INDENT));
    td_buffer_fill(&line->text, ' ', indent - (is_group ? INDENT : 0));
    if (is_group)
        td_line_link(line, TD_ACCENT | TD_BOLD | TD_UNDECORATED, folds->open[row.member & ~TD_GROUP_BIT] ? "- " : "+ ",
                     toggle);
    td_line_short_name(line, TD_UNDECORATED | (is_group ? TD_BOLD : TD_PLAIN), names, td_folds_label(folds, row, name),
                       width - TD_MIN(width, indent), toggle);
}
