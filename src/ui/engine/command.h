/* Commands. One entry drives parsing, help, completion and the man page; its handler knows no terminal.
 *
 * A handler turns checked arguments into a result. The text and JSON forms are made from that when asked for. */
#pragma once

#include "core/dump/timeline.h"
#include "format/json.h"
#include "format/search.h"
#include "ui/engine/bindings.h"
#include "ui/engine/settings.h"

/* The kind picks the parser and the completer. */
enum td_arg_kind {
    TD_ARG_FLAG,
    TD_ARG_COUNT,
    TD_ARG_INTEGER,
    TD_ARG_REAL, /* not negative */
    TD_ARG_TEXT,
    TD_ARG_CHOICE,
    TD_ARG_TENSOR,
    TD_ARG_NODE,
    TD_ARG_FILTER,
    TD_ARG_PATH,
    TD_ARG_SOURCE,
    TD_ARG_COMMAND,
    TD_ARG_SETTING,
    TD_ARG_EXPRESSION,   /* one quoted word, or else the rest of the line as it stands */
    TD_ARG_RAW,          /* the rest of the line */
    TD_ARG_COMMAND_LINE, /* a program to run and its arguments, after "--" */
};

enum { TD_MOST_PARAMS = 20 };

struct td_param {
    const char *name;   /* "--all"; without dashes it is positional. NULL ends the list */
    const char *letter; /* "-a", or NULL */
    enum td_arg_kind kind;
    const char *value; /* how help calls an option's value; for a choice, the choices separated by spaces */
    const char *help;
    bool optional;           /* of a positional one */
    const char *completions; /* of TD_ARG_RAW: words that Tab offers, separated by spaces */
    bool newer;              /* added after a release, so a prefix that it shares goes on naming the older option */
};

#define TD_NUMBER_PARAM \
    { \
        "--number", "-n", TD_ARG_INTEGER, "N", "Which of the tensor's dumps, from 0" \
    }
#define TD_RANK_PARAM \
    { \
        "--rank", NULL, TD_ARG_COUNT, "N", "Look in rank N, not in the current one", .newer = true \
    }
/* Two entries, since --rank goes wherever --run does. */
#define TD_RUN_PARAM { "--run", NULL, TD_ARG_COUNT, "N", "Look in run N, not in the current one" }, TD_RANK_PARAM

struct td_arg {
    const char *text; /* the last value given; NULL if there was none, and "" for a flag */
    int64_t integer;  /* of a number, or the position of a choice */
    double real;
    td_strings all;
};

/* The number that was given, at most UINT32_MAX, or else `fallback`. `arg` may be NULL. */
static inline uint32_t td_arg_count_or(const struct td_arg *arg, uint32_t fallback)
{
    return arg && arg->text ? (uint32_t)TD_MIN(arg->integer, UINT32_MAX) : fallback;
}

/* Where a front end puts an answer. */
enum td_show {
    TD_SHOW_PAGE,
    TD_SHOW_LIST,     /* on the screen it replaces the list */
    TD_SHOW_POSITION, /* it points into the page before, which stays the current one */
    TD_SHOW_MESSAGE,  /* one line */
    TD_SHOW_ACTION,   /* the front end is to do something */
};

struct td_answer {
    td_refs refs;
    const struct td_command *command;
    struct td_arg args[TD_MOST_PARAMS];
    char *redirect; /* the FILE of "> FILE" */
    struct td_dump *dump;
    const struct td_dump *other; /* a second dump that it read, which `result` owns */
    struct td_run run;           /* that it is about, if the command needs one */
    void *result;

    enum td_show show;
    int status;          /* 0, 1 for a finding, or 2 */
    char *message;       /* the whole text, for a command without a text() */
    char *complaint;     /* for standard error */
    bool moves_run;      /* `run` becomes the current one, and so does its rank */
    bool lists_problems; /* so they need not be reported as well */

    /* What it shows, for the selection and for the commands that act on the page before them: */
    td_id subject;
    const struct td_node *node;
    struct td_tensor *tensor;
    char *label; /* of the tensor */

    struct td_hit hit;                  /* of TD_SHOW_POSITION */
    char *pattern;                      /* of a search, */
    bool new_search, searched_backward; /* and how it went on from the match before */
    enum td_action action;              /* of TD_SHOW_ACTION */
    char *clipboard;
    char *arrows[TD_DO_OPEN + 1]; /* commands that the arrows and Enter run on this page, by action */
};

struct td_context; /* see execute.h */

struct td_call {
    const struct td_context *context;
    struct td_dump *dump;
    const struct td_arg *args;
    struct td_answer *answer;
    td_strings choices; /* the meanings of an ambiguous name */
    struct td_error *err;
};

/* On the screen, which page a command gets as the one before it. */
enum td_target {
    TD_ON_READY_OUTPUT, /* the output's, or none while a preview is on its way */
    TD_ON_OUTPUT,       /* the output's, after waiting for the preview */
    TD_ON_FOCUS,        /* that of the pane with the focus */
    TD_ON_LAST_SEARCH,  /* the one searched last; the focused one if the command is given a new pattern */
};

struct td_command {
    const char *name;
    const char *aliases; /* separated by spaces */
    const char *summary, *details;
    const char *example; /* shown by help, and run on the demo by the tests */
    struct td_param params[TD_MOST_PARAMS];
    bool needs_run; /* answer->run is loaded first: the current one, or that of --run and --rank */

    /* How its page behaves on the screen: */
    enum td_target target;
    bool wide;            /* it takes both panes' room */
    bool prose;           /* its long lines are broken */
    bool fits_height;     /* it is laid out again when the pane's height changes, as it is for the width */
    bool steered;         /* the arrows and Enter run answer->arrows */
    bool replaces_itself; /* a link to the same command replaces the page, and adds none to the history */
    bool grows;           /* it is made again when a followed dump has grown */

    size_t result_size;
    bool (*run)(struct td_call *call, void *result); /* `result` comes zeroed */
    RichTextLines *(*text)(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err);
    bool (*json)(const struct td_answer *answer, struct td_json *json, struct td_error *err); /* adds keys */
    void (*release)(void *result); /* also after a failed run() */
};

struct td_command_group {
    const char *title;
    const struct td_command *commands[12]; /* ends with NULL */
};
extern const struct td_command_group td_command_groups[]; /* ends with a NULL title */

extern const struct td_command *const td_help_command; /* what "COMMAND --help" runs */

#define TD_EACH_COMMAND(each) \
    for (const struct td_command_group *group = td_command_groups; group->title; group++) \
        for (const struct td_command *const *slot = group->commands, *(each); ((each) = *slot); slot++)

/* By name or alias. */
const struct td_command *td_command_find(const char *name, struct td_error *err);
/* The command whose one-character name starts `line` and needs no blank after it, or NULL. */
const struct td_command *td_prefix_command(const char *line);
/* The option that a word such as "-a", "--all" or "--al" names, or NULL. */
const struct td_param *td_param_find(const struct td_command *command, const char *word, size_t length);
/* Appends "print_tensor [-n N] ... TENSOR". */
void td_command_usage(const struct td_command *command, struct td_buffer *out);
/* Appends "-n, --number N". */
void td_param_usage(const struct td_param *param, struct td_buffer *out);

/* An answer with its command and arguments, not yet run. */
struct td_answer *td_parse_command(const char *line, struct td_error *err);
/* The same for words that a shell has split. */
struct td_answer *td_parse_words(const struct td_command *command, char *const *words, struct td_error *err);
/* The answer's command line again, without the parameters whose bits are set in `omit`. The caller frees it. */
char *td_answer_line(const struct td_answer *answer, unsigned omit);
struct td_answer *td_answer_ref(struct td_answer *answer);
void td_answer_unref(struct td_answer *answer);
/* The argument of the parameter with this name, or NULL if the command has none. */
const struct td_arg *td_answer_arg(const struct td_answer *answer, const char *name);
