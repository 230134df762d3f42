#include "core/base/pipeline.h"

#include "core/base/job.h"

enum {
    MOST_THREADS = 4,            /* more would only queue for their turn */
    LEAST_PARTS_PER_THREAD = 16, /* fewer do not pay for a thread */
};

struct pipeline_state {
    const struct td_pipeline *pipeline;
    atomic_size_t next_part;
    atomic_bool ended;
    pthread_mutex_t lock;
    pthread_cond_t turn_passed;
    size_t turn; /* the part that is to be finished next */
};

/* Blocks until this part is next. Spinning would be ten times slower on busy CPUs. */
static void await_turn(struct pipeline_state *state, size_t part)
{
    pthread_mutex_lock(&state->lock);
    while (state->turn != part)
        pthread_cond_wait(&state->turn_passed, &state->lock);
    pthread_mutex_unlock(&state->lock);
}

static void pass_turn(struct pipeline_state *state)
{
    pthread_mutex_lock(&state->lock);
    state->turn++;
    pthread_mutex_unlock(&state->lock);
    pthread_cond_broadcast(&state->turn_passed);
}

/* A thread that has taken a part always passes its turn on, so that no other waits for ever. */
static bool run_parts(void *context, size_t thread, struct td_error *err)
{
    struct pipeline_state *state = context;
    const struct td_pipeline *pipeline = state->pipeline;
    void *scratch = td_malloc(pipeline->room_size);
    for (size_t part; !state->ended && !td_job_cancelled() && (part = state->next_part++) < pipeline->parts;) {
        pipeline->prepare(pipeline->context, part, scratch);
        await_turn(state, part);
        if (!state->ended && !pipeline->finish(pipeline->context, part, scratch))
            state->ended = true;
        pass_turn(state);
    }
    free(scratch);
    return true;
}

bool td_pipeline_run(const struct td_pipeline *pipeline, struct td_error *err)
{
    struct td_error ignored;
    struct pipeline_state state = { pipeline, .lock = PTHREAD_MUTEX_INITIALIZER,
                                    .turn_passed = PTHREAD_COND_INITIALIZER };
    td_parallel_quietly(TD_MIN(TD_CEIL_DIV(pipeline->parts, LEAST_PARTS_PER_THREAD), MOST_THREADS), run_parts, &state,
                        &ignored);
    return state.ended || state.turn == pipeline->parts || td_job_poll(err);
}
