#include "ui/curses/draw_line.h"

#include "core/base/text.h"

#include <curses.h>

enum { MATCH_PAIR = TD_ROLES };

static bool coloured, draws_unicode;

/* With 256 colours these are mid-tones, which read on dark and on light. With 8, yellow and blue do not. */
static const struct {
    short of_256, of_8;
    attr_t always, monochrome;
} looks[TD_ROLES] = {
    [TD_PLAIN] = { -1, -1 },
    [TD_DIM] = { 244, -1, 0, A_DIM },
    [TD_HEADING] = { -1, -1, A_BOLD },
    [TD_ACCENT] = { 31, COLOR_CYAN },
    [TD_GOOD] = { 34, COLOR_GREEN },
    [TD_NAN] = { 196, COLOR_RED, A_BOLD, A_UNDERLINE },
    [TD_INF] = { 165, COLOR_MAGENTA, A_BOLD, A_UNDERLINE },
    [TD_WARNING] = { 166, COLOR_RED, A_BOLD },
    [TD_HEAT] = { 62, COLOR_CYAN },
    { 32, COLOR_CYAN },
    { 37, COLOR_CYAN },
    { 35, COLOR_GREEN },
    { 70, COLOR_GREEN },
    { 142, COLOR_GREEN },
    { 172, -1 },
    { 166, -1 },
};

static short colour_of(unsigned role)
{
    return !coloured ? -1 : COLORS >= 256 ? looks[role].of_256 : looks[role].of_8;
}

/* With direct colour a number is no longer a place in the palette, but red, green and blue. */
static int terminal_colour(int number)
{
    enum { CUBE = 16, GREYS = 232, DIRECT = 1 << 24 };
    static const int levels[] = { 0, 95, 135, 175, 215, 255 };
    if (COLORS < DIRECT || number < CUBE)
        return number;
    if (number >= GREYS)
        return 0x010101 * (8 + 10 * (number - GREYS));
    number -= CUBE;
    return levels[number / 36] << 16 | levels[number / 6 % 6] << 8 | levels[number % 6];
}

static void define_pair(int pair, int foreground, int background)
{
    init_extended_pair(pair, terminal_colour(foreground), terminal_colour(background));
}

void td_draw_start(bool colour, bool unicode)
{
    draws_unicode = unicode;
    coloured = colour && has_colors() && start_color() == OK && use_default_colors() == OK;
    for (int role = 1; coloured && role < TD_ROLES; role++)
        define_pair(role, colour_of(role), role >= TD_HEAT && COLORS >= 256 ? colour_of(role) : -1); /* solid cells */
    if (coloured)
        define_pair(MATCH_PAIR, COLORS >= 256 ? 16 : COLOR_BLACK, COLORS >= 256 ? 221 : COLOR_YELLOW);
}

static void set_look(unsigned style, bool link, enum td_emphasis emphasis)
{
    unsigned role = style & TD_ROLE_MASK;
    bool alarming = role == TD_NAN || role == TD_INF;
    short pair = colour_of(role) < 0 ? 0 : (short)role;
    attr_t attributes = looks[role].always | (pair ? 0 : looks[role].monochrome) | (style & TD_BOLD ? A_BOLD : 0);
    if (link && !(style & TD_UNDECORATED))
        attributes |= A_UNDERLINE;
    if (style & TD_UNDECORATED && alarming) /* a cell of a plot */
        attributes |= A_REVERSE;
    if (style & TD_MARKED) {
        attributes = (attributes & ~A_DIM) | A_BOLD | A_UNDERLINE;
        pair = alarming || !coloured ? pair : TD_ACCENT;
    }
    if (style & TD_CHOSEN)
        attributes = A_BOLD | A_REVERSE;
    if (emphasis == TD_MATCHED) {
        pair = coloured ? MATCH_PAIR : 0;
        attributes = coloured ? A_NORMAL : A_REVERSE | A_UNDERLINE;
    } else if (emphasis == TD_SELECTED) {
        pair = alarming && !(style & TD_UNDECORATED) ? pair : 0;
        attributes = (attributes & A_BOLD) | (attributes & A_REVERSE && !coloured ? A_UNDERLINE : A_REVERSE);
    } else if (emphasis == TD_SELECTED_ELSEWHERE) {
        attributes = (attributes & ~A_DIM) | A_BOLD;
    }
    attr_set(attributes, pair, NULL);
}

static enum td_emphasis emphasis_at(size_t byte, const struct td_overlay *overlays, size_t count)
{
    while (count--)
        if (byte >= overlays[count].begin && byte < overlays[count].end)
            return overlays[count].emphasis;
    return TD_AS_IS;
}

static void put_character(uint32_t code, int width, bool whole)
{
    wchar_t character = (wchar_t)code;
    if (whole && (code < 0x7f || draws_unicode)) {
        addnwstr(&character, 1);
        return;
    }
    while (width-- > 0)
        addch(whole ? '?' : ' ');
}

void td_draw_line(struct td_box box, const struct td_line *line, size_t left, const struct td_overlay *overlays,
                  size_t count)
{
    if (box.width <= 0 || box.height <= 0 || move(box.y, box.x) == ERR)
        return;
    const struct td_segment *segment = line->segments.items, *end = segment ? segment + line->segments.count : NULL;
    size_t column = 0, right = left + box.width;
    for (size_t at = 0, size; at < line->text.length && column < right; at += size) {
        uint32_t code;
        size = TD_MAX(td_utf8_decode(line->text.data + at, line->text.length - at, &code), 1);
        size_t from = column;
        column += td_character_width(code);
        if (column <= left)
            continue;
        while (segment != end && segment->end <= at)
            segment++;
        bool inside = segment != end && segment->begin <= at;
        set_look(inside ? segment->style : TD_PLAIN, inside && segment->link >= 0, emphasis_at(at, overlays, count));
        put_character(code, (int)(TD_MIN(column, right) - TD_MAX(from, left)), from >= left && column <= right);
    }
    set_look(TD_PLAIN, false, emphasis_at(SIZE_MAX - 1, overlays, count));
    for (column = TD_MAX(column, left); column < right; column++)
        addch(' ');
}

void td_draw_text(struct td_box box, unsigned style, enum td_emphasis emphasis, const char *text)
{
    struct td_line line = { 0 };
    td_line_fit(&line, style, text, TD_MAX(box.width, 0), NULL);
    td_draw_line(box, &line, 0, &(struct td_overlay){ 0, SIZE_MAX, emphasis }, 1);
    td_line_free(&line);
}

void td_draw_scroll_bar(struct td_box box, uint64_t top, uint64_t shown, uint64_t total, bool rule)
{
    bool scrolls = total > shown;
    int length = scrolls ? TD_MAX(1, (int)((double)box.height * (double)shown / (double)total)) : 0;
    int start = scrolls ? (int)((double)(box.height - length) * (double)top / (double)(total - shown) + 0.5) : 0;
    for (int i = 0; i < box.height; i++) {
        bool thumb = i >= start && i < start + length;
        const char *mark = thumb ? (draws_unicode ? "┃" : "#") : !scrolls && !rule ? " " : draws_unicode ? "│" : "|";
        td_draw_text((struct td_box){ box.x, box.y + i, 1, 1 }, thumb ? TD_ACCENT : TD_DIM, TD_AS_IS, mark);
    }
}

size_t td_byte_at_column(const struct td_line *line, size_t column)
{
    size_t at = 0;
    for (size_t passed = 0, size; at < line->text.length; at += size) {
        uint32_t code;
        size = TD_MAX(td_utf8_decode(line->text.data + at, line->text.length - at, &code), 1);
        passed += td_character_width(code);
        if (passed > column)
            break;
    }
    return at;
}

const char *td_link_at_column(const struct td_line *line, size_t column)
{
    size_t byte = td_byte_at_column(line, column);
    for (size_t i = 0; i < line->segments.count; i++)
        if (byte >= line->segments.items[i].begin && byte < line->segments.items[i].end)
            return td_segment_link(line, &line->segments.items[i]);
    return NULL;
}
