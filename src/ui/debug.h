/* tensordbg debug: start a command under the recorder, held, and give a front end its trace. */
#pragma once

#include "core/live/session.h"
#include "ui/engine/launch_options.h"

/* `args` are indexed by enum td_option. Returns the exit status. */
typedef int td_front_end(struct td_dump *dump, struct td_session *session, const struct td_arg *args);
/* `has_screen` says that the command must leave standard error alone. Returns the exit status. */
int td_debug_run(const struct td_launch *launch, bool has_screen, td_front_end *front_end);
