/* tensordbg record: run a command under the recorder, and say what came of it. */
#pragma once

#include "ui/engine/launch_options.h"

/* Claims the trace's folder and prepares `process`. */
bool td_record_begin(const struct td_launch *launch, struct td_recording *recording, struct td_keeper_options *process,
                     struct td_error *err);
/* Says how the command ended if that is worth a word, and why nothing was recorded if so. Returns the exit status. */
int td_record_outcome(const struct td_launch *launch, const struct td_recording *recording,
                      struct td_trace_progress progress);
void td_record_name_trace(const struct td_recording *recording);
/* Returns the exit status. `layout` and `colour` are those of standard error. */
int td_record_run(const struct td_launch *launch, struct td_layout layout, bool colour);
