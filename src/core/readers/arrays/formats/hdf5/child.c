/* Starting a child with an HDF5 file open, and talking to it over a socket pair. */
#include "core/readers/arrays/formats/hdf5/child.h"

#include "core/base/job.h"
#include "core/readers/arrays/formats/hdf5/lzf.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { POLL_MILLISECONDS = 50, CACHE_SLOTS = 10007, READ_ONLY = 0 };

/* These three are set in a child only. */
static int parent_socket;
static char *mapping;
static size_t mapping_size;

/* The library cannot open a part of a file, such as a member of an archive, but it can take an image in memory. With
 * these callbacks it uses the mapped file in place. */
static void *use_image(size_t size, int operation, void *image)
{
    return image;
}

static void *skip_copy(void *to, const void *from, size_t size, int operation, void *image)
{
    return to == from ? to : NULL;
}

static void *refuse_resize(void *block, size_t size, int operation, void *image)
{
    return NULL;
}

static int keep_image(void *block, int operation, void *image)
{
    return 0;
}

static void *share_context(void *image)
{
    return image;
}

static int keep_context(void *image)
{
    return 0;
}

static td_hid open_image(const char *path, struct td_hdf5_image image, size_t cache_bytes)
{
    mapping_size = image.offset + image.size;
    mapping = mmap(NULL, mapping_size, PROT_READ, MAP_SHARED, open(path, O_RDONLY | O_NONBLOCK), 0);
    if (mapping == MAP_FAILED || td_h5.H5open() < 0)
        return -1;
    void *start = mapping + image.offset;
    void *callbacks[] = { use_image, skip_copy, refuse_resize, keep_image, share_context, keep_context, start };
    td_h5.H5Eset_auto2(TD_H5_DEFAULT, NULL, NULL);
    td_hdf5_register_lzf();
    td_hid access = td_h5.H5Pcreate(*td_h5.file_access_class);
    td_h5.H5Pset_fapl_core(access, 1, false);
    td_h5.H5Pset_file_image_callbacks(access, callbacks);
    td_h5.H5Pset_file_image(access, start, image.size);
    td_h5.H5Pset_cache(access, 0, CACHE_SLOTS, cache_bytes, 1);
    return td_h5.H5Fopen("/dev/null/image", READ_ONLY, access); /* an image's name must be no file's */
}

static void restart_timer(void)
{
    setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_sec = TD_HDF5_SECONDS }, NULL);
}

/* The parent's handlers would restore its terminal, and the library's complaints would land on its screen. */
static void detach_from_terminal(void)
{
    static const int fatal[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGPROF };
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < TD_COUNT(fatal); i++) {
        signal(fatal[i], SIG_DFL);
        sigdelset(&blocked, fatal[i]);
    }
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
    td_on_out_of_memory(abort);
    parent_socket = fcntl(parent_socket, F_DUPFD, STDERR_FILENO + 1);
    for (int null = open("/dev/null", O_RDWR), fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
}

bool td_hdf5_child_start(struct td_hdf5_child *child, const char *path, struct td_hdf5_image image, size_t cache_bytes,
                         td_hdf5_work *work, const void *context, struct td_error *err)
{
    /* One at a time, so that no child inherits the far end of another's socket and hides its death. */
    static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;
    int ends[2] = { -1, -1 };
    if (!td_hdf5_load(err))
        return td_fail_in(err, "%s", path);
    pthread_mutex_lock(&starting);
    pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (pid == 0) {
        close(ends[0]);
        parent_socket = ends[1];
        detach_from_terminal();
        restart_timer();
        work(open_image(path, image, cache_bytes), context);
        _exit(0);
    }
    bool ok = pid > 0 || td_fail_errno(err, "%s: cannot start a process to read it", path);
    close(ends[1]);
    pthread_mutex_unlock(&starting);
    if (ok)
        *child = (struct td_hdf5_child){ pid, ends[0], path };
    else
        close(ends[0]);
    return ok;
}

static bool fail_as_dead(const struct td_hdf5_child *child, struct td_error *err)
{
    return td_fail(err, "%s: corrupt: libhdf5 crashed on it, or passed the limit of %d seconds", child->path,
                   TD_HDF5_SECONDS);
}

bool td_hdf5_child_send(struct td_hdf5_child *child, const void *bytes, size_t length, struct td_error *err)
{
    return send(child->socket, bytes, length, MSG_NOSIGNAL) == (ssize_t)length || fail_as_dead(child, err);
}

bool td_hdf5_child_receive(struct td_hdf5_child *child, void *out, size_t length, struct td_error *err)
{
    for (size_t done = 0; done < length;) {
        if (!td_job_poll(err))
            return false;
        if (poll(&(struct pollfd){ child->socket, POLLIN }, 1, POLL_MILLISECONDS) <= 0)
            continue;
        ssize_t got = read(child->socket, (char *)out + done, length - done);
        if (got <= 0)
            return fail_as_dead(child, err);
        done += got;
    }
    return true;
}

void td_hdf5_child_stop(struct td_hdf5_child *child)
{
    if (!child->pid)
        return;
    kill(child->pid, SIGKILL);
    close(child->socket);
    while (waitpid(child->pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    child->pid = 0;
}

void td_hdf5_answer(const void *bytes, size_t length)
{
    if (send(parent_socket, bytes, length, MSG_NOSIGNAL) != (ssize_t)length)
        _exit(0);
    restart_timer();
}

void td_hdf5_await(void *out, size_t length)
{
    madvise(mapping, mapping_size, MADV_DONTNEED); /* what was read must not stay in this process's memory */
    if (recv(parent_socket, out, length, MSG_WAITALL) != (ssize_t)length)
        _exit(0);
}
