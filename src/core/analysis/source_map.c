/* Collecting the ops of a timeline, and placing each at the lines of its stack. */
#include "core/analysis/source_map.h"

#include "core/base/job.h"
#include "core/base/sort.h"
#include "core/base/text.h"
#include "core/dump/datum_stats.h"
#include "core/dump/stacks.h"

struct mapping {
    const struct td_timeline *timeline;
    const char *file;
    td_made_list *out;
    td_frames frames;
    struct td_map by_call; /* by series and stack: the position in `ops`, plus one */
    TD_LIST(struct td_made) ops;
    td_ids stacks; /* beside `ops` */
};

static void note_dump(struct td_dump *dump, struct td_made *made, td_id id)
{
    bool first_bad = td_datum(dump, id)->health == TD_BAD &&
                     (made->dump == TD_NO_ID || td_datum(dump, made->dump)->health != TD_BAD);
    if (made->dump == TD_NO_ID || first_bad) {
        made->dump = id;
        made->series = td_datum(dump, id)->series;
    }
    made->dumps++;
}

static void collect_nodes(struct mapping *mapping, const struct td_graph *graph)
{
    for (size_t i = 0; graph && i < graph->nodes.count; i++) {
        const struct td_node *node = graph->nodes.items[i];
        struct td_made made = { .node = node, .name = node->name, .op = node->op, .dump = TD_NO_ID };
        for (const struct td_series *s = td_dump_find_node(mapping->timeline->dump, node->name); s; s = s->next) {
            struct td_span_ids dumps =
                s->place == graph->place ? td_timeline_dumps(mapping->timeline, s) : (struct td_span_ids){ 0 };
            for (uint32_t k = 0; k < dumps.count; k++)
                note_dump(mapping->timeline->dump, &made, dumps.ids[k]);
        }
        TD_PUSH(mapping->ops, made);
        TD_PUSH(mapping->stacks, node->stack);
    }
}

static void collect_graphless_ops(struct mapping *mapping)
{
    for (uint32_t i = 0; i < mapping->timeline->count; i++) {
        const struct td_datum *datum = td_datum(mapping->timeline->dump, mapping->timeline->by_time[i]);
        if (!datum->stack)
            continue;
        uint32_t key[] = { datum->series->id, datum->stack };
        uint64_t *position = &td_map_at(&mapping->by_call, key, sizeof key)->number;
        if (!*position) {
            TD_PUSH(mapping->ops, (struct td_made){ .name = datum->series->node,
                                                    .op = td_or(datum->series->op, td_role_name(datum->series->role)),
                                                    .dump = TD_NO_ID });
            TD_PUSH(mapping->stacks, datum->stack);
            *position = mapping->ops.count;
        }
        note_dump(mapping->timeline->dump, &mapping->ops.items[*position - 1], mapping->timeline->by_time[i]);
    }
}

static void place_op(struct mapping *mapping, struct td_made made, uint32_t stack)
{
    td_dump_frames(mapping->timeline->dump, stack, &mapping->frames);
    size_t first = mapping->out->count;
    for (size_t i = mapping->frames.count; i--;) {
        const struct td_frame *frame = &mapping->frames.items[i];
        bool wanted = frame->file && (!mapping->file || td_equal(frame->file, mapping->file));
        for (size_t k = first; wanted && k < mapping->out->count; k++)
            wanted = !td_equal(mapping->out->items[k].file, frame->file) ||
                     (mapping->file && mapping->out->items[k].line != frame->line);
        made.file = frame->file;
        made.line = frame->line;
        if (wanted)
            TD_PUSH(*mapping->out, made);
    }
}

static int by_place(const void *left, const void *right)
{
    const struct td_made *a = left, *b = right;
    int order = strcmp(a->file, b->file);
    order = order ? order : TD_ORDER(a->line, b->line);
    order = order || !a->node || !b->node ? order : TD_ORDER(a->node->index, b->node->index);
    return order ? order : !a->node != !b->node ? !a->node - !b->node : strcmp(a->name, b->name);
}

bool td_source_map(const struct td_timeline *timeline, const char *file, td_made_list *out, struct td_error *err)
{
    struct mapping mapping = { timeline, file, out };
    if (file && !td_measure_datums(timeline->dump, timeline->by_time, timeline->count, TD_DEPTH_HEALTH, err))
        return false;
    for (size_t i = 0; i < timeline->graphs.count; i++)
        collect_nodes(&mapping, timeline->graphs.items[i]);
    collect_graphless_ops(&mapping);
    for (size_t i = 0; i < mapping.ops.count && !td_job_cancelled(); i++)
        place_op(&mapping, mapping.ops.items[i], mapping.stacks.items[i]);
    TD_SORT_LIST(*out, by_place);
    td_map_free(&mapping.by_call, NULL);
    free(mapping.frames.items);
    free(mapping.ops.items);
    free(mapping.stacks.items);
    return td_job_poll(err);
}
