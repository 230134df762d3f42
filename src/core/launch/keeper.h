/* The keeper: a forked process that runs a command and outlives tensordbg, so that however tensordbg ends, no process
 * and no temporary file is left behind. It adopts the command's orphans. */
#pragma once

#include "core/base/error.h"

#include <signal.h>

struct td_keeper_options {
    char *const *command;
    td_strings environment; /* NAME=VALUE, added to ours */
    const char *scratch;    /* a folder to remove at the end, or NULL */
    sigset_t signal_mask;   /* the command's */
    /* If this file is named, the command is cut off from the terminal and what it prints goes there. */
    const char *output_path;
    bool echoes_output; /* and to standard error too */
    bool reads_input;   /* else its standard input is empty */
};

struct td_keeper {
    pid_t pid;
    int requests;
    int ending;          /* readable once the command and all that it started have ended */
    bool shares_signals; /* the command is in our process group, so it gets the terminal's signals by itself */
};

struct td_exit {
    int wait_status;
    int leftovers; /* processes that outlived the command, and had to be ended */
    bool killed;   /* on request, so the status is not the command's own */
};

/* As a shell gives it. */
int td_exit_status(const struct td_exit *ending);

/* A request is one of these, or the number of a signal to pass on. */
enum {
    TD_KEEPER_KILL = -1,
    TD_KEEPER_DETACH = -2, /* let the command outlive us */
    TD_KEEPER_FLUSH = -3,  /* store what has been printed so far */
};

/* Call it before any thread is started. Fails if the command cannot be run. */
bool td_keeper_start(struct td_keeper *keeper, const struct td_keeper_options *options, struct td_error *err);
/* Returns once the keeper has acted, or has ended. One thread at a time. */
void td_keeper_ask(const struct td_keeper *keeper, int request);
/* Waits for the end. Call it once. */
bool td_keeper_wait(const struct td_keeper *keeper, struct td_exit *ending, struct td_error *err);
/* Kills what still runs, unless it was detached. */
void td_keeper_close(const struct td_keeper *keeper);
