/* The program's own command line. One table drives its parsing, --help, the man page and the shell completions. */
#pragma once

#include "ui/engine/command.h"

enum td_option {
    TD_OPT_COMMAND,
    TD_OPT_JSON,
    TD_OPT_WIDTH,
    TD_OPT_COLOR,
    TD_OPT_THREADS,
    TD_OPT_FOLLOW,
    TD_OPT_DTYPE,
    TD_OPT_SHAPE,
    TD_OPT_DEMO,
    TD_OPT_PYTORCH_DEMO,
    TD_OPT_DUMP_DIR,
    TD_OPT_UI_TYPE,
    TD_OPT_HELP,
    TD_OPT_VERSION,
    TD_OPT_PATH,
};

/* Its params are indexed by enum td_option. */
extern const struct td_command td_program;
extern const char td_version[];
