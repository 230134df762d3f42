#include "ui/curses/task.h"

#include "core/dump/datum_stats.h"
#include "core/dump/follow.h"
#include "ui/engine/history.h"

static bool find_cursor(struct td_page *page, struct td_error *err)
{
    bool omitted;
    return !page->text->tensor || page->cursor.flat == TD_NOWHERE ||
           page->text->type->find(page->text, page->cursor.flat, &page->cursor.row, &omitted, err);
}

static bool run_command(struct td_task *task)
{
    struct td_dump *dump = task->context.dump;
    bool may_be_stale = task->kind == TD_RUN_COMMAND && td_dump_may_change(dump) && !td_dump_follows(dump);
    if (may_be_stale && !td_dump_refresh(dump, &task->err))
        return false;
    struct td_answer *answer = td_execute(&task->context, task->line, &task->err);
    if (!answer)
        return false;
    task->page = td_page_of(answer, answer->show == TD_SHOW_LIST ? &task->list_layout
                                    : answer->command->wide      ? &task->wide_layout
                                                                 : &task->context.layout);
    if (answer->redirect || (answer->show != TD_SHOW_PAGE && answer->show != TD_SHOW_LIST))
        return true;
    task->page.cursor.flat = answer->hit.found ? answer->hit.flat : TD_NOWHERE;
    return td_page_lay_out(&task->page, &task->err) && find_cursor(&task->page, &task->err);
}

static bool lay_out_again(struct td_task *task)
{
    return td_page_lay_out(&task->page, &task->err) && find_cursor(&task->page, &task->err);
}

static bool read_rows(struct td_task *task)
{
    struct td_line line = { 0 };
    const RichTextLines *text = task->context.page.text;
    td_job_label("reading");
    for (uint64_t row = task->first_row; row < TD_MIN(task->end_row, text->rows) && !td_job_cancelled(); row++)
        rich_text_render(text, row, &line, &task->err); /* a fault shows when the row is drawn */
    td_line_free(&line);
    return true;
}

static bool measure_rows(struct td_task *task)
{
    return td_measure_datums(task->context.dump, task->ids.items, task->ids.count, TD_DEPTH_HEALTH, &task->err);
}

static bool diagnose(struct td_task *task)
{
    struct td_dump *dump = task->context.dump;
    struct td_question question = {
        .about = TD_NO_ID, .whole = task->whole, .only_finished = td_dump_follows(dump), .quiet = true
    };
    return td_diagnose(dump, &question, &task->diagnosis, &task->err);
}

static bool follow(struct td_task *task)
{
    return td_dump_follow(task->context.dump, &task->err);
}

static bool save_history(struct td_task *task)
{
    return td_history_save(&task->lines, &task->err);
}

static void work(void *argument)
{
    static bool (*const works[])(struct td_task *) = {
        [TD_RUN_COMMAND] = run_command,   [TD_LAY_OUT_AGAIN] = lay_out_again, [TD_PREVIEW] = run_command,
        [TD_RELIST] = run_command,        [TD_READ_ROWS] = read_rows,         [TD_MEASURE_ROWS] = measure_rows,
        [TD_GROW_PAGE] = run_command,     [TD_DIAGNOSE] = diagnose,           [TD_FOLLOW] = follow,
        [TD_SAVE_HISTORY] = save_history,
    };
    struct td_task *task = argument;
    task->ok = works[task->kind](task);
}

struct td_task *td_task_new(enum td_task_kind kind, const struct td_context *context)
{
    struct td_task *task = TD_NEW(struct td_task, .kind = kind, .context = *context, .started = td_now());
    task->dump_version = td_dump_version(context->dump);
    task->context.page = td_page_copy(&context->page);
    task->context.pattern = context->pattern ? td_strdup(context->pattern) : NULL;
    return task;
}

void td_task_start(struct td_task *task, int wake_fd)
{
    task->job = td_job_start(work, task, wake_fd);
}

void td_task_free(struct td_task *task)
{
    td_job_free(task->job);
    td_page_free(&task->page);
    td_page_free(&task->context.page);
    td_diagnosis_free(&task->diagnosis);
    td_strings_free(&task->lines);
    free((char *)task->context.pattern);
    free(task->ids.items);
    free(task->line);
    free(task);
}
