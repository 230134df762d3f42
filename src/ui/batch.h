/* The front end without a screen: commands from -c or from standard input, answers on standard output. */
#pragma once

#include "ui/engine/execute.h"

struct td_batch_options {
    td_strings commands; /* if there are none, standard input is read */
    bool colour;
    bool to_standard_error; /* the answers go there */
};

/* Returns the exit status. */
int td_batch_run(struct td_context context, const struct td_batch_options *options);
/* One escaped line on standard error. `label` is "" or, say, "warning: ". */
void td_report(const char *label, const char *message);
