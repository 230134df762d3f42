/* The result of the diff command, which diff.c makes and the other files here present. */
#pragma once

#include "core/analysis/diff/layers.h"
#include "format/short_names.h"
#include "ui/engine/execute.h"

enum td_diff_param {
    TD_DIFF_OTHER,
    TD_DIFF_RUN,
    TD_DIFF_RANK,
    TD_DIFF_ALLOW_ROUNDING,
    TD_DIFF_COMPLETE,
    TD_DIFF_ALIGN,
    TD_DIFF_SAVE_PAIRING,
    TD_DIFF_PAIRING,
    TD_DIFF_RENAME,
    TD_DIFF_INCLUDE,
    TD_DIFF_EXCLUDE,
    TD_DIFF_SORT,
    TD_DIFF_TOP,
    TD_DIFF_RTOL,
    TD_DIFF_ATOL,
    TD_DIFF_PAIR,
    TD_DIFF_NUMBER,
    TD_DIFF_FROM,
    TD_DIFF_FROM_RANK,
};

struct td_diff_result {
    struct td_dump *dumps[2]; /* the second is owned */
    char *labels[2];
    bool run_by_run, rank_by_rank; /* every one was compared with its like */
    struct td_diff diff;
    td_ids rows;               /* the differences to list, in their order */
    struct td_name_set names;  /* of some of those */
    td_layer_changes layers;   /* of files of tensors, if any changed */
    td_strings doubts;         /* whole sentences */
    struct td_tensor *pair[2]; /* with --pair, if both have values */
};

static inline const struct td_pair *td_diff_pair(const struct td_diff_result *result, size_t pair)
{
    return &result->diff.pairs.items[pair];
}

static inline const struct td_difference *td_diff_row(const struct td_diff_result *result, size_t row)
{
    return &result->diff.differences.items[result->rows.items[row]];
}

/* Whether the user asked for a pairing by more than names, and so is shown it. */
static inline bool td_diff_shows_pairing(const struct td_answer *answer)
{
    return answer->args[TD_DIFF_ALIGN].text || answer->args[TD_DIFF_PAIRING].text;
}

/* doubts.c */
void td_diff_list_doubts(const struct td_answer *answer, struct td_diff_result *result);

/* json.c */
bool td_diff_json(const struct td_answer *answer, struct td_json *out, struct td_error *err);

/* text.c */
RichTextLines *td_diff_text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err);

/* pair_text.c */
enum td_diff_figure {
    TD_FIGURE_L2,
    TD_FIGURE_COUNT,
    TD_FIGURE_ABSOLUTE,
    TD_FIGURE_ABSOLUTE_AT,
    TD_FIGURE_RELATIVE,
    TD_FIGURE_RELATIVE_AT,
    TD_FIGURE_COSINE,
    TD_FIGURE_PASSING,
    TD_FIGURES
};
void td_diff_add_figure(struct td_line *line, const struct td_diff_result *result,
                        const struct td_difference *difference, enum td_diff_figure figure);
void td_diff_add_figures(RichTextLines *text, const struct td_diff_result *result,
                         const struct td_difference *difference);
/* The command that shows the pair of a datum of this side. The caller frees it. */
char *td_diff_pair_command(const struct td_answer *answer, td_id id);
/* "NAME (op), run 2", where the name links to its pair if `paired`. */
void td_diff_add_datum(struct td_line *line, const struct td_answer *answer, td_id id, bool paired);
struct td_line *td_diff_add_pairing(RichTextLines *text, const char *label, const struct td_diff_result *result,
                                    const struct td_pair *pair);
bool td_diff_add_pair_page(RichTextLines *text, const struct td_answer *answer, bool screen, struct td_error *err);

/* conclusion_text.c */
void td_diff_add_conclusion(RichTextLines *text, const struct td_answer *answer, const struct td_layout *layout);
void td_diff_add_oddities(RichTextLines *text, const struct td_answer *answer);
void td_diff_add_forks(RichTextLines *text, const struct td_answer *answer);
/* Adds the line of source that made a datum, if the dump knows it. */
void td_diff_add_source(RichTextLines *text, struct td_dump *dump, td_id id, const char *label);
