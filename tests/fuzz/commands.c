/* A few command lines, run after a tensor's page, and laid out as plain text, for the screen and as JSON.
 * They run on the demo, or on a TensorFlow 2 fixture if the input starts with a plus sign. */
#include "core/base/job.h"
#include "fuzz.h"
#include "ui/engine/execute.h"

#include <fcntl.h>

enum { MOST_LINES = 4, MOST_JSON_VALUES = 4096 };

static struct td_context demo, traced;
static int null_device;

static struct td_context open_at(const char *path, const char *first_command)
{
    struct td_error err;
    struct td_context context = { .settings = td_settings_load(&err),
                                  .dump = td_dump_open(path, false, &err),
                                  .layout = { .width = 80, .height = 24 },
                                  .selected = TD_NO_ID };
    assert_ok(context.dump && td_settings_set(context.settings, "eval_memory_limit", "4M", &err), &err);
    context.page = td_page_of(td_execute(&context, first_command, &err), &context.layout);
    assert_ok(context.page.answer && context.page.answer->tensor && td_page_lay_out(&context.page, &err), &err);
    context.pattern = "nan";
    return context;
}

static void set_up(void)
{
    td_set_threads(1);
    setenv("XDG_CONFIG_HOME", fuzz_folder(), true);
    null_device = open("/dev/null", O_WRONLY | O_CLOEXEC);
    demo = open_at(FIXTURES "/../../data/demo", "pt norm/unit:0");
    traced = open_at(FIXTURES "/tf2/nan_full", "pt Softmax:0 -n 0");
}

/* Whether the line parses, and would neither write a file nor open one outside the dump. */
static bool is_harmless(const char *line)
{
    struct td_error err;
    struct td_answer *parsed = td_parse_command(line, &err);
    bool harmless = parsed && !parsed->redirect && !td_word_in(parsed->command->name, "config mouse filter");
    for (size_t i = 0; harmless && parsed->command->params[i].name; i++)
        harmless = parsed->command->params[i].kind != TD_ARG_PATH || !parsed->args[i].text;
    td_answer_unref(parsed);
    return harmless;
}

static struct td_page show(struct td_answer *answer, const struct td_layout *layout)
{
    struct td_error err;
    struct td_page page = td_page_of(td_answer_ref(answer), layout);
    if (td_page_lay_out(&page, &err))
        exercise_text(page.text);
    return page;
}

static void write_json(struct td_page *page)
{
    struct td_error err;
    struct td_output output = { .fd = null_device };
    if (!page->answer->tensor || page->answer->tensor->count <= MOST_JSON_VALUES)
        td_page_write(page, true, false, &output, &err);
    td_buffer_free(&output.pending);
}

static void run_line(struct td_context *context, const char *line)
{
    struct td_error err;
    struct td_answer *answer = is_harmless(line) ? td_execute(context, line, &err) : NULL;
    if (!answer)
        return;
    struct td_page screen =
        show(answer, &(struct td_layout){ .width = 50, .height = 12, .screen = true, .unicode = true });
    struct td_page plain = show(answer, &context->layout);
    write_json(&plain);
    if (answer->moves_run)
        context->run = answer->run.number;
    if (answer->show == TD_SHOW_PAGE || answer->show == TD_SHOW_LIST) {
        td_page_free(&context->page);
        context->page = td_page_copy(&plain);
    }
    td_page_free(&screen);
    td_page_free(&plain);
    td_answer_unref(answer);
}

static void run_script(void *script)
{
    char *rest = script;
    struct td_context context = *rest == '+' ? traced : demo;
    rest += *rest == '+';
    context.page = td_page_copy(&context.page);
    for (size_t i = 0; rest && i < MOST_LINES; i++)
        run_line(&context, strsep(&rest, "\n"));
    td_page_free(&context.page);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!demo.dump)
        set_up();
    char *script = td_strndup((const char *)data, size);
    fuzz_briefly(run_script, script);
    free(script);
    return 0;
}
