#include "ui/prompt.h"

#include "core/base/text.h"
#include "format/line.h"
#include "ui/engine/complete.h"
#include "ui/engine/history.h"

#include <errno.h>
#include <histedit.h>
#include <stdio.h>
#include <unistd.h>

enum { REMEMBERED = 1000, MOST_OFFERED = 60 };

struct td_prompt {
    const struct td_context *context;
    EditLine *editor;
    History *history;
    FILE *terminal; /* standard error, unless only standard output is one */
};

static const char *prompt_text(EditLine *editor)
{
    return "tensordbg> ";
}

static void offer(FILE *terminal, const td_strings *candidates)
{
    struct td_buffer text = { 0 };
    for (size_t i = 0; i < TD_MIN(candidates->count, MOST_OFFERED); i++) {
        td_escape(&text, candidates->items[i], strlen(candidates->items[i]));
        td_buffer_puts(&text, "  ");
    }
    fprintf(terminal, "\n%s%s\n", text.data, candidates->count > MOST_OFFERED ? "..." : "");
    td_buffer_free(&text);
}

/* Types as much as all candidates share, and lists them if that is nothing. */
static unsigned char complete(EditLine *editor, int key)
{
    struct td_prompt *prompt;
    struct td_completion completion = { 0 };
    struct td_buffer word = { 0 };
    struct td_error ignored;
    struct td_run run;
    const td_strings *candidates = &completion.candidates;
    const LineInfo *typed = el_line(editor);
    char *line = td_strndup(typed->buffer, typed->cursor - typed->buffer);
    el_get(editor, EL_CLIENTDATA, &prompt);
    const struct td_context *context = prompt->context;
    if (td_dump_run(context->dump, context->rank, context->run, &run, &ignored)) /* nothing else has indexed it */
        td_timeline_unref(run.timeline);
    td_complete(context, line, &completion);
    if (candidates->count) {
        char *shared = td_completion_shared(&completion);
        const char *old = line + completion.from;
        td_completion_text(line, &completion, shared, candidates->count == 1, &word);
        if (word.length > strlen(old) || candidates->count == 1) {
            el_deletestr(editor, (int)td_text_characters(old, strlen(old)));
            el_insertstr(editor, word.data);
        } else {
            offer(prompt->terminal, candidates);
        }
        free(shared);
    }
    td_buffer_free(&word);
    td_strings_free(&completion.candidates);
    free(line);
    return CC_REDISPLAY;
}

static void remember(struct td_prompt *prompt, const char *line)
{
    HistEvent event;
    history(prompt->history, &event, H_ENTER, line);
}

struct td_prompt *td_prompt_open(const struct td_context *context)
{
    FILE *terminal = isatty(STDERR_FILENO) || !isatty(STDOUT_FILENO) ? stderr : stdout;
    struct td_prompt *prompt =
        TD_NEW(struct td_prompt, context, el_init("tensordbg", stdin, terminal, terminal), history_init(), terminal);
    struct td_error ignored;
    td_strings earlier = { 0 };
    HistEvent event;
    if (!prompt->editor || !prompt->history)
        td_out_of_memory();
    history(prompt->history, &event, H_SETSIZE, REMEMBERED);
    history(prompt->history, &event, H_SETUNIQUE, 1);
    td_history_load(&earlier, &ignored); /* a damaged file is reported when a command is saved */
    for (size_t i = 0; i < earlier.count; i++)
        remember(prompt, earlier.items[i]);
    td_strings_free(&earlier);
    el_set(prompt->editor, EL_CLIENTDATA, prompt);
    el_set(prompt->editor, EL_EDITOR, "emacs");
    el_set(prompt->editor, EL_SIGNAL, 1);
    el_set(prompt->editor, EL_PROMPT, prompt_text);
    el_set(prompt->editor, EL_HIST, history, prompt->history);
    el_wset(prompt->editor, EL_ADDFN, L"complete", L"Complete the word", complete); /* el_set() leaks its copies */
    el_set(prompt->editor, EL_BIND, "^I", "complete", NULL);
    el_set(prompt->editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_set(prompt->editor, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    el_set(prompt->editor, EL_BIND, "\\e[3~", "ed-delete-next-char", NULL);
    return prompt;
}

void td_prompt_close(struct td_prompt *prompt)
{
    el_end(prompt->editor);
    history_end(prompt->history);
    free(prompt);
}

bool td_prompt_read(struct td_prompt *prompt, struct td_buffer *line)
{
    int count;
    const char *text = el_gets(prompt->editor, &count);
    bool interrupted = !text && count < 0 && errno == EINTR;
    td_buffer_truncate(line, 0);
    td_buffer_add(line, text, text ? strcspn(text, "\r\n") : 0);
    if (!text)
        fputc('\n', prompt->terminal);
    else if (*td_skip_blanks(line->data))
        remember(prompt, line->data);
    return text || interrupted;
}
