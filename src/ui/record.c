#include "ui/record.h"

#include "core/readers/open.h"
#include "format/labels.h"
#include "ui/batch.h"

#include <sys/wait.h>
#include <unistd.h>

TD_PRINTF(1) static void say(const char *format, ...)
{
    struct td_buffer text = { 0 };
    va_list args;
    va_start(args, format);
    td_buffer_vprintf(&text, format, args);
    va_end(args);
    td_report("", text.data);
    td_buffer_free(&text);
}

bool td_record_begin(const struct td_launch *launch, struct td_recording *recording, struct td_keeper_options *process,
                     struct td_error *err)
{
    process->command = launch->command;
    return td_trace_folder_claim(&recording->folder, launch->output, launch->command, err) &&
           td_recording_prepare(recording, &launch->recorder, process, err);
}

static void explain_empty_trace(const struct td_launch *launch, const struct td_recording *recording, bool blank)
{
    const char *option = td_isolating_option(launch->command);
    if (recording->obstacle)
        say("nothing was recorded: %s", recording->obstacle);
    else if (blank)
        say("nothing was recorded: the recorder could not write in %s; is the disk full?", recording->folder.name);
    else if (option)
        say("nothing was recorded: with %s, Python does not load the recorder from PYTHONPATH; leave that out, or use "
            "tensordbg.record() in the script",
            option);
    else if (recording->ending.wait_status)
        say("nothing was recorded before that");
    else
        say("nothing was recorded: %s imported neither PyTorch (torch) nor JAX, or ran none of their ops, in a Python "
            "that got our PYTHONPATH (-I, -E and -S ignore it)",
            *launch->command);
}

int td_record_outcome(const struct td_launch *launch, const struct td_recording *recording,
                      struct td_trace_progress progress)
{
    const char *program = *launch->command;
    int ending = recording->ending.killed ? 0 : recording->ending.wait_status, leftovers = recording->ending.leftovers;
    int status = td_exit_status(&recording->ending);
    if (WIFSIGNALED(ending))
        say("%s was ended by signal %d (%s)", program, WTERMSIG(ending), strsignal(WTERMSIG(ending)));
    else if (status)
        say("%s failed with status %d", program, status);
    if (leftovers)
        say("ended %d process%s that %s left behind", leftovers, leftovers > 1 ? "es" : "", program);
    if (progress.harm)
        return 1;
    if (progress.processes || (recording->ending.killed && !recording->obstacle))
        return status;
    explain_empty_trace(launch, recording, progress.blank);
    return status ? status : 2;
}

void td_record_name_trace(const struct td_recording *recording)
{
    struct td_buffer trace = { 0 };
    td_quote(&trace, recording->folder.name);
    say("open the trace with: tensordbg %s", trace.data);
    td_buffer_free(&trace);
}

static void print_why(const char *trace, struct td_layout layout, bool colour)
{
    struct td_error err;
    struct td_context context = { .layout = layout, .selected = TD_NO_ID, .settings = td_settings_load(&err) };
    char *why = "why";
    if ((context.dump = td_dump_open(trace, false, &err)))
        td_batch_run(context, &(struct td_batch_options){ { &why, 1 }, colour, .to_standard_error = true });
    else
        td_report("", err.message);
    td_dump_unref(context.dump);
    td_settings_free(context.settings);
}

static int report(const struct td_launch *launch, const struct td_recording *recording,
                  struct td_trace_progress progress, struct td_layout layout, bool colour)
{
    int status = td_record_outcome(launch, recording, progress);
    if (!progress.processes)
        return status;
    if (recording->ending.killed)
        say("stopped %s at the first harm; --keep-going lets it run on", *launch->command);
    print_why(recording->folder.name, layout, colour);
    td_record_name_trace(recording);
    if (status && !progress.harm && progress.processes > 1)
        say("there \"ranks\" shows where each rank was, and any collective that they waited in");
    return status;
}

int td_record_run(const struct td_launch *launch, struct td_layout layout, bool colour)
{
    struct td_error err, obstacle;
    struct td_recording recording = { 0 };
    struct td_keeper_options process = { 0 };
    struct td_trace_progress progress = { 0 };
    bool recorded = td_record_begin(launch, &recording, &process, &obstacle);
    bool refused = !recording.folder.claimed && !recording.folder.full;
    int status = 2;
    recording.obstacle = recorded ? NULL : obstacle.message;
    if (recorded)
        say(recording.folder.joined ? "joining the job that records into %s" : "recording into %s",
            recording.folder.name);
    else /* the recorder's own failure is no reason to lose a place in a queue */
        say(refused ? "%s" : "warning: %s; the command runs unrecorded", obstacle.message);
    if (!refused && td_recording_run(&recording, &process, &err)) {
        progress = recorded ? td_trace_folder_progress(&recording.folder) : progress;
        status = report(launch, &recording, progress, layout, colour);
    } else if (!refused) {
        td_report("", err.message);
    }
    td_recording_unprepare(&process);
    td_trace_folder_release(&recording.folder);
    int ending = recording.ending.wait_status;
    if (!progress.harm && WIFSIGNALED(ending) &&
        WTERMSIG(ending) == recording.signal) { /* so that a shell's loop stops too */
        signal(recording.signal, SIG_DFL);
        raise(recording.signal);
    }
    return status;
}
