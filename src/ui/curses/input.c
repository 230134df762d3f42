#include "ui/curses/input.h"

#include "core/base/job.h"
#include "core/base/limits.h"
#include "core/base/text.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum { ESCAPE = 0x1b, ESCAPE_MS = 25, SEQUENCE_MS = 500, LONGEST_SEQUENCE = 64 };
enum outcome { UNFINISHED, SWALLOWED, DECODED };

static const char PASTE_END[] = "\x1b[201~";

bool td_input_read(struct td_input *input)
{
    char bytes[4096];
    ssize_t got = read(STDIN_FILENO, bytes, sizeof bytes);
    td_buffer_add(&input->pending, bytes, TD_MAX(got, 0));
    input->arrived = td_now();
    return got > 0 || (got < 0 && (errno == EINTR || errno == EAGAIN));
}

int td_input_patience(const struct td_input *input)
{
    if (!input->pending.length && !input->pasting)
        return -1;
    bool lone_escape = !input->pasting && strspn(input->pending.data, "\x1b") == input->pending.length;
    int limit = input->pasting ? 10 * SEQUENCE_MS : lone_escape ? ESCAPE_MS : SEQUENCE_MS;
    return TD_MAX(0, limit - (int)((td_now() - input->arrived) * 1000));
}

static enum outcome named(struct td_event *event, int modifiers, const char *name)
{
    *event = (struct td_event){ .kind = TD_KEY };
    snprintf(event->key, sizeof event->key, "%s%s%s%s", modifiers & 4 ? "Ctrl-" : "", modifiers & 10 ? "Alt-" : "",
             modifiers & 1 ? "Shift-" : "", td_or(name, ""));
    return name ? DECODED : SWALLOWED;
}

static enum outcome decode_mouse(struct td_event *event, int button, int x, int y, bool pressed)
{
    enum { SHIFT = 4, MOTION = 32, WHEEL = 64 };
    *event = (struct td_event){ .kind = button & WHEEL    ? TD_WHEEL
                                        : button & MOTION ? TD_DRAG
                                                          : TD_CLICK,
                                .x = x - 1,
                                .y = y - 1 };
    if (event->kind == TD_WHEEL)
        *(button & (2 | SHIFT) ? &event->dx : &event->dy) = button & 1 ? 1 : -1;
    return pressed && button < 2 * WHEEL && (button & WHEEL || !(button & 3)) ? DECODED : SWALLOWED;
}

static enum outcome decode_final(struct td_input *input, struct td_event *event, const int *numbers, char final)
{
    static const char *const by_letter[] = {
        ['A'] = "Up",    "Down",       "Right", "Left", ['F'] = "End", ['H'] = "Home",
        ['M'] = "Enter", ['P'] = "F1", "F2",    "F3",   "F4"
    };
    static const char *const by_number[] = { [1] = "Home",
                                             [3] = "Delete",
                                             "End",
                                             "PgUp",
                                             "PgDn",
                                             "Home",
                                             "End",
                                             [11] = "F1",
                                             "F2",
                                             "F3",
                                             "F4",
                                             "F5",
                                             [17] = "F6",
                                             "F7",
                                             "F8",
                                             "F9",
                                             "F10",
                                             [25] = "Shift-F3",
                                             [28] = "Shift-F3" };
    int modifiers = TD_MAX(numbers[1], 1) - 1;
    input->pasting = final == '~' && numbers[0] == 200;
    if (final == '~')
        return named(event, modifiers, (size_t)numbers[0] < TD_COUNT(by_number) ? by_number[numbers[0]] : NULL);
    if (final >= 'a' && final <= 'd') /* rxvt's shifted arrows */
        return named(event, 1, by_letter[final - 'a' + 'A']);
    return named(event, modifiers,
                 final == 'Z'                           ? "Tab"
                 : (size_t) final < TD_COUNT(by_letter) ? by_letter[(size_t) final]
                                                        : NULL);
}

/* `bytes` starts with ESC [ or ESC O. */
static enum outcome decode_sequence(struct td_input *input, const char *bytes, size_t length, size_t *used,
                                    struct td_event *event)
{
    int numbers[3] = { 0 };
    size_t at = 2, which = 0;
    if (td_starts(bytes, "\x1b[M")) { /* a terminal that lacks the SGR mouse mode */
        *used = 6;
        return length < *used
                   ? UNFINISHED
                   : decode_mouse(event, (uint8_t)bytes[3] - 32, (uint8_t)bytes[4] - 32, (uint8_t)bytes[5] - 32, true);
    }
    if (td_starts(bytes, "\x1b[[")) { /* the Linux console's F1 to F5 */
        *used = 4;
        return length < *used ? UNFINISHED
                              : decode_final(input, event, (int[]){ 11 + (uint8_t)bytes[3] - 'A', 0 }, '~');
    }
    for (; at < length && at < LONGEST_SEQUENCE && bytes[at] >= ' ' && bytes[at] < '@' && bytes[at] != '$'; at++) {
        if (td_is_digit(bytes[at]) && which < TD_COUNT(numbers))
            numbers[which] = TD_MIN(numbers[which] * 10 + bytes[at] - '0', 99999);
        which += bytes[at] == ';';
    }
    if (at == length)
        return UNFINISHED;
    *used = at + (bytes[at] >= ' ');
    if (bytes[2] == '<')
        return decode_mouse(event, numbers[0], numbers[1], numbers[2], bytes[at] == 'M');
    if (bytes[1] == 'O' && !which)
        numbers[1] = numbers[0];
    return bytes[at] > 0 ? decode_final(input, event, numbers, bytes[at]) : SWALLOWED;
}

static enum outcome decode_character(const char *bytes, size_t length, size_t *used, struct td_event *event)
{
    uint32_t code = (uint8_t)*bytes;
    *used = 1;
    if (code == '\r' || code == '\n' || code == '\t' || code == ESCAPE || code == '\b' || code == 0x7f)
        return named(event, 0,
                     code == '\t'                   ? "Tab"
                     : code == ESCAPE               ? "Esc"
                     : code == '\r' || code == '\n' ? "Enter"
                                                    : "Backspace");
    if (code < ' ')
        return named(event, 4, (char[]){ (char)(code + '@'), '\0' });
    size_t size = td_utf8_decode(bytes, length, &code);
    if (!size)
        return code >= 0xc2 && length < (code >= 0xf0 ? 4U : code >= 0xe0 ? 3U : 2U) ? UNFINISHED : SWALLOWED;
    *event = (struct td_event){ .kind = TD_TEXT };
    memcpy(event->key, bytes, *used = size);
    return td_is_printable(code) ? DECODED : SWALLOWED;
}

static enum outcome decode(struct td_input *input, const char *bytes, size_t length, size_t *used,
                           struct td_event *event)
{
    if (*bytes != ESCAPE)
        return decode_character(bytes, length, used, event);
    if (length == 1)
        return UNFINISHED;
    if (bytes[1] == '[' || bytes[1] == 'O')
        return decode_sequence(input, bytes, length, used, event);
    if (!strchr("bfd\x7f\b", bytes[1]) || !bytes[1]) /* Esc, and then a key of its own */
        return decode_character(bytes, length, used, event);
    *used = 2;
    return named(event, 2, bytes[1] >= 'a' && bytes[1] <= 'z' ? (char[]){ bytes[1], '\0' } : "Backspace");
}

/* Line ends become blanks, so that a paste never runs by itself. */
static enum outcome take_paste(struct td_input *input, size_t *used, struct td_event *event)
{
    const char *bytes = td_buffer_text(&input->pending),
               *end = memmem(bytes, input->pending.length, PASTE_END, strlen(PASTE_END));
    bool over = end || td_input_patience(input) == 0;
    size_t length = end ? (size_t)(end - bytes)
                        : input->pending.length - (over ? 0 : TD_MIN(input->pending.length, strlen(PASTE_END)));
    for (size_t i = 0; i < length && input->paste.length < TD_MAX_COMMAND; i++)
        td_buffer_putc(&input->paste, (uint8_t)bytes[i] < ' ' || bytes[i] == 0x7f ? ' ' : bytes[i]);
    *used = length + (end ? strlen(PASTE_END) : 0);
    *event = (struct td_event){ .kind = TD_PASTE, .text = td_buffer_text(&input->paste) };
    input->pasting = !over;
    return over ? DECODED : UNFINISHED;
}

bool td_input_next(struct td_input *input, struct td_event *event)
{
    enum outcome outcome = SWALLOWED;
    while (outcome == SWALLOWED && (input->pending.length || input->pasting)) {
        size_t used = 0;
        if (input->pasting) {
            outcome = take_paste(input, &used, event);
        } else {
            td_buffer_truncate(&input->paste, 0);
            outcome = decode(input, input->pending.data, input->pending.length, &used, event);
            if (outcome == UNFINISHED && td_input_patience(input) > 0)
                return false;
            if (outcome == UNFINISHED) {
                used = input->pending.length;
                outcome = named(event, 0, td_equal(input->pending.data, "\x1b") ? "Esc" : NULL);
            }
        }
        td_buffer_splice(&input->pending, 0, used, "", 0);
    }
    return outcome == DECODED;
}

void td_input_free(struct td_input *input)
{
    td_buffer_free(&input->pending);
    td_buffer_free(&input->paste);
}
