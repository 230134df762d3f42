/* The command lines that run a program: tensordbg record [OPTION]... -- COMMAND..., and the same with debug. */
#pragma once

#include "core/launch/recording.h"
#include "ui/engine/command.h"

extern const struct td_command *const td_launchers[]; /* ends with NULL */
/* "record", of "tensordbg record". */
const char *td_launcher_word(const struct td_command *launcher);

struct td_launch {
    struct td_answer *options; /* NULL if the words name a dump to open */
    char *const *command;      /* empty only with --help */
    const char *output;
    struct td_recorder_options recorder;
    struct td_arg front_end_args[TD_MOST_PARAMS]; /* borrowed from `options`, by enum td_option */
};

/* `words` are the program's arguments. Release launch->options whether or not this fails. */
bool td_parse_launch(char *const *words, struct td_launch *launch, struct td_error *err);
