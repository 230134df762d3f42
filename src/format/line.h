/* One line of rich text: its characters, and half-open segments that give them font attributes and links.
 * Everything that is added is escaped, so text from a dump stays text. */
#pragma once

#include "core/base/buffer.h"
#include "core/dump/dump.h"

/* A role, which the front end turns into a colour, plus flags. */
enum td_style {
    TD_PLAIN,
    TD_DIM,
    TD_HEADING,
    TD_ACCENT,
    TD_GOOD,
    TD_NAN,
    TD_INF,
    TD_WARNING,
    TD_HEAT, /* the first of TD_HEAT_LEVELS, from low to high */
    TD_HEAT_LEVELS = 8,
    TD_ROLES = TD_HEAT + TD_HEAT_LEVELS,
    TD_ROLE_MASK = 0xff,
    TD_BOLD = 0x100,
    TD_MARKED = 0x200,      /* in a highlighted range */
    TD_UNDECORATED = 0x400, /* a link that is not underlined, such as a cell of a plot */
    TD_BUTTON = 0x800,      /* a link for the mouse, which the cursor passes over */
    TD_CHOSEN = 0x1000,     /* where the reader is, on a page that has no cursor */
};

struct td_segment {
    uint32_t begin, end; /* bytes of the text */
    unsigned style;
    int32_t link; /* see td_segment_link() */
};

/* Where one element of a tensor stands in the line, without its padding. */
struct td_cell {
    uint32_t begin, end;
    uint64_t flat;
};

/* A zeroed line is ready for td_line_clear(). */
struct td_line {
    struct td_buffer text, links;
    TD_LIST(struct td_segment) segments; /* ascending; the text between them is plain */
    TD_LIST(struct td_cell) cells;
    size_t extras_from; /* the text from here on is only on the screen, and a search skips it */
    bool past_end;      /* see TD_ROWS_UNKNOWN */
    /* What a text noted when it last rendered into this line, to make the row after that one cheap. */
    struct td_memo {
        uint64_t text_serial, row, state[3], first_value;
        struct td_buffer values;
    } memo;
};

void td_line_clear(struct td_line *line);
void td_line_free(struct td_line *line);

void td_line_add(struct td_line *line, unsigned style, const char *text, size_t length);
void td_line_put(struct td_line *line, unsigned style, const char *text);
TD_PRINTF(3) void td_line_printf(struct td_line *line, unsigned style, const char *format, ...);
/* A link is a command. */
void td_line_link(struct td_line *line, unsigned style, const char *text, const char *command);
/* Shortens `text` in the middle if it is wider than `width`. `command` may be NULL. */
void td_line_fit(struct td_line *line, unsigned style, const char *text, size_t width, const char *command);
void td_line_append(struct td_line *line, const struct td_line *other);
/* Moves the text from byte `at` on to the end of `rest`. The line must have no cells. */
void td_line_split(struct td_line *line, size_t at, struct td_line *rest);
/* Adds spaces up to `column`. */
void td_line_pad(struct td_line *line, size_t column);
/* Inserts spaces at byte `from`, so that the text after it ends at `column`. */
void td_line_align_right(struct td_line *line, size_t from, size_t column);
void td_line_begin_extras(struct td_line *line);
/* Notes that the bytes from `begin` to the end show one element. */
void td_line_mark_cell(struct td_line *line, size_t begin, uint64_t flat);

/* The segment's command, or NULL. */
const char *td_segment_link(const struct td_line *line, const struct td_segment *segment);
/* The columns that valid UTF-8 takes on a terminal. */
size_t td_text_width(const char *text, size_t length);
/* The bytes of the longest start of it that takes at most `columns`. */
size_t td_text_fitting(const char *text, size_t length, size_t columns);
size_t td_line_width(const struct td_line *line);
int td_character_width(uint32_t code);
/* The characters in it, which is how positions in JSON count. */
size_t td_text_characters(const char *text, size_t length);
