#include "core/launch/recording.h"

#include "core/base/job.h"
#include "core/base/text.h"
#include "core/launch/recorder_files.h"

#include <cjson/cJSON.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum { POLL_MS = 50 };

/* How long the other ranks get to end their step. One that waits in a collective never will. */
static const double GRACE_SECONDS = 5;

static cJSON *bound(int64_t number)
{
    return number == TD_UNBOUNDED ? cJSON_CreateNull() : cJSON_CreateNumber((double)number);
}

static char *options_variable(const struct td_recorder_options *options, const char *folder)
{
    cJSON *json = cJSON_CreateObject(), *steps = options->has_steps ? cJSON_CreateArray() : cJSON_CreateNull();
    if (options->has_steps) {
        cJSON_AddItemToArray(steps, bound(options->first_step));
        cJSON_AddItemToArray(steps, bound(options->end_step));
    }
    cJSON_AddStringToObject(json, "folder", folder);
    cJSON_AddBoolToObject(json, "watch", options->watch);
    cJSON_AddItemToObject(json, "steps", steps);
    cJSON_AddItemToObject(json, "keep", bound(options->keep));
    cJSON_AddBoolToObject(json, "keep_going", options->keep_going || options->live);
    cJSON_AddItemToObject(json, "values", options->values ? cJSON_CreateString(options->values) : cJSON_CreateNull());
    if (options->live)
        cJSON_AddTrueToObject(json, "live");
    char *text = cJSON_PrintUnformatted(json);
    if (!text)
        td_out_of_memory();
    char *variable = td_sprintf("TENSORDBG_RECORD=%s", text);
    free(text);
    cJSON_Delete(json);
    return variable;
}

/* These hand our environment to other machines, where our temporary folder is not. */
static bool reaches_other_machines(char *const *command)
{
    bool found = getenv("SLURM_JOB_ID");
    for (; *command; command++)
        found |= td_word_in(td_base_name(*command), "srun mpirun mpiexec deepspeed horovodrun");
    return found;
}

bool td_recording_prepare(const struct td_recording *recording, const struct td_recorder_options *options,
                          struct td_keeper_options *process, struct td_error *err)
{
    const char *folder = recording->folder.path, *rest = td_or(getenv("PYTHONPATH"), "");
    if (!(process->scratch = td_recorder_unpack(folder, reaches_other_machines(process->command), err)))
        return false;
    TD_PUSH(process->environment, td_sprintf("PYTHONPATH=%s%s%s", process->scratch, *rest ? ":" : "", rest));
    TD_PUSH(process->environment, options_variable(options, folder));
    return true;
}

void td_recording_unprepare(struct td_keeper_options *process)
{
    td_strings_free(&process->environment);
    free((char *)process->scratch);
}

static void pass_signals_on(struct td_recording *recording, int signals)
{
    for (struct signalfd_siginfo info; read(signals, &info, sizeof info) == sizeof info;) {
        bool typed = info.ssi_code == SI_KERNEL && (info.ssi_signo == SIGINT || info.ssi_signo == SIGQUIT);
        recording->signal = (int)info.ssi_signo;
        if (!typed || !recording->keeper.shares_signals)
            td_keeper_ask(&recording->keeper, recording->signal);
    }
}

static void supervise(struct td_recording *recording, int signals)
{
    bool recorded = !recording->obstacle;
    struct pollfd sources[] = { { recording->keeper.ending, POLLIN }, { signals, POLLIN } };
    for (double deadline = 0; !sources[0].revents;) {
        poll(sources, TD_COUNT(sources), recorded ? POLL_MS : -1);
        pass_signals_on(recording, signals);
        if (!recorded || !td_trace_folder_wants_stop(&recording->folder))
            continue;
        struct td_trace_progress progress = td_trace_folder_progress(&recording->folder);
        deadline = deadline ? deadline : td_now() + GRACE_SECONDS;
        if (progress.ended == progress.processes || td_now() > deadline)
            td_keeper_ask(&recording->keeper, TD_KEEPER_KILL);
    }
}

bool td_recording_run(struct td_recording *recording, struct td_keeper_options *process, struct td_error *err)
{
    static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU };
    sigset_t passed_on;
    sigemptyset(&passed_on);
    for (size_t i = 0; i < TD_COUNT(numbers); i++)
        sigaddset(&passed_on, numbers[i]);
    sigprocmask(SIG_BLOCK, &passed_on, &process->signal_mask);
    int signals = signalfd(-1, &passed_on, SFD_NONBLOCK | SFD_CLOEXEC);
    bool ok = td_keeper_start(&recording->keeper, process, err);
    if (ok) {
        supervise(recording, signals);
        ok = td_keeper_wait(&recording->keeper, &recording->ending, err);
        pass_signals_on(recording, signals);
        td_keeper_close(&recording->keeper);
    }
    close(signals);
    sigprocmask(SIG_SETMASK, &process->signal_mask, NULL);
    return ok;
}

const char *td_isolating_option(char *const *command)
{
    while (*command && !td_starts(td_base_name(*command), "python"))
        command++;
    for (command += *command != NULL; *command && **command == '-'; command++) {
        size_t flags = strcspn(*command + 1, "cmWX-") + 1; /* what follows those is a value */
        if (strcspn(*command, "IES") < flags)
            return *command;
        if (strchr("cm", (*command)[flags]) && (*command)[flags])
            break;
        command += td_word_in(*command, "-W -X") && command[1];
    }
    return NULL;
}
