/* An option whose pattern matches from a name's start, as in tfdbg. If it matches none, but would further on, the
 * answer suggests the pattern that does. */
#pragma once

#include "core/base/pattern.h"
#include "ui/engine/command.h"

struct td_name_filter {
    int param;
    struct td_pattern *at_start, *anywhere; /* NULL if the option is not given */
    size_t matches, later_matches;
};

bool td_name_filter_open(struct td_call *call, int param, struct td_name_filter *filter);
/* True for every name if the option is not given. */
bool td_name_filter_passes(struct td_name_filter *filter, const char *name);
/* Makes the suggestion, and frees the filter. A zeroed one may be closed too. */
void td_name_filter_close(struct td_call *call, struct td_name_filter *filter);
