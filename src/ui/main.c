/* The entry point: reads the options, opens the dump, and starts a front end. */
#include "core/base/job.h"
#include "core/base/text.h"
#include "core/readers/open.h"
#include "ui/batch.h"
#include "ui/commands/help.h"
#include "ui/curses/screen.h"
#include "ui/debug.h"
#include "ui/engine/options.h"
#include "ui/record.h"

#include <langinfo.h>
#include <locale.h>
#include <malloc.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { DEFAULT_WIDTH = 100, DEFAULT_HEIGHT = 32, WIDEST = 1 << 20 };
enum { COLOUR_AUTO, COLOUR_ALWAYS, COLOUR_NEVER };

/* Beside the binary in a build folder or a bundle, or where it is installed. The caller frees it. */
static char *find_demo(const char *name)
{
    static const char *const nearby[] = { "", "../share/tensordbg/" };
    char *binary = realpath("/proc/self/exe", NULL), *found = NULL;
    for (size_t i = 0; binary && !found && i < TD_COUNT(nearby); i++) {
        char *path = td_sprintf("%.*s%s%s", (int)(td_base_name(binary) - binary), binary, nearby[i], name);
        found = realpath(path, NULL);
        free(path);
    }
    free(binary);
    return found ? found : td_sprintf("%s/%s", TD_DEMOS_PATH, name);
}

/* `width` is that of --width, or 0. */
static struct td_layout layout_for(int fd, int64_t width)
{
    struct winsize size;
    struct td_layout layout = { DEFAULT_WIDTH, DEFAULT_HEIGHT, .unicode = td_equal(nl_langinfo(CODESET), "UTF-8") };
    if (ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col)
        layout.width = size.ws_col;
    if (width)
        layout.width = TD_MIN(width, WIDEST);
    return layout;
}

static bool is_terminal(int fd)
{
    return isatty(fd) && !td_equal(getenv("TERM"), "dumb");
}

static bool colour_is_wanted(void)
{
    return !*td_or(getenv("NO_COLOR"), "");
}

static void add_help(RichTextLines *text, const struct td_command *program, size_t width)
{
    td_text_command_help(text, program, width);
    for (const struct td_command *const *launcher = td_launchers; program == &td_program && *launcher; launcher++) {
        struct td_buffer usage = { 0 };
        td_command_usage(*launcher, &usage);
        rich_text_line(text);
        rich_text_printf(text, TD_HEADING, "%s", usage.data);
        td_buffer_truncate(&usage, 0);
        td_buffer_printf(&usage, "%s; see \"%s --help\"", (*launcher)->summary, (*launcher)->name);
        rich_text_wrap(text, TD_PLAIN, 2, width, usage.data);
        td_buffer_free(&usage);
    }
}

/* The help of `program`, or with NULL the version. */
static int print_about(const struct td_command *program, int64_t width)
{
    struct td_error err;
    struct td_output output = { .fd = STDOUT_FILENO };
    struct td_page page = { .text = rich_text_new() };
    if (program)
        add_help(page.text, program, TD_MIN(layout_for(STDOUT_FILENO, width).width, DEFAULT_WIDTH));
    else
        rich_text_printf(page.text, TD_PLAIN, "tensordbg %s", td_version);
    bool ok = td_page_write(&page, false, false, &output, &err) && td_output_flush(&output, &err);
    if (!ok)
        td_report("", err.message);
    td_page_free(&page);
    td_buffer_free(&output.pending);
    return ok ? 0 : 2;
}

static bool wants_screen(const struct td_arg *args)
{
    return is_terminal(STDOUT_FILENO) && isatty(STDIN_FILENO) && !args[TD_OPT_COMMAND].text &&
           !args[TD_OPT_JSON].text && !args[TD_OPT_UI_TYPE].integer;
}

static int run_front_end(struct td_dump *dump, struct td_session *session, const struct td_arg *args)
{
    struct td_error warning;
    struct td_context context = { .dump = dump, .session = session, .settings = td_settings_load(&warning) };
    context.layout = layout_for(STDOUT_FILENO, args[TD_OPT_WIDTH].integer);
    context.json = args[TD_OPT_JSON].text;
    context.selected = TD_NO_ID;
    context.rank = td_dump_first_rank(dump);
    int64_t when = args[TD_OPT_COLOR].integer;
    bool colour = when == COLOUR_ALWAYS || (when == COLOUR_AUTO && colour_is_wanted());
    bool terminal = is_terminal(STDOUT_FILENO);
    int status = TD_NO_SCREEN;
    if (wants_screen(args))
        status = td_screen_run(context, colour, args[TD_OPT_WIDTH].integer ? context.layout.width : 0, warning.message);
    if (status == TD_NO_SCREEN) {
        if (*warning.message)
            td_report("warning: ", warning.message);
        status = td_batch_run(context, &(struct td_batch_options){ args[TD_OPT_COMMAND].all,
                                                                   colour && (terminal || when == COLOUR_ALWAYS) });
    }
    td_settings_free(context.settings);
    return status;
}

static int open_and_run(const struct td_arg *args)
{
    const td_strings *paths = &args[TD_OPT_PATH].all;
    const char *named = paths->count ? paths->items[0] : args[TD_OPT_DUMP_DIR].text;
    bool pytorch_demo = args[TD_OPT_PYTORCH_DEMO].text;
    if (!!args[TD_OPT_PATH].text + !!args[TD_OPT_DUMP_DIR].text + !!args[TD_OPT_DEMO].text + pytorch_demo != 1) {
        td_report("", "give one PATH to open, or --demo; see \"tensordbg --help\"");
        return 2;
    }
    struct td_error err;
    td_set_threads((int)TD_MIN(args[TD_OPT_THREADS].integer, TD_MAX_THREADS));
    char *path = named ? td_strdup(named + (td_starts(named, "file://") ? strlen("file://") : 0))
                       : find_demo(pytorch_demo ? "pytorch-demo" : "demo");
    const char *dtype = args[TD_OPT_DTYPE].text, *shape = args[TD_OPT_SHAPE].text;
    bool described = (!dtype && !shape) || td_describe_raw_files(path, dtype, shape, &err);
    struct td_dump *dump = described ? td_dump_open(path, args[TD_OPT_FOLLOW].text, &err) : NULL;
    free(path);
    bool ok = dump;
    for (size_t i = 1; ok && i < paths->count; i++)
        ok = td_dump_join(dump, paths->items[i], &err);
    if (!ok)
        td_report("", err.message);
    int status = ok ? run_front_end(dump, NULL, args) : 2;
    td_dump_unref(dump);
    return status;
}

static int open_or_describe(char *const *words)
{
    struct td_error err;
    struct td_answer *options = td_parse_words(&td_program, words, &err);
    if (!options) {
        td_report("", err.message);
        return 2;
    }
    const struct td_arg *args = options->args;
    int status = args[TD_OPT_HELP].text || args[TD_OPT_VERSION].text
                     ? print_about(args[TD_OPT_HELP].text ? &td_program : NULL, args[TD_OPT_WIDTH].integer)
                     : open_and_run(args);
    td_answer_unref(options);
    return status;
}

static int launch_or_describe(const struct td_launch *launch)
{
    if (td_answer_arg(launch->options, "--help")->text)
        return print_about(launch->options->command, 0);
    td_set_threads((int)TD_MIN(launch->front_end_args[TD_OPT_THREADS].integer, TD_MAX_THREADS));
    if (launch->recorder.live)
        return td_debug_run(launch, wants_screen(launch->front_end_args), run_front_end);
    return td_record_run(launch, layout_for(STDERR_FILENO, 0), is_terminal(STDERR_FILENO) && colour_is_wanted());
}

int main(int argc, char **argv)
{
    struct td_error err;
    setlocale(LC_CTYPE, "");
    signal(SIGXFSZ, SIG_IGN); /* a file that may not grow is then an error like a full disk */
#ifdef M_ARENA_MAX
    mallopt(M_ARENA_MAX, 2); /* each arena reserves 64 MiB of addresses, which `ulimit -v` counts */
#endif
    struct td_launch launch;
    char *const *words = argv + (argc > 0);
    int status = 2;
    if (td_parse_launch(words, &launch, &err))
        status = launch.options ? launch_or_describe(&launch) : open_or_describe(words);
    else
        td_report("", err.message);
    td_answer_unref(launch.options);
    return status;
}
