#include "core/live/values.h"

#include "core/base/job.h"
#include "core/base/map.h"
#include "core/base/text.h"
#include "core/dump/provenance.h"
#include "core/dump/ranks.h"
#include "core/live/messages.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

enum { BLOCK_SIZE = 16 << 10, CACHED_BLOCKS = 512, LARGEST_REQUEST = 4 << 20, LONGEST_TEXT = 4096 };
enum { POLL_MS = 20, SILENCE_MS = 2000 };

/* One request at a time is under way on it. */
struct connection {
    td_refs refs;
    pthread_mutex_t lock;
    int fd;
    bool unanswered; /* the wait for the last reply was cancelled */
};

struct block {
    uint64_t tensor, number; /* the first is a serial from 1 */
    char bytes[BLOCK_SIZE];
};

struct td_live_values {
    pthread_mutex_t lock;
    struct td_map connections; /* by process */
    _Atomic uint64_t tensors;
    struct block *cache[CACHED_BLOCKS]; /* so that drawing a page again never waits for the job */
};

/* The memory that a tensor's strides span. */
struct live_bytes {
    struct td_bytes base;
    struct td_live_values *values;
    struct connection *connection;
    cJSON *identity;
    uint64_t serial;
};

struct reply_head {
    uint32_t refused, length;
};

static void release_connection(void *pointer)
{
    struct connection *connection = pointer;
    if (!connection || !td_refs_drop(&connection->refs))
        return;
    close(connection->fd);
    free(connection);
}

struct td_live_values *td_live_values_new(void)
{
    return TD_NEW(struct td_live_values, .lock = PTHREAD_MUTEX_INITIALIZER);
}

void td_live_values_free(struct td_live_values *values)
{
    for (size_t i = 0; i < CACHED_BLOCKS; i++)
        free(values->cache[i]);
    td_map_free(&values->connections, release_connection);
    free(values);
}

static void replace_connection(struct td_live_values *values, const char *process, struct connection *connection)
{
    pthread_mutex_lock(&values->lock);
    struct connection *old = td_map_get(&values->connections, process);
    td_map_put(&values->connections, process, connection);
    pthread_mutex_unlock(&values->lock);
    if (old)
        shutdown(old->fd, SHUT_RDWR);
    release_connection(old);
}

void td_live_values_add(struct td_live_values *values, const char *process, int fd)
{
    replace_connection(values, process, TD_NEW(struct connection, .lock = PTHREAD_MUTEX_INITIALIZER, .fd = fd));
}

void td_live_values_drop(struct td_live_values *values, const char *process)
{
    replace_connection(values, process, NULL);
}

static bool fail_as_lost(struct td_error *err)
{
    return td_fail(err, "its process has ended, or was detached");
}

/* With a NULL `out` the bytes are thrown away. */
static bool receive(int fd, char *out, size_t length, struct td_error *err)
{
    char waste[BLOCK_SIZE];
    while (length) {
        ssize_t got = recv(fd, out ? out : waste, out ? length : TD_MIN(length, sizeof waste), MSG_DONTWAIT);
        if (!got || (got < 0 && errno != EAGAIN && errno != EINTR))
            return fail_as_lost(err);
        /* Half a reply cannot be taken up again, so only a process that has fallen silent is given up. */
        if (got < 0 && !poll(&(struct pollfd){ fd, POLLIN }, 1, SILENCE_MS) && !td_job_poll(err)) {
            shutdown(fd, SHUT_RDWR);
            return false;
        }
        length -= TD_MAX(got, 0);
        out = out ? out + TD_MAX(got, 0) : NULL;
    }
    return true;
}

static bool receive_head(struct connection *connection, struct reply_head *head, struct td_error *err)
{
    connection->unanswered = true;
    while (poll(&(struct pollfd){ connection->fd, POLLIN }, 1, POLL_MS) <= 0)
        if (!td_job_poll(err))
            return false;
    connection->unanswered = false;
    return receive(connection->fd, (char *)head, sizeof *head, err);
}

/* Takes over `request`. The reply may be as long as `*length`, which is set to its own. */
static bool exchange(struct connection *connection, cJSON *request, char *out, size_t *length, struct td_error *err)
{
    struct reply_head head;
    char refusal[LONGEST_TEXT] = "";
    if (connection->unanswered &&
        !(receive_head(connection, &head, err) && receive(connection->fd, NULL, head.length, err))) {
        cJSON_Delete(request);
        return false;
    }
    if (!(td_message_send(connection->fd, request) || fail_as_lost(err)) || !receive_head(connection, &head, err))
        return false;
    size_t kept = TD_MIN(head.length, head.refused ? sizeof refusal - 1 : *length);
    *length = kept;
    return receive(connection->fd, head.refused ? refusal : out, kept, err) &&
           receive(connection->fd, NULL, head.length - kept, err) && (!head.refused || td_fail(err, "%s", refusal));
}

static bool ask(struct connection *connection, cJSON *request, char *out, size_t *length, struct td_error *err)
{
    if (!td_job_lock(&connection->lock, err)) {
        cJSON_Delete(request);
        return false;
    }
    bool ok = exchange(connection, request, out, length, err);
    pthread_mutex_unlock(&connection->lock);
    return ok;
}

static bool fetch(const struct live_bytes *self, uint64_t offset, char *out, size_t length, struct td_error *err)
{
    if (td_reads_are_nonblocking())
        return td_fail_as(err, TD_NOT_READY, "not ready");
    cJSON *request = cJSON_Duplicate(self->identity, true);
    size_t got = length;
    cJSON_AddNumberToObject(request, "offset", (double)offset);
    cJSON_AddNumberToObject(request, "length", (double)length);
    return (ask(self->connection, request, out, &got, err) && (got == length || td_fail(err, "the reply is cut"))) ||
           td_fail_in(err, "%s", self->base.path);
}

/* The range lies within one block. */
static bool read_cached(const struct live_bytes *self, uint64_t offset, char *out, size_t length, struct td_error *err)
{
    struct td_live_values *values = self->values;
    uint64_t number = offset / BLOCK_SIZE, start = number * BLOCK_SIZE;
    struct block **slot = &values->cache[td_hash(&number, sizeof number, self->serial) % CACHED_BLOCKS];
    pthread_mutex_lock(&values->lock);
    bool found = *slot && (*slot)->tensor == self->serial && (*slot)->number == number;
    if (found)
        memcpy(out, (*slot)->bytes + (offset - start), length);
    pthread_mutex_unlock(&values->lock);
    if (found)
        return true;
    struct block *block = TD_NEW(struct block, self->serial, number);
    bool ok = fetch(self, start, block->bytes, TD_MIN(BLOCK_SIZE, self->base.size - start), err);
    if (ok) {
        memcpy(out, block->bytes + (offset - start), length);
        pthread_mutex_lock(&values->lock);
        struct block *evicted = *slot;
        *slot = block;
        block = evicted;
        pthread_mutex_unlock(&values->lock);
    }
    free(block);
    return ok;
}

static bool read_bytes(struct td_bytes *bytes, uint64_t offset, void *out, size_t length, struct td_error *err)
{
    const struct live_bytes *self = (struct live_bytes *)bytes;
    bool is_bulk = length > 2 * BLOCK_SIZE;
    for (size_t done = 0, part; done < length; done += part) {
        part = TD_MIN(length - done, is_bulk ? LARGEST_REQUEST : BLOCK_SIZE - (offset + done) % BLOCK_SIZE);
        if (!(is_bulk ? fetch : read_cached)(self, offset + done, (char *)out + done, part, err))
            return false;
    }
    return true;
}

static void destroy_bytes(struct td_bytes *bytes)
{
    release_connection(((struct live_bytes *)bytes)->connection);
    cJSON_Delete(((struct live_bytes *)bytes)->identity);
}

static cJSON *identity_of(const struct td_record *record, uint64_t hash, bool is_output)
{
    char digits[17];
    cJSON *identity = cJSON_CreateObject(), *shape = cJSON_AddArrayToObject(identity, "shape");
    for (size_t axis = 0; axis < record->shape.rank; axis++)
        cJSON_AddItemToArray(shape, cJSON_CreateNumber((double)record->shape.dims[axis]));
    snprintf(digits, sizeof digits, "%" PRIx64, hash);
    cJSON_AddStringToObject(identity, "hash", digits);
    cJSON_AddStringToObject(identity, "dtype", record->stats.dtype->name);
    cJSON_AddBoolToObject(identity, "output", is_output);
    return identity;
}

/* Asks for the tensor's strides, which then belong to its identity. */
static struct td_tensor *open_tensor(struct live_bytes *self, const struct td_record *record, struct td_error *err)
{
    const struct td_dtype *dtype = record->stats.dtype;
    char text[LONGEST_TEXT];
    size_t length = sizeof text;
    if (!ask(self->connection, cJSON_Duplicate(self->identity, true), text, &length, err))
        return NULL;
    cJSON *strides = cJSON_ParseWithLength(text, length);
    cJSON_AddItemToObject(self->identity, "strides", strides);
    struct td_tensor *tensor =
        td_tensor_new(dtype, &record->shape, td_source_packed(&self->base, dtype, (struct td_packing){ 0 }));
    self->base.size = dtype->size;
    for (size_t axis = 0; axis < record->shape.rank; axis++) {
        tensor->strides[axis] = (int64_t)td_message_number(cJSON_GetArrayItem(strides, (int)axis));
        self->base.size += (record->shape.dims[axis] - 1) * tensor->strides[axis] * dtype->size;
    }
    return tensor;
}

static struct connection *connection_to(struct td_live_values *values, const char *process)
{
    pthread_mutex_lock(&values->lock);
    struct connection *connection = td_map_get(&values->connections, process);
    if (connection)
        td_refs_add(&connection->refs);
    pthread_mutex_unlock(&values->lock);
    return connection;
}

struct td_tensor *td_live_values_find(void *context, struct td_dump *dump, td_id id, const struct td_record *record,
                                      struct td_error *err)
{
    struct td_live_values *values = context;
    const struct td_series *series = td_datum(dump, id)->series;
    struct td_fingerprint fingerprint;
    if (!td_datum_fingerprint(dump, id, &fingerprint, err))
        return NULL;
    if (!fingerprint.measured || !record->stats.dtype || !record->stats.size)
        return td_fail_null(err, "%s", td_or(record->absent, "it was not measured"));
    struct connection *connection = connection_to(values, td_datum_address(dump, id).process);
    if (!connection && !fail_as_lost(err))
        return NULL;
    struct live_bytes *bytes = TD_NEW(struct live_bytes, .values = values, .connection = connection,
                                      .identity = identity_of(record, fingerprint.hash, series->role == TD_ROLE_OUTPUT),
                                      .serial = ++values->tensors);
    bytes->base = (struct td_bytes){ .path = td_strdup(series->name), .read = read_bytes, .destroy = destroy_bytes };
    struct td_tensor *tensor = open_tensor(bytes, record, err);
    td_bytes_unref(&bytes->base);
    return tensor;
}
