#include "ui/debug.h"

#include "core/io/folder_tree.h"
#include "core/readers/open.h"
#include "ui/batch.h"
#include "ui/engine/options.h"
#include "ui/record.h"

#include <unistd.h>

static int run_session(const struct td_launch *launch, struct td_recording *recording, struct td_session *session,
                       td_front_end *front_end)
{
    struct td_error err;
    struct td_dump *dump = td_dump_open(recording->folder.name, true, &err);
    if (dump)
        td_session_serve(session, dump);
    else
        td_report("", err.message);
    int status = dump ? front_end(dump, session, launch->front_end_args) : 2;
    bool detached = td_session_status(session).state == TD_JOB_DETACHED;
    td_dump_unref(dump);
    td_session_close(session);
    recording->ending.killed |= detached; /* so its status is none of ours */
    struct td_trace_progress progress = td_trace_folder_progress(&recording->folder);
    recording->folder.in_use = detached || progress.processes;
    char *output = td_sprintf("%s/output", recording->folder.path);
    if (!recording->folder.in_use)
        unlink(output);
    free(output);
    int outcome = td_record_outcome(launch, recording, progress);
    if (recording->folder.in_use)
        td_record_name_trace(recording);
    return status == 2 || !outcome ? status : outcome;
}

int td_debug_run(const struct td_launch *launch, bool has_screen, td_front_end *front_end)
{
    struct td_error err;
    struct td_recording recording = { 0 };
    struct td_keeper_options process = { .echoes_output = !has_screen,
                                         .reads_input = launch->front_end_args[TD_OPT_COMMAND].text };
    struct td_session *session = td_record_begin(launch, &recording, &process, &err)
                                     ? td_session_start(&recording, &process, !launch->recorder.keep_going, &err)
                                     : NULL;
    if (!session)
        td_report("", err.message);
    if (!session && process.scratch)
        td_remove_tree(process.scratch);
    int status = session ? run_session(launch, &recording, session, front_end) : 2;
    td_recording_unprepare(&process);
    td_trace_folder_release(&recording.folder);
    return status;
}
