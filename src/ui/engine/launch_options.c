#include "ui/engine/launch_options.h"

#include "core/base/pattern.h"
#include "core/base/text.h"
#include "ui/engine/options.h"

#include <unistd.h>

enum { OUTPUT, KEEP_GOING, WATCH, STEPS, KEEP, VALUES };
enum { DEFAULT_KEEP = 8 };

/* clang-format off */
#define RECORDER_PARAMS(keep_going_help) \
    [OUTPUT] = { "--output", "-o", TD_ARG_PATH, "DIR", "A new or empty folder for the trace; by default a new one here" }, \
    [KEEP_GOING] = { "--keep-going", NULL, TD_ARG_FLAG, NULL, keep_going_help }, \
    [WATCH] = { "--watch", NULL, TD_ARG_FLAG, NULL, "Record no ops: only loss, parameters, gradients and buffers" }, \
    [STEPS] = { "--steps", NULL, TD_ARG_TEXT, "FIRST:END", "Record ops from step FIRST to before END; watch the others" }, \
    [KEEP] = { "--keep", NULL, TD_ARG_TEXT, "N", "Keep the ops of the last N steps (8), or of all" }, \
    [VALUES] = { "--values", NULL, TD_ARG_TEXT, "REGEX", "Also store the values of the tensors whose names match" }
#define LAST_PARAMS \
    { "--help", "-h", TD_ARG_FLAG, NULL, "Print this help" }, \
    { "COMMAND...", NULL, TD_ARG_COMMAND_LINE, NULL, "The program and its arguments, after --" }
/* clang-format on */

static const struct td_command record_program = {
    .name = "tensordbg record",
    .summary = "Run a PyTorch or JAX program unchanged, write a trace, and say what went wrong",
    .details = "At the first harm it ends the step, stops COMMAND and prints the answer of why on standard error. The "
               "exit status is 1 on harm; else COMMAND's own if that failed; else 2 if nothing was recorded; else 0. "
               "The launchers of one job on several machines may name the same folder.",
    .example = "tensordbg record -- python train.py",
    .params = {
        RECORDER_PARAMS("Do not stop COMMAND at the first harm"),
        LAST_PARAMS,
    },
};

static const struct td_command debug_program = {
    .name = "tensordbg debug",
    .summary = "Record a program under the full screen, with breakpoints, stepping and live tensors",
    .details = "COMMAND is held before its first step, and again at harm. Quitting ends it, and \"detach\" lets it run "
               "on. Without the screen, its output goes to standard error. The exit status is as for record.",
    .example = "tensordbg debug -- python train.py",
    .params = {
        RECORDER_PARAMS("Do not hold COMMAND at harm"),
        { "--command", "-c", TD_ARG_COMMAND, "CMD", "Run CMD and print its answer; may be repeated" },
        { "--json", NULL, TD_ARG_FLAG, NULL, "Print each answer as one line of JSON" },
        { "--width", NULL, TD_ARG_COUNT, "N", "Lay text out for N columns" },
        { "--color", NULL, TD_ARG_CHOICE, "auto always never", "When to use colour" },
        { "--threads", NULL, TD_ARG_COUNT, "N", "Work on at most N threads" },
        { "--ui_type", NULL, TD_ARG_CHOICE, "curses readline", "The full screen, or a prompt" },
        LAST_PARAMS,
    },
};

const struct td_command *const td_launchers[] = { &record_program, &debug_program, NULL };

static bool parse_step(const char *text, size_t length, int64_t *step)
{
    uint64_t number;
    bool ok = td_parse_unsigned(text, length, &number) && number <= INT32_MAX;
    *step = ok ? (int64_t)number : *step;
    return ok;
}

/* As in a slice, either end may be left out. A lone number is that step. */
static bool parse_steps(const char *text, struct td_recorder_options *options, struct td_error *err)
{
    size_t length = strcspn(text, ":");
    const char *end = text[length] ? text + length + 1 : NULL;
    options->has_steps = true;
    if (!(parse_step(text, length, &options->first_step) || (end && !length)) ||
        (end && *end && !parse_step(end, strlen(end), &options->end_step)))
        return td_fail(err, "--steps takes FIRST:END, such as 100:104; not \"%s\"", text);
    options->end_step = end ? options->end_step : options->first_step + 1;
    return options->end_step == TD_UNBOUNDED || options->end_step > options->first_step ||
           td_fail(err, "--steps %s holds no step: END is the first that is not recorded", text);
}

static bool read_options(struct td_launch *launch, struct td_error *err)
{
    const struct td_arg *args = launch->options->args;
    struct td_recorder_options *options = &launch->recorder;
    struct td_pattern *pattern;
    const char *keep = args[KEEP].text;
    launch->output = args[OUTPUT].text;
    *options = (struct td_recorder_options){ .watch = args[WATCH].text,
                                             .keep_going = args[KEEP_GOING].text,
                                             .live = launch->options->command == &debug_program,
                                             .end_step = TD_UNBOUNDED,
                                             .keep = td_equal(keep, "all") ? TD_UNBOUNDED : DEFAULT_KEEP,
                                             .values = args[VALUES].text };
    for (size_t i = 0; td_program.params[i].name; i++) {
        const struct td_arg *same = td_answer_arg(launch->options, td_program.params[i].name);
        launch->front_end_args[i] = same ? *same : (struct td_arg){ 0 };
    }
    if (td_equal(launch->output, ""))
        return td_fail(err, "--output needs the name of a folder");
    if (keep && !td_equal(keep, "all") && !(parse_step(keep, strlen(keep), &options->keep) && options->keep))
        return td_fail(err, "--keep takes a number of steps from 1 up, or all; not \"%s\"", keep);
    if (!td_pattern_optional(options->values, TD_ANYWHERE, &pattern, err))
        return td_fail_in(err, "--values");
    td_pattern_free(pattern);
    return !args[STEPS].text || parse_steps(args[STEPS].text, options, err);
}

/* The first word that is no option and no option's value, if it names a launcher. */
static const struct td_command *find_launcher(char *const *words, size_t *position)
{
    size_t at = 0;
    for (; words[at] && *words[at] == '-' && !td_equal(words[at], "--"); at++) {
        const struct td_param *param = td_param_find(&td_program, words[at], strlen(words[at]));
        at += param && param->kind != TD_ARG_FLAG && words[at + 1];
    }
    *position = at;
    for (const struct td_command *const *launcher = td_launchers; *launcher; launcher++)
        if (td_equal(words[at], td_launcher_word(*launcher)))
            return *launcher;
    return NULL;
}

/* Without a command, "record" is the name of a dump, if there is one and the options fit that. */
static bool opens_dump(char *const *words, const char *name)
{
    struct td_error ignored;
    struct td_answer *options = td_parse_words(&td_program, words, &ignored);
    bool opens =
        options && !options->args[TD_OPT_HELP].text && (options->args[TD_OPT_VERSION].text || access(name, F_OK) == 0);
    td_answer_unref(options);
    return opens;
}

const char *td_launcher_word(const struct td_command *launcher)
{
    return strchr(launcher->name, ' ') + 1;
}

bool td_parse_launch(char *const *words, struct td_launch *launch, struct td_error *err)
{
    size_t position, end = 0;
    const struct td_command *launcher = find_launcher(words, &position);
    *launch = (struct td_launch){ 0 };
    if (!launcher || opens_dump(words, words[position]))
        return true;
    TD_LIST(char *) own = { 0 };
    for (; words[end] && !td_equal(words[end], "--"); end++)
        if (end != position)
            TD_PUSH(own, words[end]);
    TD_PUSH(own, NULL);
    launch->command = words + end + (words[end] != NULL);
    launch->options = td_parse_words(launcher, own.items, err);
    free(own.items);
    if (launch->options && td_answer_arg(launch->options, "--help")->text)
        return true;
    if (!*launch->command || (launch->options && td_answer_arg(launch->options, "COMMAND...")->text))
        return td_fail(err, "%s needs -- and then a command, as in \"%s\"", words[position], launcher->example);
    return launch->options && read_options(launch, err);
}
