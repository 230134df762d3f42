#include "ui/batch.h"

#include "core/base/job.h"
#include "core/base/text.h"
#include "core/live/session.h"
#include "ui/engine/history.h"
#include "ui/prompt.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { PAGES_KEPT = 8, PROBLEMS_PRINTED = 5 };

struct batch {
    struct td_context context;
    bool colour, quit;
    struct td_output output;
    TD_LIST(struct td_page) pages;
    size_t current;
    char *pattern;
    uint64_t problems_seen; /* the highest serial */
};

static volatile sig_atomic_t caught, at_prompt;
static struct td_session *_Atomic debugged;

/* Work stops at its next check and removes what it was writing. A second signal ends the program at once.
 * But Ctrl-C only holds a job that runs, and only clears a line that is being typed. */
static void on_signal(int number)
{
    if (caught) {
        td_output_abandon_all();
        signal(number, SIG_DFL);
        raise(number);
    }
    if (number == SIGINT && (at_prompt || (debugged && td_session_interrupt(debugged))))
        return;
    caught = number;
    td_job_cancel_all();
}

void td_report(const char *label, const char *message)
{
    struct td_buffer text = { 0 };
    td_escape(&text, message, strlen(message));
    fprintf(stderr, "tensordbg: %s%s\n", label, td_buffer_text(&text));
    td_buffer_free(&text);
}

/* `except` is an error that is about to be printed anyway. */
static void report_new_problems(struct batch *batch, const char *except, bool listed)
{
    td_problems problems = { 0 };
    uint64_t seen = batch->problems_seen, count = 0;
    td_dump_problems(batch->context.dump, &problems);
    for (size_t i = 0; i < problems.count; i++) {
        const struct td_problem *problem = &problems.items[i];
        batch->problems_seen = TD_MAX(batch->problems_seen, problem->serial);
        if (problem->serial > seen && !listed && !(except && strstr(except, problem->text)) &&
            count++ < PROBLEMS_PRINTED)
            td_report(problem->damage ? "damaged: " : "warning: ", problem->text);
    }
    if (count > PROBLEMS_PRINTED)
        fprintf(stderr, "tensordbg: and %" PRIu64 " more; \"problems\" lists them\n", count - PROBLEMS_PRINTED);
    td_problems_free(&problems);
}

static bool print_page(struct batch *batch, struct td_page *page, struct td_error *err)
{
    bool ok = td_page_write(page, batch->context.json, batch->colour, &batch->output, err);
    struct td_error later;
    return td_output_flush(&batch->output, ok ? err : &later) && ok;
}

static void remember_page(struct batch *batch, const struct td_page *page)
{
    while (batch->pages.count > batch->current + 1)
        td_page_free(&TD_POP(batch->pages));
    if (batch->pages.count == PAGES_KEPT) {
        td_page_free(batch->pages.items);
        memmove(batch->pages.items, batch->pages.items + 1, --batch->pages.count * sizeof *page);
    }
    TD_PUSH(batch->pages, td_page_copy(page));
    batch->current = batch->pages.count - 1;
}

static bool act(struct batch *batch, const struct td_answer *answer, struct td_error *err)
{
    bool back = answer->action == TD_DO_PREVIOUS_PAGE;
    batch->quit = answer->action == TD_DO_QUIT;
    if (batch->quit)
        return true;
    if (!back && answer->action != TD_DO_NEXT_PAGE)
        return td_fail(err, "%s needs the full screen", answer->command->name);
    if (back ? !batch->current : batch->current + 1 >= batch->pages.count)
        return td_fail(err, "there is no %s page", back ? "earlier" : "later");
    batch->current += back ? -1 : 1;
    return print_page(batch, &batch->pages.items[batch->current], err);
}

static bool take_answer(struct batch *batch, struct td_page *page, struct td_error *err)
{
    const struct td_answer *answer = page->answer;
    if (answer->show == TD_SHOW_ACTION)
        return act(batch, answer, err);
    if (!answer->redirect && !print_page(batch, page, err))
        return false;
    if (answer->moves_run) {
        batch->context.run = answer->run.number;
        batch->context.rank = answer->run.timeline->rank;
    }
    batch->context.moved |= answer->moves_run;
    if (answer->pattern) {
        free(batch->pattern);
        batch->context.pattern = batch->pattern = td_strdup(answer->pattern);
    }
    if (answer->show == TD_SHOW_POSITION && answer->hit.found && batch->pages.count) {
        struct td_page *searched = &batch->pages.items[batch->current];
        searched->hit = answer->hit;
        searched->cursor = (struct td_cursor){ answer->hit.row, answer->hit.flat };
    } else if (answer->show == TD_SHOW_PAGE || answer->show == TD_SHOW_LIST) {
        remember_page(batch, page);
    }
    return true;
}

static int run_line(struct batch *batch, const char *line)
{
    struct td_error err;
    struct td_context *context = &batch->context;
    if (batch->pages.count)
        context->page = batch->pages.items[batch->current];
    bool ok = (!context->session || td_session_wait(context->session, &err)) &&
              (!td_dump_may_change(context->dump) || td_dump_refresh(context->dump, &err));
    struct td_page page = td_page_of(ok ? td_execute(context, line, &err) : NULL, &context->layout);
    ok = page.answer && take_answer(batch, &page, &err);
    int status = ok ? page.answer->status : 2;
    if (!caught && batch->output.failure != EPIPE) {
        report_new_problems(batch, ok ? page.answer->complaint : err.message, ok && page.answer->lists_problems);
        if (!ok || page.answer->complaint)
            td_report(status == 2 ? "" : "warning: ", ok ? page.answer->complaint : err.message);
    }
    batch->quit |= caught || batch->output.failure;
    td_page_free(&page);
    return status;
}

/* Reads up to a line feed or a carriage return. Keeps only as much as shows that a line is too long. */
static bool read_line(struct td_buffer *line)
{
    int c;
    td_buffer_truncate(line, 0);
    while ((c = getchar()) != EOF && c != '\n' && c != '\r')
        if (line->length <= 2 * TD_MAX_COMMAND)
            td_buffer_putc(line, (char)c);
    td_buffer_extend(line, 0);
    return !caught && (c != EOF || line->length);
}

static bool read_typed_line(struct td_prompt *prompt, struct td_buffer *line)
{
    at_prompt = true;
    bool more = td_prompt_read(prompt, line);
    at_prompt = false;
    return more && !caught;
}

/* A person at a terminal gets a prompt and a history, and may go on after an error. */
static int run_standard_input(struct batch *batch)
{
    bool typed = isatty(STDIN_FILENO);
    struct td_prompt *prompt = typed ? td_prompt_open(&batch->context) : NULL;
    struct td_buffer line = { 0 };
    struct td_error err;
    int worst = 0;
    while (!batch->quit && worst < 2 && (typed ? read_typed_line(prompt, &line) : read_line(&line))) {
        if (strlen(line.data) != line.length) {
            td_report("", "standard input is not UTF-8 text");
            worst = 2;
            break;
        }
        char *command = td_clean_line(line.data);
        if (command && typed && !td_history_save(&(td_strings){ &command, 1 }, &err))
            td_report("warning: ", err.message);
        int status = command ? run_line(batch, command) : 0;
        worst = typed && !batch->output.failure ? 0 : TD_MAX(worst, status);
    }
    if (prompt)
        td_prompt_close(prompt);
    td_buffer_free(&line);
    return worst;
}

int td_batch_run(struct td_context context, const struct td_batch_options *options)
{
    struct batch batch = { .context = context,
                           .colour = options->colour,
                           .output.fd = options->to_standard_error ? STDERR_FILENO : STDOUT_FILENO };
    struct sigaction action = { .sa_handler = on_signal }, before;
    static const int signals[] = { SIGINT, SIGTERM, SIGHUP };
    for (size_t i = 0; i < TD_COUNT(signals); i++)
        if (sigaction(signals[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN) /* as under nohup */
            sigaction(signals[i], &action, NULL);
    signal(SIGPIPE, SIG_IGN);
    debugged = context.session;
    int worst = options->commands.count ? 0 : run_standard_input(&batch);
    for (size_t i = 0; i < options->commands.count && !batch.quit && worst < 2; i++) {
        int status = run_line(&batch, options->commands.items[i]);
        worst = TD_MAX(worst, status);
    }
    debugged = NULL;
    while (batch.pages.count)
        td_page_free(&TD_POP(batch.pages));
    free(batch.pages.items);
    free(batch.pattern);
    td_buffer_free(&batch.output.pending);
    if (caught || batch.output.failure == EPIPE) { /* end as the shell expects of that signal */
        signal(caught ? caught : SIGPIPE, SIG_DFL);
        raise(caught ? caught : SIGPIPE);
    }
    return worst;
}
