/* RichTextLines: a text whose lines are made on demand from a row number, so a pane costs only its visible rows.
 * Once shared it is immutable, and any thread may render from it. */
#pragma once

#include "format/line.h"

typedef struct RichTextLines RichTextLines;

/* How a text is to be laid out. */
struct td_layout {
    size_t width, height;
    bool screen;  /* for the full-screen UI, which may show more than plain text does */
    bool unicode; /* plots may use block characters */
    bool whole;   /* elide no elements */
};

/* What the cursor moves over, and so which keys apply. */
enum td_view {
    TD_VIEW_TEXT,
    TD_VIEW_LIST,
    TD_VIEW_TENSOR,
    TD_VIEW_GRID,
    TD_VIEW_HEATMAP,
    TD_VIEW_TREE,
    TD_VIEW_WALK,
    TD_VIEW_MAP,
    TD_VIEWS
};

struct td_cursor {
    uint64_t row;
    uint64_t flat; /* the element, or TD_NOWHERE */
};

/* Requests to a text that has a state of its own, such as folds or a window of columns. */
enum td_gesture {
    TD_GO_LEFT,
    TD_GO_RIGHT,
    TD_GO_TO_CURSOR,
    TD_TOGGLE_FOLD,
    TD_PREVIOUS_PLANE,
    TD_NEXT_PLANE,
    TD_NEXT_STEPPED_AXIS,
    TD_NEXT_ROW_AXIS,
    TD_NEXT_COLUMN_AXIS,
};

struct td_text_type {
    bool (*render)(const RichTextLines *text, uint64_t row, struct td_line *line, struct td_error *err);
    void (*destroy)(RichTextLines *text);
    /* For a text with a tensor: the row of an element, or of the "..." that stands for it. */
    bool (*find)(const RichTextLines *text, uint64_t flat, uint64_t *row, bool *omitted, struct td_error *err);
    /* Returns the changed text and moves the cursor, or NULL if the gesture does not apply. Reads no values. */
    RichTextLines *(*gesture)(const RichTextLines *text, enum td_gesture gesture, struct td_cursor *cursor);
    /* Returns the text with the folds of an `old` one of this type, whose cursor it moves to the same place; or NULL.
     */
    RichTextLines *(*inherit)(const RichTextLines *text, const RichTextLines *old, struct td_cursor *cursor);
};

/* The count of a text that is streamed. Its rows are cheap only in order, and those after the last are `past_end`. */
#define TD_ROWS_UNKNOWN UINT64_MAX

/* Each kind of text starts with this. */
struct RichTextLines {
    td_refs refs;
    const struct td_text_type *type;
    uint64_t rows;
    uint32_t pinned_rows; /* headings that do not scroll */
    uint64_t first_row;   /* at which the screen opens it */
    uint64_t first_cell;  /* in that row, of a map */
    enum td_view view;
    const struct td_tensor *tensor; /* whose elements the cells are, or NULL */
    uint64_t first_value_row;
    bool elided; /* some of its elements are not in the text */
};

RichTextLines *rich_text_ref(const RichTextLines *text);
void rich_text_unref(RichTextLines *text);
/* Overwrites `line`, reusing its storage. Requires row < text->rows. May read the disk. */
bool rich_text_render(const RichTextLines *text, uint64_t row, struct td_line *line, struct td_error *err);
RichTextLines *rich_text_gesture(const RichTextLines *text, enum td_gesture gesture, struct td_cursor *cursor);
RichTextLines *rich_text_inherit(const RichTextLines *text, const RichTextLines *old, struct td_cursor *cursor);

/* A text that is put together from lines and other texts. These may be called until it is shared. */
RichTextLines *rich_text_new(void);
/* Adds an empty line for the caller to fill. */
struct td_line *rich_text_line(RichTextLines *text);
TD_PRINTF(3) struct td_line *rich_text_printf(RichTextLines *text, unsigned style, const char *format, ...);
/* Adds `words` as lines of at most `width` columns, each after `indent` spaces. */
void rich_text_wrap(RichTextLines *text, unsigned style, size_t indent, size_t width, const char *words);
/* Breaks those of the first `count` lines that are wider than `width`; the rest hangs under the line's label. Lines
 * that are made on demand stay whole, and so does a text of another kind. */
void rich_text_break_lines(RichTextLines *text, uint64_t count, size_t width);
/* Takes over `part`, which must have a known count. At most one part may have a tensor. */
void rich_text_embed(RichTextLines *text, RichTextLines *part);

typedef void td_row_maker(const void *context, uint64_t row, struct td_line *line);
/* Adds rows that are made on demand. `context` must outlive the text. */
void rich_text_rows(RichTextLines *text, uint64_t count, td_row_maker *make, const void *context);
/* A copy of `size` bytes that lives as long as the text, to serve as such a context. */
void *rich_text_keep(RichTextLines *text, const void *bytes, size_t size);

struct td_location {
    bool omitted;
    uint64_t row;        /* of the element, or of the "..." that stands for it */
    uint32_t start, end; /* half-open, in characters; 0 if omitted */
};

/* Where the element at `index` is. Comes from the layout, never from parsing the text. Fails for a wrong rank, an
 * index that is negative or out of range, or a text that shows no tensor. */
bool locate_tensor_element(const RichTextLines *text, const int64_t *index, size_t rank, struct td_location *out,
                           struct td_error *err);
/* The same for `count` indices that lie end to end, and must ascend. */
bool locate_tensor_elements(const RichTextLines *text, const int64_t *indices, size_t count, size_t rank,
                            struct td_location *out, struct td_error *err);
/* The same for a position in row-major order, which must be in range. */
bool locate_tensor_position(const RichTextLines *text, uint64_t flat, struct td_location *out, struct td_error *err);
/* The inverse: the row-major position of the element that covers a character, or TD_NOWHERE. */
bool tensor_element_at(const RichTextLines *text, uint64_t row, size_t column, uint64_t *flat, struct td_error *err);
