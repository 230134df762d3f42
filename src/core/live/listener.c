/* The session's thread: it accepts the job's processes, reads their messages, and sees the job end. */
#include "core/base/text.h"
#include "core/live/messages.h"
#include "core/live/session_private.h"
#include "core/live/values.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { BELL, ENDING, SOCKET, FIRST_PEER };
enum { READ_SIZE = 1 << 16, LONGEST_MESSAGE = 256 << 20, DEADLINE_TICK_MS = 50 };

bool td_session_listen(struct td_session *session, struct td_error *err)
{
    struct sockaddr_un address = { AF_UNIX };
    int folder = open(session->recording->folder.path, O_PATH | O_CLOEXEC);
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/live", folder); /* its own may be too long */
    session->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    mode_t mask = umask(0177);
    bool ok = (bind(session->socket, (struct sockaddr *)&address, sizeof address) == 0 &&
               listen(session->socket, SOMAXCONN) == 0 && pipe2(session->bell, O_NONBLOCK | O_CLOEXEC) == 0) ||
              td_fail_errno(err, "cannot make the socket %s/live", session->recording->folder.name);
    umask(mask);
    close(folder);
    return ok;
}

void td_session_ring(struct td_session *session)
{
    int saved = errno;
    while (write(session->bell[1], "", 1) < 0 && errno == EINTR)
        continue;
    errno = saved;
}

/* These return whether the connection stays among the peers. */
static bool take_line(struct td_session *session, struct td_peer *peer, const char *line, size_t length)
{
    cJSON *message = cJSON_ParseWithLength(line, length);
    const char *process = td_json_member_text(message, "process");
    bool stays = message && (peer->process || process);
    if (stays && peer->process) {
        td_session_take_message(session, peer, message);
    } else if (stays && td_equal(td_json_member_text(message, "purpose"), "values")) {
        td_live_values_add(session->values, process, peer->fd);
        peer->fd = -1;
        stays = false;
    } else if (stays) {
        peer->process = td_strdup(process);
    }
    cJSON_Delete(message);
    return stays;
}

static bool read_peer(struct td_session *session, struct td_peer *peer)
{
    char bytes[READ_SIZE];
    struct td_buffer *received = &peer->received;
    ssize_t got = recv(peer->fd, bytes, sizeof bytes, MSG_DONTWAIT);
    if (got <= 0)
        return got < 0 && (errno == EAGAIN || errno == EINTR);
    size_t used = 0, searched = received->length;
    bool stays = true;
    td_buffer_add(received, bytes, got);
    for (char *end; stays && (end = memchr(received->data + searched, '\n', received->length - searched));) {
        stays = take_line(session, peer, received->data + used, end - received->data - used);
        searched = used = end + 1 - received->data;
    }
    td_buffer_splice(received, 0, used, "", 0);
    return stays && received->length < LONGEST_MESSAGE;
}

static void drop_peer(struct td_session *session, size_t index)
{
    struct td_peer *peer = session->peers.items[index];
    if (peer->process)
        td_live_values_drop(session->values, peer->process);
    close(peer->fd);
    td_buffer_free(&peer->received);
    free(peer->process);
    free(peer->module);
    free(peer);
    session->peers.items[index] = TD_POP(session->peers);
}

static void accept_peers(struct td_session *session)
{
    for (int fd; (fd = accept4(session->socket, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
        TD_PUSH(session->peers, TD_NEW(struct td_peer, .fd = fd));
}

/* A process runs on once its connection is closed. The keeper has a copy of the socket, so closing would not do. */
static void let_go(struct td_session *session)
{
    unlink(session->socket_path);
    shutdown(session->socket, SHUT_RDWR);
    accept_peers(session);
    while (session->peers.count)
        drop_peer(session, 0);
}

static void see_end(struct td_session *session)
{
    struct td_error ignored;
    struct td_exit ending;
    if (!td_keeper_wait(&session->recording->keeper, &ending, &ignored))
        ending = (struct td_exit){ .wait_status = SIGKILL };
    session->status.ending = ending;
    session->status.stop = (struct td_job_stop){ TD_STOP_END, session->status.step };
    let_go(session);
    td_session_enter(session, TD_JOB_ENDED);
}

static void take_events(struct td_session *session, const struct pollfd *sources, size_t count)
{
    char rings[64];
    while (read(session->bell[0], rings, sizeof rings) > 0)
        continue;
    for (size_t i = count; i-- > FIRST_PEER;)
        if (sources[i].revents && !read_peer(session, session->peers.items[i - FIRST_PEER]))
            drop_peer(session, i - FIRST_PEER);
    if (sources[SOCKET].revents)
        accept_peers(session);
    if (sources[ENDING].revents)
        see_end(session);
    else if (session->status.state == TD_JOB_DETACHED)
        let_go(session);
    else
        td_session_review(session);
}

void td_session_run_listener(void *argument)
{
    struct td_session *session = argument;
    TD_LIST(struct pollfd) sources = { 0 };
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    pthread_mutex_lock(&session->lock);
    while (session->status.state != TD_JOB_ENDED && !(session->status.state == TD_JOB_DETACHED && session->closing)) {
        int timeout = session->deadline || session->status.state == TD_JOB_HOLDING ? DEADLINE_TICK_MS : -1;
        sources.count = 0;
        TD_PUSH(sources, (struct pollfd){ session->bell[0], POLLIN });
        TD_PUSH(sources, (struct pollfd){ session->recording->keeper.ending, POLLIN });
        TD_PUSH(sources, (struct pollfd){ session->status.state == TD_JOB_DETACHED ? -1 : session->socket, POLLIN });
        for (size_t i = 0; i < session->peers.count; i++)
            TD_PUSH(sources, (struct pollfd){ session->peers.items[i]->fd, POLLIN });
        pthread_mutex_unlock(&session->lock);
        poll(sources.items, sources.count, timeout);
        pthread_mutex_lock(&session->lock);
        take_events(session, sources.items, sources.count);
    }
    let_go(session);
    pthread_mutex_unlock(&session->lock);
    free(sources.items);
}
