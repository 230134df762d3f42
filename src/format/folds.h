/* Which groups of an outline are open, and the rows that this shows. The list and the map share it. */
#pragma once

#include "format/outline.h"
#include "format/rich_text.h"
#include "format/short_names.h"

struct td_fold_row {
    uint32_t member; /* an id, or TD_GROUP_BIT | index */
    uint32_t group;  /* that it is in */
};

/* Rows count from 0, without any heading. */
struct td_folds {
    struct td_outline *outline;
    uint8_t *open; /* by group */
    bool chosen;   /* someone has folded or unfolded, so a new outline should follow these folds */
    TD_LIST(struct td_fold_row) rows;
};

#define TD_NO_ROW UINT64_MAX

/* Takes over the outline, and opens it as deep as fits in `height` rows. */
struct td_folds td_folds_new(struct td_outline *outline, size_t height);
struct td_folds td_folds_copy(const struct td_folds *folds);
void td_folds_free(struct td_folds *folds);

/* Opens exactly the groups that lie in fewer than `depth` others. */
void td_folds_open_levels(struct td_folds *folds, uint32_t depth);
/* Opens the groups around an id, and returns its row or TD_NO_ROW. */
uint64_t td_folds_reveal(struct td_folds *folds, td_id id);
/* The same, but of the other groups only whole levels stay open, as many as fit. */
uint64_t td_folds_focus(struct td_folds *folds, td_id id, size_t height);
/* Left, Right or a toggle at a row, which then moves to the group that changed. False if it does not apply. */
bool td_folds_gesture(struct td_folds *folds, enum td_gesture gesture, uint64_t *row);
/* Takes on the chosen folds of another outline, by the groups' paths. */
void td_folds_inherit(struct td_folds *folds, const struct td_folds *old);

uint64_t td_folds_row_of(const struct td_folds *folds, uint32_t member);
/* The row of the group with this path, or TD_NO_ROW. */
uint64_t td_folds_row_of_path(const struct td_folds *folds, const char *path);
/* The columns before a row's name. */
size_t td_folds_indent(const struct td_folds *folds, struct td_fold_row row);
/* What is left of a row's full `name` after the scope that it is in. A number keeps the word before it: layers.0. */
const char *td_folds_label(const struct td_folds *folds, struct td_fold_row row, const char *name);
/* Appends the indentation, a group's sign, and the label. */
void td_line_fold_name(struct td_line *line, const struct td_folds *folds, struct td_fold_row row, const char *name,
                       const struct td_name_set *names, size_t width);
