#include "core/launch/keeper.h"

#include "core/base/job.h"
#include "core/io/folder_tree.h"
#include "core/io/output.h"
#include "core/launch/process_tree.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TICK_MS = 50 };

/* After the command has ended, what it started may end by itself, then gets SIGTERM, and then SIGKILL. */
enum stage { RUNNING, LINGERING, TERMINATING, KILLING, GIVEN_UP };
static const double stage_seconds[GIVEN_UP + 1] = { [LINGERING] = 2, [TERMINATING] = 5, [KILLING] = 10 };

struct keeping {
    const struct td_keeper_options *options;
    pid_t command; /* 0 once it has ended */
    bool own_group, detached;
    int requests, printed; /* -1 once closed */
    struct td_output copies[2];
    enum stage stage;
    double deadline;
    struct td_exit ending;
};

static int redirect_output(struct keeping *self, posix_spawn_file_actions_t *actions)
{
    int ends[2];
    self->copies[0].fd = open(self->options->output_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    self->copies[1].fd = self->options->echoes_output ? STDERR_FILENO : -1;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    self->printed = ends[0];
    posix_spawn_file_actions_adddup2(actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(actions, ends[1], STDERR_FILENO);
    if (!self->options->reads_input)
        posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    return ends[1];
}

/* Returns 0 or an errno. */
static int spawn(struct keeping *self)
{
    const struct td_keeper_options *options = self->options;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t restored;
    posix_spawn_file_actions_init(&actions);
    int output = options->output_path ? redirect_output(self, &actions) : -1;
    if (options->output_path && output < 0)
        return errno;
    sigemptyset(&restored);
    sigaddset(&restored, SIGXFSZ); /* which main() ignores */
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &restored);
    posix_spawnattr_setsigmask(&attributes, &options->signal_mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK |
                                              (self->own_group ? POSIX_SPAWN_SETSID : 0));
    for (size_t i = 0; i < options->environment.count; i++)
        putenv(options->environment.items[i]);
    int failure = posix_spawnp(&self->command, *options->command, &actions, &attributes, options->command, environ);
    close(output);
    return failure;
}

/* A copy that cannot be written is dropped, so a full disk never reaches the command. */
static void copy_output(struct keeping *self)
{
    int waiting;
    struct td_error ignored;
    if (self->printed < 0 || ioctl(self->printed, FIONREAD, &waiting) != 0 || !waiting)
        return;
    char *bytes = td_malloc(waiting);
    ssize_t length = read(self->printed, bytes, waiting);
    for (size_t i = 0; i < TD_COUNT(self->copies) && length > 0; i++) {
        td_buffer_add(&self->copies[i].pending, bytes, length);
        td_output_flush(&self->copies[i], &ignored);
    }
    free(bytes);
}

static void enter(struct keeping *self, enum stage stage)
{
    if (stage <= self->stage)
        return;
    self->stage = stage;
    self->deadline = td_now() + stage_seconds[stage];
    if (stage == TERMINATING)
        self->ending.leftovers = td_signal_descendants(SIGTERM);
    self->ending.killed |= stage == KILLING && self->command;
}

static void take_request(struct keeping *self)
{
    int request;
    if (recv(self->requests, &request, sizeof request, 0) != sizeof request) {
        self->requests = -1;
        request = self->detached ? TD_KEEPER_DETACH : TD_KEEPER_KILL;
    }
    /* A terminal sends these to a whole group. The others are for the command, which tells its workers. */
    bool to_group = self->own_group && (request == SIGINT || request == SIGQUIT || request == SIGHUP);
    if (request == TD_KEEPER_KILL)
        enter(self, KILLING);
    else if (request == TD_KEEPER_DETACH)
        self->detached = true;
    else if (request == TD_KEEPER_FLUSH)
        copy_output(self);
    else if (self->command)
        kill(to_group ? -self->command : self->command, request);
    send(self->requests, &request, sizeof request, MSG_NOSIGNAL);
}

/* Returns whether any child is left. */
static bool reap(struct keeping *self)
{
    int status;
    pid_t child;
    while ((child = waitpid(-1, &status, WNOHANG)) > 0) {
        if (child != self->command)
            continue;
        self->command = 0;
        self->ending.wait_status = status;
        enter(self, WIFSIGNALED(status) ? TERMINATING : LINGERING);
    }
    return child == 0;
}

static void watch(struct keeping *self)
{
    sigset_t deaths;
    sigemptyset(&deaths);
    sigaddset(&deaths, SIGCHLD);
    int children = signalfd(-1, &deaths, SFD_NONBLOCK);
    while (reap(self) && self->stage != GIVEN_UP) {
        struct pollfd sources[] = { { self->requests, POLLIN }, { self->printed, POLLIN }, { children, POLLIN } };
        struct signalfd_siginfo death;
        poll(sources, TD_COUNT(sources), self->stage == RUNNING && children >= 0 ? -1 : TICK_MS);
        while (read(children, &death, sizeof death) > 0)
            continue;
        copy_output(self);
        if (sources[1].revents == POLLHUP)
            self->printed = -1;
        if (sources[0].revents)
            take_request(self);
        if (self->stage != RUNNING && td_now() > self->deadline)
            enter(self, self->stage + 1);
        if (self->stage == KILLING)
            td_kill_descendants();
        if (self->stage == KILLING && self->command) /* for want of /proc */
            kill(self->command, SIGKILL);
    }
    copy_output(self);
}

static _Noreturn void keep(struct keeping *self, int ending_fd)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_NAME, "td-keeper"); /* so that it can clean up after "killall tensordbg" */
    if (self->own_group)
        setsid();
    int failure = spawn(self);
    close(STDIN_FILENO); /* pipes must close when the command closes them, and not wait for a detached one */
    close(STDOUT_FILENO);
    if (!self->options->echoes_output)
        close(STDERR_FILENO);
    send(self->requests, &failure, sizeof failure, MSG_NOSIGNAL);
    if (!failure)
        watch(self);
    if (self->options->scratch)
        td_remove_tree(self->options->scratch);
    _exit(write(ending_fd, &self->ending, sizeof self->ending) < 0);
}

int td_exit_status(const struct td_exit *ending)
{
    enum { SIGNAL_BASE = 128 };
    int status = ending->killed ? 0 : ending->wait_status;
    return WIFSIGNALED(status) ? SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

static bool has_terminal(void)
{
    int fd = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 && close(fd) == 0;
}

bool td_keeper_start(struct td_keeper *keeper, const struct td_keeper_options *options, struct td_error *err)
{
    int requests[2], ending[2], failure = ECHILD;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, requests) != 0 || pipe2(ending, O_CLOEXEC) != 0)
        return td_fail_errno(err, "cannot run %s", *options->command);
    /* Only our own group may read the terminal. Elsewhere a group apart spares the command a signal that is sent to
     * ours from coming twice. */
    bool own_group = options->output_path || !has_terminal();
    *keeper = (struct td_keeper){ fork(), requests[0], ending[0], !own_group };
    if (!keeper->pid) {
        close(requests[0]);
        keep(&(struct keeping){ options, .own_group = own_group, .requests = requests[1], .printed = -1 }, ending[1]);
    }
    failure = keeper->pid < 0 ? errno : failure;
    close(requests[1]);
    close(ending[1]);
    if (recv(keeper->requests, &failure, sizeof failure, 0) > 0 && !failure)
        return true;
    td_keeper_close(keeper);
    if (keeper->pid > 0)
        waitpid(keeper->pid, NULL, 0); /* until it has cleaned up */
    errno = failure;
    if (failure == ENOENT && !strchr(*options->command, '/'))
        return td_fail(err, "cannot run %s: no such command", *options->command);
    return td_fail_errno(err, "cannot run %s", *options->command);
}

void td_keeper_ask(const struct td_keeper *keeper, int request)
{
    if (send(keeper->requests, &request, sizeof request, MSG_NOSIGNAL) > 0)
        while (recv(keeper->requests, &request, sizeof request, 0) < 0 && errno == EINTR)
            continue;
}

bool td_keeper_wait(const struct td_keeper *keeper, struct td_exit *ending, struct td_error *err)
{
    ssize_t got;
    while ((got = read(keeper->ending, ending, sizeof *ending)) < 0 && errno == EINTR)
        continue;
    waitpid(keeper->pid, NULL, 0);
    return got == sizeof *ending || td_fail(err, "the process that watched the command was killed; it may still run");
}

void td_keeper_close(const struct td_keeper *keeper)
{
    close(keeper->requests);
    close(keeper->ending);
}
