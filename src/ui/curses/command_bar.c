#include "ui/curses/command_bar.h"

#include "core/base/text.h"

static size_t neighbour(const struct td_command_bar *bar, size_t at, bool forward)
{
    if (at == (forward ? bar->text.length : 0))
        return at;
    do
        at += forward ? 1 : -1;
    while (at && (bar->text.data[at] & 0xc0) == 0x80);
    return at;
}

static size_t word_edge(const struct td_command_bar *bar, bool forward)
{
    size_t at = bar->cursor, limit = forward ? bar->text.length : 0;
    for (int blank = 1; blank >= 0; blank--)
        while (at != limit && (bar->text.data[at - !forward] == ' ') == blank)
            at += forward ? 1 : -1;
    return at;
}

void td_command_bar_replace(struct td_command_bar *bar, size_t from, const char *text)
{
    struct td_buffer clean = { 0 };
    for (size_t length = strlen(text), size; length; text += size, length -= size) {
        uint32_t code;
        size = td_utf8_decode(text, length, &code);
        if (size && td_is_printable(code) && bar->text.length + clean.length < TD_MAX_COMMAND)
            td_buffer_add(&clean, text, size);
        size = TD_MAX(size, 1);
    }
    td_buffer_splice(&bar->text, from, bar->cursor - from, td_buffer_text(&clean), clean.length);
    bar->cursor = from + clean.length;
    bar->browsing = 0;
    td_buffer_free(&clean);
}

void td_command_bar_insert(struct td_command_bar *bar, const char *text)
{
    td_command_bar_replace(bar, bar->cursor, text);
}

static void remove_to(struct td_command_bar *bar, size_t other, bool keep)
{
    size_t from = TD_MIN(bar->cursor, other);
    bar->cursor = TD_MAX(bar->cursor, other);
    if (keep && from < bar->cursor) {
        free(bar->cut);
        bar->cut = td_strndup(bar->text.data + from, bar->cursor - from);
    }
    td_command_bar_replace(bar, from, "");
}

static void browse(struct td_command_bar *bar, bool older)
{
    if (!bar->browsing) {
        free(bar->typed);
        bar->typed = td_strdup(td_buffer_text(&bar->text));
    }
    size_t back = bar->browsing;
    const char *entry = NULL;
    while (!entry && (older ? back < bar->history.count : back > 0)) {
        back += older ? 1 : -1;
        entry = back ? bar->history.items[bar->history.count - back] : bar->typed;
        if (back && (!td_starts(entry, bar->typed) || td_equal(entry, bar->text.data)))
            entry = NULL;
    }
    if (!entry)
        return;
    bar->cursor = bar->text.length;
    td_command_bar_replace(bar, 0, entry);
    bar->browsing = back;
}

void td_command_bar_edit(struct td_command_bar *bar, enum td_action action)
{
    switch (action) {
    case TD_BAR_CLEAR:
        free(td_command_bar_take(bar));
        break;
    case TD_BAR_OLDER:
    case TD_BAR_NEWER:
        browse(bar, action == TD_BAR_OLDER);
        break;
    case TD_BAR_LEFT:
    case TD_BAR_RIGHT:
        bar->cursor = neighbour(bar, bar->cursor, action == TD_BAR_RIGHT);
        break;
    case TD_BAR_WORD_LEFT:
    case TD_BAR_WORD_RIGHT:
        bar->cursor = word_edge(bar, action == TD_BAR_WORD_RIGHT);
        break;
    case TD_BAR_START:
    case TD_BAR_END:
        bar->cursor = action == TD_BAR_END ? bar->text.length : 0;
        break;
    case TD_BAR_BACKSPACE:
    case TD_BAR_DELETE:
        remove_to(bar, neighbour(bar, bar->cursor, action == TD_BAR_DELETE), false);
        break;
    case TD_BAR_CUT_WORD:
    case TD_BAR_CUT_NEXT_WORD:
        remove_to(bar, word_edge(bar, action == TD_BAR_CUT_NEXT_WORD), true);
        break;
    case TD_BAR_CUT_START:
    case TD_BAR_CUT_END:
        remove_to(bar, action == TD_BAR_CUT_END ? bar->text.length : 0, true);
        break;
    case TD_BAR_PASTE:
        td_command_bar_insert(bar, td_or(bar->cut, ""));
        break;
    default:
        break;
    }
}

char *td_command_bar_take(struct td_command_bar *bar)
{
    bar->cursor = bar->browsing = 0;
    return td_buffer_take(&bar->text);
}

void td_command_bar_remember(struct td_command_bar *bar, const char *command)
{
    if (!bar->history.count || !td_equal(TD_LAST(bar->history), command))
        TD_PUSH(bar->history, td_strdup(command));
}

int td_command_bar_draw(const struct td_command_bar *bar, const char *prompt, struct td_box box)
{
    struct td_line line = { 0 };
    td_line_put(&line, TD_BOLD, box.width > 2 * (int)strlen(prompt) ? prompt : ">");
    size_t cursor = td_line_width(&line) + td_text_width(bar->text.data, bar->cursor), room = TD_MAX(box.width, 2) - 1;
    size_t left = cursor - TD_MIN(cursor, room);
    td_line_put(&line, TD_PLAIN, td_buffer_text(&bar->text));
    td_draw_line(box, &line, left, NULL, 0);
    td_line_free(&line);
    return box.x + (int)(cursor - left);
}

void td_command_bar_free(struct td_command_bar *bar)
{
    td_buffer_free(&bar->text);
    td_strings_free(&bar->history);
    free(bar->cut);
    free(bar->typed);
}
