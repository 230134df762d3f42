/* The collectives that each process entered, and the edges between ranks that they make. */
#include "core/base/job.h"
#include "core/base/sort.h"
#include "core/readers/trace/trace.h"

#include <unistd.h>

/* Following a sender indexes its step. Where more than this many sent bad values, none of them is to blame alone, so
 * any leads to the origin. */
enum { MOST_FOLLOWED = 16 };
#define ANY_PART UINT32_MAX

struct sent {
    uint32_t part, holds;
    struct trace_reference source;
};

struct trace_collective {
    const char *group, *dtype;
    const struct td_shape *shape;
    uint32_t number, sequence, site, run, parts;
    uint64_t time;
    TD_LIST(struct sent) sent;
};

/* A process knows a collective by its own number, with no group; the others know it by group and sequence. */
struct collective_key {
    const char *group;
    uint32_t process, number;
};

static bool parse_sent(const cJSON *parts, struct trace_collective *collective)
{
    const cJSON *part, *item;
    cJSON_ArrayForEach(part, parts)
    {
        cJSON_ArrayForEach(item, part)
        {
            uint32_t fields[3];
            if (!td_trace_numbers(item, fields, TD_COUNT(fields)))
                return false;
            TD_PUSH(collective->sent,
                    (struct sent){ collective->parts, fields[2] & TD_HOLDS_ANY, { fields[0], fields[1] } });
        }
        collective->parts++;
    }
    return true;
}

static const struct td_shape *keep_shape(struct trace *trace, const cJSON *array)
{
    struct td_shape shape = { 0 };
    return td_json_counts(array, TD_MAX_RANK, shape.dims, &shape.rank)
               ? (const void *)td_map_at(&trace->shapes, &shape, sizeof shape)->key
               : NULL;
}

static void keep_collective(struct trace_process *process, struct trace_collective *collective)
{
    const struct collective_key keys[] = { { NULL, process->id, collective->number },
                                           { collective->group, process->id, collective->sequence } };
    for (size_t i = 0; i < TD_COUNT(keys); i++)
        td_map_at(&process->trace->collectives, &keys[i], sizeof *keys)->pointer = collective;
    TD_PUSH(process->collectives, collective);
}

static bool read_block(void *context, const struct trace_block *block, struct td_error *err)
{
    const struct trace_segment *segment = context;
    struct td_dump *dump = segment->process->trace->dump;
    if (block->kind != 'c')
        return true;
    cJSON *json = td_trace_json(block, err);
    struct trace_collective found = { td_dump_intern(dump, td_json_member_text(json, "group")),
                                      td_dump_intern(dump, td_json_member_text(json, "dtype")),
                                      keep_shape(segment->process->trace, td_json_member(json, "shape")),
                                      .run = segment->run };
    bool ok = found.group && td_trace_number(td_json_member(json, "number"), &found.number) &&
              td_trace_number(td_json_member(json, "sequence"), &found.sequence) &&
              td_trace_number(td_json_member(json, "site"), &found.site) &&
              parse_sent(td_json_member(json, "sent"), &found);
    td_json_count(td_json_member(json, "time"), &found.time);
    cJSON_Delete(json);
    if (ok)
        keep_collective(segment->process, td_memdup(&found, sizeof found));
    else
        free(found.sent.items);
    return ok || td_fail(err, "it does not describe a collective");
}

/* A segment without collectives has no such file. The caller of this and the next two holds `loading`. */
static bool read_step(struct trace_process *process, uint32_t run, struct td_error *err)
{
    bool ok = true, followed = td_dump_follows(process->trace->dump);
    for (struct trace_segment *segment = td_trace_step(process, run).first; ok && segment; segment = segment->next) {
        uint32_t flags = td_trace_facts(segment).flags;
        if (segment->has_all_collectives || flags & (TRACE_WATCH | TRACE_DROPPED))
            continue;
        char *path = td_trace_path(process, "collectives", segment->number);
        struct trace_walk walk = { process->trace->dump, td_bytes_open(path, err), &segment->collectives_read,
                                   .visit = read_block, .context = segment };
        ok = walk.file ? td_trace_walk(&walk, err) : !td_error_is_stop(err);
        if (ok && !walk.file && access(path, F_OK) == 0)
            td_dump_damage(walk.dump, path, "%s", err->message);
        if (trace_met_damage(&segment->collectives_read))
            process->collectives_are_cut = true;
        segment->has_all_collectives = ok && (!followed || flags & TRACE_CLOSED);
        td_bytes_unref(walk.file);
        free(path);
    }
    return ok;
}

static const struct trace_collective *known(const struct trace_process *process, const char *group, uint32_t number)
{
    struct collective_key key = { group, process->id, number };
    const struct td_entry *entry = td_map_find(&process->trace->collectives, &key, sizeof key);
    return entry ? entry->pointer : NULL;
}

/* Ranks mostly meet in the same step, so the search starts there and works outwards. */
static const struct trace_collective *find(struct trace_process *process, const char *group, uint32_t number,
                                           uint32_t run)
{
    struct td_error stopped;
    uint32_t runs = td_rank_run_count(process->trace->dump, process->rank);
    for (uint32_t distance = 0; !known(process, group, number) && distance < TD_MAX(runs, run + 1); distance++)
        if ((distance <= run && !read_step(process, run - distance, &stopped)) ||
            (!known(process, group, number) && !read_step(process, run + distance, &stopped)))
            break;
    return known(process, group, number);
}

static const td_ids *members_of(struct trace *trace, const char *group)
{
    pthread_mutex_lock(&trace->lock);
    const td_ids *members = td_map_get(&trace->groups, group);
    pthread_mutex_unlock(&trace->lock);
    return members;
}

static struct td_source_edge gap_edge(enum td_gap gap, uint32_t rank, uint32_t run)
{
    return (struct td_source_edge){ TD_NO_ID, TD_EDGE_COLLECTIVE, gap, .rank = rank, .run = run };
}

static enum td_gap why_absent(struct trace_process *process, uint32_t run)
{
    for (struct trace_segment *segment = process ? td_trace_step(process, run).first : NULL; segment;
         segment = segment->next)
        if (!segment->is_watch && td_trace_check_segment(segment).flags & TRACE_DROPPED)
            return TD_GAP_DROPPED_STEP;
    return TD_GAP_MISSING_RANK;
}

static const struct trace_collective *look_up(struct trace_process *process, const char *group, uint32_t number,
                                              uint32_t run)
{
    struct td_error stopped;
    if (!process || !td_job_lock(&process->trace->loading, &stopped))
        return NULL;
    const struct trace_collective *collective = find(process, group, number, run);
    pthread_mutex_unlock(&process->trace->loading);
    return collective;
}

static bool has_edge_to(const struct td_provenance *provenance, td_id id)
{
    for (size_t i = 0; id != TD_NO_ID && i < provenance->edges.count; i++)
        if (provenance->edges.items[i].id == id)
            return true;
    return false;
}

/* Returns whether it followed any edge. What a rank sent itself is often an operand already. */
static bool add_sent(struct trace_process *sender, const struct trace_collective *collective, uint32_t part,
                     bool good_too, bool follow, struct td_provenance *out)
{
    size_t before = out->edges.count;
    for (size_t i = 0; i < collective->sent.count; i++) {
        const struct sent *sent = &collective->sent.items[i];
        if ((part != ANY_PART && sent->part != part) || (!sent->holds && !good_too))
            continue;
        struct td_source_edge edge = follow ? td_trace_resolve(sender, sent->source)
                                            : gap_edge(TD_GAP_UNRECORDED, sender->rank, collective->run);
        if (!sent->holds && has_edge_to(out, edge.id))
            continue;
        edge.kind = TD_EDGE_COLLECTIVE;
        edge.holds = sent->holds;
        TD_PUSH(out->edges, edge);
    }
    return follow && out->edges.count > before;
}

void td_trace_add_senders(struct trace_segment *segment, const struct trace_input *input, bool whole,
                          struct td_provenance *out)
{
    struct trace_process *process = segment->process;
    const struct trace_collective *own = look_up(process, NULL, input->collective.number, segment->run);
    const td_ids *members = own ? members_of(process->trace, own->group) : NULL;
    if (!members) {
        TD_PUSH(out->edges, gap_edge(TD_GAP_DAMAGED, process->rank, segment->run));
        TD_LAST(out->edges).holds = input->holds;
        return;
    }
    for (size_t i = 0, followed = 0; i < members->count && !td_job_cancelled(); i++) {
        struct trace_process *sender = td_trace_process(process->trace, members->items[i]);
        const struct trace_collective *theirs = look_up(sender, own->group, own->sequence, own->run);
        bool good_too = whole && (sender == process || members->count <= MOST_FOLLOWED);
        if (theirs)
            followed += add_sent(sender, theirs, theirs->parts == own->parts ? input->collective.part : ANY_PART,
                                 good_too, sender == process || followed < MOST_FOLLOWED, out);
        else
            TD_PUSH(out->edges, gap_edge(why_absent(sender, own->run), members->items[i], own->run));
    }
}

static int by_number(const void *left, const void *right)
{
    return TD_ORDER((*(struct trace_collective *const *)left)->number,
                    (*(struct trace_collective *const *)right)->number);
}

bool td_trace_collectives(void *self, uint32_t rank, uint32_t first_run, td_collectives *out, struct td_error *err)
{
    struct trace *trace = self;
    struct trace_process *process = td_trace_process(trace, rank);
    if (!process)
        return true;
    if (!td_job_lock(&trace->loading, err))
        return false;
    bool ok = true;
    for (uint32_t run = first_run; ok && run < td_rank_run_count(trace->dump, rank); run++)
        ok = read_step(process, run, err);
    TD_LIST(const struct trace_collective *) entered = { 0 };
    for (size_t i = 0; ok && i < process->collectives.count; i++)
        if (process->collectives.items[i]->run >= first_run)
            TD_PUSH(entered, process->collectives.items[i]);
    pthread_mutex_unlock(&trace->loading);
    TD_SORT_LIST(entered, by_number);
    for (size_t i = 0; ok && i < entered.count; i++) {
        const struct trace_collective *each = entered.items[i];
        const struct trace_site *site = td_trace_site(process, each->site, err);
        if ((ok = site))
            TD_PUSH(*out, (struct td_collective){ each->group,
                                                  members_of(trace, each->group),
                                                  each->sequence,
                                                  rank,
                                                  each->run,
                                                  (int64_t)each->time,
                                                  { site->name, site->op, site->stack },
                                                  each->dtype,
                                                  each->shape });
    }
    free(entered.items);
    return ok;
}

void td_trace_free_collectives(struct trace_process *process)
{
    for (size_t i = 0; i < process->collectives.count; i++) {
        free(process->collectives.items[i]->sent.items);
        free(process->collectives.items[i]);
    }
    free(process->collectives.items);
}
