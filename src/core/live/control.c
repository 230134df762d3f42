/* Deciding when the job stops, and bringing all its processes to rest. */
#include "core/base/job.h"
#include "core/base/text.h"
#include "core/live/messages.h"
#include "core/live/session_private.h"

#include <stdio.h>
#include <unistd.h>

/* A rank that steps alone may need the others for a collective; and after `run` they get time to end their step. */
static const double SECONDS_ALONE = 0.5, SECONDS_TO_CATCH_UP = 5;
/* A process that is stopped or stuck must not keep the others from being looked at. */
static const double SECONDS_TO_ANSWER = 30;

void td_session_enter(struct td_session *session, enum td_job_state state)
{
    session->status.state = state;
    session->status.stops += state == TD_JOB_HELD || state == TD_JOB_ENDED;
    session->is_running = state == TD_JOB_RUNNING || state == TD_JOB_HOLDING;
    pthread_cond_broadcast(&session->changed);
    if (session->wake_fd >= 0 && write(session->wake_fd, "", 1) < 0)
        return; /* a full pipe wakes its reader all the same */
}

static bool goal_is_an_op(const struct td_session *session)
{
    return session->goal.reason == TD_STOP_STEP || session->goal.reason == TD_STOP_MODULE;
}

static bool is_stepper(const struct td_session *session, const struct td_peer *peer)
{
    return goal_is_an_op(session) && (!*session->stepper || td_equal(session->stepper, peer->process));
}

/* Takes over `unwanted`, which may be NULL. */
static void send_order(const struct td_session *session, const struct td_peer *peer, const char *order, cJSON *unwanted)
{
    cJSON *message = cJSON_CreateObject();
    cJSON_AddStringToObject(message, "order", order);
    cJSON_AddBoolToObject(message, "tensors",
                          session->breakpoints.count || session->goal.reason == TD_STOP_FILTER ||
                              is_stepper(session, peer));
    cJSON_AddItemToObject(message, "unwanted", unwanted ? unwanted : cJSON_CreateArray());
    td_message_send(peer->fd, message);
}

static void hold_peer(const struct td_session *session, struct td_peer *peer, const char *order)
{
    send_order(session, peer, order, NULL);
    if (peer->state != TD_PEER_RUNNING)
        return;
    peer->state = TD_PEER_PAUSING;
    peer->asked_at = td_now();
    peer->awaited++;
}

static void resume_peers(struct td_session *session, bool only_stepper)
{
    for (size_t i = 0; i < session->peers.count; i++) {
        struct td_peer *peer = session->peers.items[i];
        if (peer->state == TD_PEER_HELD && (!only_stepper || is_stepper(session, peer))) {
            peer->state = TD_PEER_RUNNING;
            send_order(session, peer, "resume", NULL);
        }
    }
}

void td_session_remind_peers(struct td_session *session)
{
    for (size_t i = 0; i < session->peers.count; i++)
        if (session->peers.items[i]->has_begun && session->peers.items[i]->state == TD_PEER_RUNNING)
            send_order(session, session->peers.items[i], "resume", NULL);
}

static struct td_peer *find_peer(const struct td_session *session, const char *process)
{
    for (size_t i = 0; i < session->peers.count; i++)
        if (td_equal(session->peers.items[i]->process, process))
            return session->peers.items[i];
    return NULL;
}

void td_session_begin_goal(struct td_session *session, struct td_goal goal)
{
    const struct td_peer *peer = find_peer(session, td_or(goal.process, session->status.stop.process));
    td_trigger_free(&session->goal.trigger);
    session->goal = goal;
    snprintf(session->stepper, sizeof session->stepper, "%s", peer && peer->recorded ? peer->process : "");
    session->status.step = peer ? peer->step : session->status.step;
    session->last_step = TD_MIN((uint64_t)session->status.step + goal.steps - 1, UINT32_MAX);
    session->deadline = goal_is_an_op(session) ? td_now() + SECONDS_ALONE : 0;
    session->interrupted = false;
    resume_peers(session, goal_is_an_op(session));
    td_session_enter(session, TD_JOB_RUNNING);
    td_session_ring(session);
}

static void point_at(struct td_job_stop *stop, const cJSON *reference)
{
    stop->has_datum = cJSON_GetArraySize(reference) == 2;
    stop->segment = td_message_number(cJSON_GetArrayItem(reference, 0));
    stop->position = td_message_number(cJSON_GetArrayItem(reference, 1));
}

/* Sets the stop's reason if the tensor gives one. */
static enum td_triggering judge_tensor(struct td_session *session, const struct td_peer *peer,
                                       const struct td_new_tensor *tensor, struct td_job_stop *stop)
{
    enum td_stop_reason goal = session->goal.reason;
    enum td_triggering found = TD_NEVER_HERE;
    for (size_t i = 0; i < session->breakpoints.count; i++) {
        struct td_armed_breakpoint *breakpoint = &session->breakpoints.items[i];
        enum td_triggering test = td_trigger_test(&breakpoint->trigger, tensor);
        found = TD_MAX(found, test);
        if (test == TD_TRIGGERED) {
            breakpoint->about.hits++;
            stop->reason = TD_STOP_BREAKPOINT;
            stop->breakpoint = breakpoint->about.number;
            return found;
        }
    }
    enum td_triggering test = goal == TD_STOP_FILTER ? td_trigger_test(&session->goal.trigger, tensor) : TD_NEVER_HERE;
    bool leaves_module = tensor->subject.module && !td_equal(tensor->subject.module, peer->module);
    if (is_stepper(session, peer) && tensor->is_op)
        test = goal == TD_STOP_STEP || leaves_module ? TD_TRIGGERED : TD_NOT_NOW;
    stop->reason = test == TD_TRIGGERED ? goal : TD_STOP_NONE;
    return TD_MAX(found, test);
}

static void judge_tensors(struct td_session *session, const struct td_peer *peer, const cJSON *news,
                          struct td_job_stop *stop, cJSON *unwanted)
{
    const cJSON *item;
    cJSON_ArrayForEach(item, td_json_member(news, "tensors"))
    {
        struct td_new_tensor tensor;
        td_new_tensor_read(item, &tensor);
        tensor.subject.run = stop->step;
        tensor.subject.process_rank = td_message_count(news, "rank");
        enum td_triggering found = judge_tensor(session, peer, &tensor, stop);
        if (found == TD_NEVER_HERE)
            cJSON_AddItemToArray(unwanted, cJSON_Duplicate(td_json_member(item, "key"), false));
        if (found != TD_TRIGGERED)
            continue;
        point_at(stop, td_json_member(item, "datum"));
        snprintf(stop->name, sizeof stop->name, "%s", tensor.subject.name);
        return;
    }
}

static bool ends_last_step(const struct td_session *session, const cJSON *news)
{
    return td_json_member_is_true(news, "ends_step") && td_message_count(news, "step") >= session->last_step;
}

static struct td_job_stop judge(struct td_session *session, const struct td_peer *peer, const cJSON *news,
                                cJSON *unwanted)
{
    struct td_job_stop stop = { .step = td_message_count(news, "step") };
    const cJSON *harm = td_json_member(news, "harm");
    if (session->status.state == TD_JOB_STARTING) {
        stop.reason = TD_STOP_START;
    } else if (harm && session->holds_at_harm && stop.step >= session->harmless_before) {
        stop.reason = TD_STOP_HARM;
        session->harmless_before = stop.step + 1;
        point_at(&stop, cJSON_GetArrayItem(harm, 0));
    } else {
        judge_tensors(session, peer, news, &stop, unwanted);
    }
    bool ends_watched_step = td_json_member_is_true(news, "ends_step") && !td_json_member_is_true(news, "has_ops");
    if (!stop.reason && ((session->goal.reason == TD_STOP_RUN && ends_last_step(session, news)) ||
                         (is_stepper(session, peer) && ends_watched_step)))
        stop.reason = TD_STOP_RUN;
    snprintf(stop.process, sizeof stop.process, "%s", peer->process);
    return stop;
}

static bool is_catching_up(const struct td_session *session, const struct td_peer *peer)
{
    return session->status.state == TD_JOB_HOLDING && session->deadline && peer->state == TD_PEER_RUNNING &&
           peer->recorded && peer->step <= session->last_step;
}

static void begin_holding(struct td_session *session, const struct td_job_stop *stop)
{
    bool after_run = stop->reason == TD_STOP_RUN && session->goal.reason == TD_STOP_RUN;
    session->next_stop = *stop;
    session->deadline = after_run ? td_now() + SECONDS_TO_CATCH_UP : 0;
    td_session_enter(session, TD_JOB_HOLDING);
}

static void take_news(struct td_session *session, struct td_peer *peer, const cJSON *news)
{
    peer->has_begun = true;
    peer->recorded = td_json_member_is_true(news, "recorded");
    bool catches_up = is_catching_up(session, peer);
    peer->step = td_message_count(news, "step") + td_json_member_is_true(news, "ends_step");
    if (session->status.state >= TD_JOB_HOLDING && !catches_up) {
        hold_peer(session, peer, "again");
        return;
    }
    cJSON *unwanted = cJSON_CreateArray();
    struct td_job_stop stop = judge(session, peer, news, unwanted);
    session->status.step = peer->recorded ? peer->step : session->status.step;
    if (!stop.reason) {
        send_order(session, peer, "go", unwanted);
        return;
    }
    cJSON_Delete(unwanted);
    hold_peer(session, peer, stop.reason == TD_STOP_START ? "start" : "stop");
    if (!catches_up || stop.reason != TD_STOP_RUN)
        begin_holding(session, &stop);
}

static void take_rest(struct td_peer *peer, const cJSON *message)
{
    const cJSON *stack = td_json_member(message, "stack");
    const cJSON *frame = cJSON_GetArrayItem(stack, cJSON_GetArraySize(stack) - 1);
    const char *module = td_json_member_text(message, "module");
    struct td_job_stop *place = &peer->place;
    peer->awaited -= peer->awaited > 0;
    if (peer->awaited || peer->state == TD_PEER_RUNNING) /* it is late, and has been resumed since */
        return;
    peer->state = TD_PEER_HELD;
    peer->recorded = td_json_member_is_true(message, "recorded");
    free(peer->module);
    peer->module = module ? td_strdup(module) : NULL;
    *place = (struct td_job_stop){ .step = td_message_count(message, "step"),
                                   .line = td_message_number(cJSON_GetArrayItem(frame, 1)) };
    peer->step = TD_MAX(peer->step, place->step);
    point_at(place, td_json_member(message, "datum"));
    snprintf(place->process, sizeof place->process, "%s", peer->process);
    snprintf(place->file, sizeof place->file, "%s", td_or(cJSON_GetStringValue(cJSON_GetArrayItem(frame, 0)), ""));
}

void td_session_take_message(struct td_session *session, struct td_peer *peer, const cJSON *message)
{
    if (td_json_member_is_true(message, "held"))
        take_rest(peer, message);
    else
        take_news(session, peer, message);
}

/* Where any rank would do, the one that was current stays so. */
static const struct td_peer *choose_peer(const struct td_session *session)
{
    const struct td_job_stop *stop = &session->next_stop;
    const struct td_peer *peer = find_peer(session, stop->process), *before = find_peer(session, session->stepper);
    bool any_will_do = stop->reason == TD_STOP_INTERRUPT || stop->reason == TD_STOP_RUN;
    if (before && any_will_do && (stop->reason != TD_STOP_RUN || before->step == stop->step + 1))
        return before;
    for (size_t i = 0; stop->reason == TD_STOP_INTERRUPT && i < session->peers.count; i++)
        if (session->peers.items[i]->has_begun && (!peer || !peer->recorded))
            peer = session->peers.items[i];
    return peer;
}

static void complete_stop(struct td_session *session)
{
    const struct td_job_stop *next = &session->next_stop;
    const struct td_peer *peer = choose_peer(session);
    struct td_job_stop *stop = &session->status.stop;
    *stop = peer ? peer->place : *next;
    stop->reason = next->reason;
    stop->breakpoint = next->breakpoint;
    if (next->has_datum) {
        stop->has_datum = true;
        stop->segment = next->segment;
        stop->position = next->position;
        memcpy(stop->name, next->name, sizeof stop->name);
    }
    session->deadline = 0;
    td_session_enter(session, TD_JOB_HELD);
}

void td_session_review(struct td_session *session)
{
    bool interrupted = atomic_exchange(&session->interrupted, false), at_rest = true;
    if (interrupted && session->status.state == TD_JOB_RUNNING)
        begin_holding(session, &(struct td_job_stop){ TD_STOP_INTERRUPT, session->status.step });
    if (session->deadline && (interrupted || td_now() >= session->deadline)) {
        session->deadline = 0;
        if (session->status.state == TD_JOB_RUNNING)
            resume_peers(session, false);
    }
    if (session->status.state != TD_JOB_HOLDING)
        return;
    for (size_t i = 0; i < session->peers.count; i++) {
        struct td_peer *peer = session->peers.items[i];
        if (peer->has_begun && peer->state == TD_PEER_RUNNING && !is_catching_up(session, peer))
            hold_peer(session, peer, "pause");
        if (peer->state == TD_PEER_PAUSING && td_now() > peer->asked_at + SECONDS_TO_ANSWER) {
            peer->state = TD_PEER_HELD;
            peer->place = (struct td_job_stop){ .step = peer->step };
        }
        at_rest &= !peer->has_begun || peer->state == TD_PEER_HELD;
    }
    if (at_rest)
        complete_stop(session);
}
