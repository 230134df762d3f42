#include "ui/curses/task.h"

#include "core/dump/datum_stats.h"
#include "ui/engine/history.h"

enum { FOLLOW_MS = 250 };

static bool find_cursor(struct td_page *page, struct td_error *err)
{
    bool omitted;
    return !page->text->tensor || page->cursor.flat == TD_NOWHERE ||
           page->text->type->find(page->text, page->cursor.flat, &page->cursor.row, &omitted, err);
}

static bool run_command(struct td_errand *errand)
{
    struct td_answer *answer = td_execute(&errand->context, errand->line, &errand->err);
    if (!answer)
        return false;
    errand->page = td_page_of(answer, answer->show == TD_SHOW_LIST ? &errand->list_layout
                                      : answer->command->wide      ? &errand->wide_layout
                                                                   : &errand->context.layout);
    if (answer->redirect || (answer->show != TD_SHOW_PAGE && answer->show != TD_SHOW_LIST))
        return true;
    errand->page.cursor.flat = answer->hit.found ? answer->hit.flat : TD_NOWHERE;
    return td_page_lay_out(&errand->page, &errand->err) && find_cursor(&errand->page, &errand->err);
}

static bool lay_out_again(struct td_errand *errand)
{
    return td_page_lay_out(&errand->page, &errand->err) && find_cursor(&errand->page, &errand->err);
}

static bool read_rows(struct td_errand *errand)
{
    struct td_line line = { 0 };
    const RichTextLines *text = errand->context.page.text;
    td_job_label("reading");
    for (uint64_t row = errand->first_row; row < TD_MIN(errand->end_row, text->rows) && !td_job_cancelled(); row++)
        rich_text_render(text, row, &line, &errand->err); /* a fault shows when the row is drawn */
    td_line_free(&line);
    return true;
}

static bool measure_rows(struct td_errand *errand)
{
    return td_measure_datums(errand->context.dump, errand->ids.items, errand->ids.count, TD_DEPTH_HEALTH, &errand->err);
}

static bool judge(struct td_errand *errand)
{
    struct td_dump *dump = errand->context.dump;
    struct td_question question = {
        .about = TD_NO_ID, .whole = errand->whole, .only_finished = td_dump_follows(dump), .quiet = true
    };
    return td_diagnose(dump, &question, &errand->diagnosis, &errand->err);
}

static bool follow(struct td_errand *errand)
{
    return td_job_sleep(FOLLOW_MS, &errand->err) && td_dump_refresh(errand->context.dump, &errand->err);
}

static bool save_history(struct td_errand *errand)
{
    return td_history_save(&errand->lines, &errand->err);
}

static void work(void *argument)
{
    static bool (*const works[])(struct td_errand *) = {
        [TD_RUN_COMMAND] = run_command,
        [TD_LAY_OUT_AGAIN] = lay_out_again,
        [TD_PREVIEW] = run_command,
        [TD_RELIST] = run_command,
        [TD_READ_ROWS] = read_rows,
        [TD_MEASURE_ROWS] = measure_rows,
        [TD_JUDGE] = judge,
        [TD_FOLLOW] = follow,
        [TD_SAVE_HISTORY] = save_history,
    };
    struct td_errand *errand = argument;
    errand->ok = works[errand->kind](errand);
}

struct td_errand *td_errand_new(enum td_errand_kind kind, const struct td_context *context)
{
    struct td_errand *errand = TD_NEW(struct td_errand, .kind = kind, .context = *context, .started = td_now());
    errand->context.page = td_page_copy(&context->page);
    errand->context.pattern = context->pattern ? td_strdup(context->pattern) : NULL;
    return errand;
}

void td_errand_start(struct td_errand *errand, int wake_fd)
{
    errand->job = td_job_start(work, errand, wake_fd);
}

void td_errand_free(struct td_errand *errand)
{
    td_job_free(errand->job);
    td_page_free(&errand->page);
    td_page_free(&errand->context.page);
    td_diagnosis_free(&errand->diagnosis);
    td_strings_free(&errand->lines);
    free((char *)errand->context.pattern);
    free(errand->ids.items);
    free(errand->line);
    free(errand);
}
