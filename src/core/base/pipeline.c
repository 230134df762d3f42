#include "core/base/pipeline.h"

#include "core/base/job.h"

enum {
    MOST_RUNNERS = 4,    /* more would only queue for their turn */
    PARTS_A_RUNNER = 16, /* fewer do not pay for a thread */
};

struct pipeline_state {
    const struct td_pipeline *relay;
    atomic_size_t next_part;
    atomic_bool ended;
    pthread_mutex_t lock;
    pthread_cond_t turn_passed;
    size_t turn; /* the part that is to be finished next */
};

/* Spinning on sched_yield() instead gains nothing, and takes ten times as long beside a job that fills the CPUs. */
static void await_turn(struct pipeline_state *race, size_t part)
{
    pthread_mutex_lock(&race->lock);
    while (race->turn != part)
        pthread_cond_wait(&race->turn_passed, &race->lock);
    pthread_mutex_unlock(&race->lock);
}

static void pass_turn(struct pipeline_state *race)
{
    pthread_mutex_lock(&race->lock);
    race->turn++;
    pthread_mutex_unlock(&race->lock);
    pthread_cond_broadcast(&race->turn_passed);
}

/* A runner that has taken a part always passes its turn on, so that no other waits for ever. */
static bool run_parts(void *context, size_t runner, struct td_error *err)
{
    struct pipeline_state *race = context;
    const struct td_pipeline *relay = race->relay;
    void *room = td_malloc(relay->room_size);
    for (size_t part; !race->ended && !td_job_cancelled() && (part = race->next_part++) < relay->parts;) {
        relay->prepare(relay->context, part, room);
        await_turn(race, part);
        if (!race->ended && !relay->finish(relay->context, part, room))
            race->ended = true;
        pass_turn(race);
    }
    free(room);
    return true;
}

bool td_pipeline_run(const struct td_pipeline *relay, struct td_error *err)
{
    struct td_error ignored;
    struct pipeline_state race = { relay, .lock = PTHREAD_MUTEX_INITIALIZER, .turn_passed = PTHREAD_COND_INITIALIZER };
    td_parallel_spread_out(TD_MIN(TD_CEIL_DIV(relay->parts, PARTS_A_RUNNER), MOST_RUNNERS), run_parts, &race, &ignored);
    return race.ended || race.turn == relay->parts || td_job_poll(err);
}
