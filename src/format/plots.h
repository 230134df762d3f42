/* Plots made of characters. Each reads without colour, and without Unicode if the layout says so. */
#pragma once

#include "core/analysis/binning.h"
#include "format/rich_text.h"

/* The whole tensor as rows and columns. Leading axes are joined into the rows, and a vector is wrapped. */
struct td_region td_heatmap_region(const struct td_tensor *tensor);
/* The elements in one cell, so that the region fits the layout. */
void td_heatmap_steps(const struct td_region *region, const struct td_layout *layout, uint64_t step[2]);
/* Each cell is a link that zooms in, and at last to the values. */
RichTextLines *td_heatmap(const struct td_tensor *tensor, const char *label, const struct td_region *region,
                          const struct td_layout *layout, struct td_error *err);

RichTextLines *td_histogram_text(const char *label, const struct td_stats *stats, const struct td_histogram *histogram,
                                 const struct td_layout *layout);

/* A bar of `share` of `width` columns. Any share above zero shows. */
void td_line_bar(struct td_line *line, double share, size_t width, unsigned style, bool unicode);

/* A plane of a tensor as aligned columns, with the indices fixed along the top and the left. */
struct td_grid {
    size_t axes[2]; /* of the rows and the columns */
    uint64_t at;    /* an element of the plane, which is brought into view */
};
RichTextLines *td_grid_new(const struct td_tensor *tensor, const char *label, struct td_grid grid,
                           const struct td_layout *layout);
/* The same plane for another layout, with element `at`, unless that is TD_NOWHERE, in view. */
RichTextLines *td_grid_resize(const RichTextLines *text, const struct td_layout *layout, uint64_t at);
