/* The short forms in which datums, nodes and statistics appear in every listing, and the links behind them. */
#pragma once

#include "core/dump/timeline.h"
#include "format/rich_text.h"

/* Appends `word` so that the command parser reads it back as one word that is no option. */
void td_quote(struct td_buffer *out, const char *word);
/* "VERB NAME -n NUMBER --run RUN --rank RANK", naming exactly this datum. The caller frees it, as the next two. */
char *td_datum_command(struct td_dump *dump, const char *verb, td_id id);
char *td_series_command(struct td_dump *dump, const char *verb, const struct td_series *series);
char *td_node_command(const struct td_timeline *timeline, const char *verb, const struct td_node *node);

/* The datum's name, as a link to its values. */
void td_line_datum(struct td_line *line, struct td_dump *dump, td_id id, unsigned style);
/* "dump 3" and "run 2" where those tell datums apart, after `before`. */
void td_line_when(struct td_line *line, struct td_dump *dump, td_id id, const char *before);
/* The "dump 3" of that alone. */
void td_line_dump_number(struct td_line *line, struct td_dump *dump, td_id id, const char *before);
/* "ok", "4 nan", "10 -inf" and so on, from what has been measured so far. */
void td_line_health(struct td_line *line, struct td_dump *dump, td_id id);
/* "5x4", or "scalar". */
void td_line_shape(struct td_line *line, const struct td_stats *stats, size_t most_columns);
/* "[-0.5, 3]" */
void td_line_range(struct td_line *line, const struct td_stats *stats);
/* Dtype, shape, health and range in one phrase. */
void td_line_figures(struct td_line *line, struct td_dump *dump, td_id id);
/* "train.py:20" as a link to that line. */
void td_line_frame(struct td_line *line, const struct td_frame *frame, unsigned style);
void td_line_frame_as(struct td_line *line, const struct td_frame *frame, const char *shown_file, unsigned style);
/* Adds the recorded text of the frame's line, if there is one. */
void td_text_source_line(RichTextLines *text, struct td_dump *dump, const struct td_frame *frame, int indent);
/* tfdbg's table of counts and moments. */
void td_text_summary(RichTextLines *text, const struct td_stats *stats);
