/* Warnings about a run whose files can all be read, but do not fit together. */
#include "core/base/text.h"
#include "core/readers/tensorflow/v1/tf1.h"

#include <inttypes.h>

enum warning { NO_GRAPH, NODE_NOT_IN_GRAPH, SKEWED_CLOCK, SHARED_NAME, WARNING_KINDS };

static const char *const causes[] = {
    [NO_GRAPH] = "its device's graph is missing, so its op and inputs are unknown",
    [NODE_NOT_IN_GRAPH] = "it was dumped, but its node is not in the graph",
    [SKEWED_CLOCK] = "it is stamped earlier than one of its inputs; edges decide the order",
    [SHARED_NAME] = "another device has a tensor of the same name; put the device in front to choose",
};

static bool precedes_an_input(const struct td_timeline *timeline, const struct td_node *node, int64_t time)
{
    for (size_t i = 0; i < node->data[TD_INPUTS].count && !td_node_is(node, TD_OP_MERGE); i++) {
        const struct td_edge *edge = &node->data[TD_INPUTS].items[i];
        const struct td_series *input = td_timeline_output(timeline, node->graph->place, edge->node->name, edge->slot);
        if (input && td_datum(timeline->dump, td_timeline_dumps(timeline, input).ids[0])->time > time)
            return true;
    }
    return false;
}

static bool shares_its_name(const struct td_timeline *timeline, const struct td_series *series)
{
    for (const struct td_series *other = td_dump_find_node(timeline->dump, series->node); other; other = other->next)
        if (other->place->id < series->place->id && td_timeline_dumps(timeline, other).count)
            return true;
    return false;
}

/* By the watch list; or where the graph has none, by the runs that have been read. */
static bool was_expected(struct td_dump *dump, const struct td_edge *input)
{
    const struct td_node *node = input->node;
    if (node->graph->has_watch_list)
        return input->slot < 32 && node->watched >> input->slot & 1;
    for (const struct td_series *series = td_dump_find_node(dump, node->name); series; series = series->next)
        if (series->place == node->graph->place && series->slot == input->slot)
            return true;
    return false;
}

/* An op that left a file has run, and so have those that feed it. */
static void warn_of_missing_files(struct td_tf1 *self, const struct td_timeline *timeline)
{
    struct td_map missing = { 0 };
    const struct td_edge *example = NULL;
    for (uint32_t i = 0; i < timeline->count; i++) {
        const struct td_datum *datum = td_datum(self->dump, timeline->by_time[i]);
        const struct td_node *node = datum->number ? NULL : td_timeline_node(timeline, datum->series);
        for (size_t k = 0; node && !td_node_is(node, TD_OP_MERGE) && k < node->data[TD_INPUTS].count; k++) {
            const struct td_edge *input = &node->data[TD_INPUTS].items[k];
            uintptr_t key[] = { (uintptr_t)input->node, input->slot };
            if (td_timeline_output(timeline, node->graph->place, input->node->name, input->slot) ||
                !was_expected(self->dump, input))
                continue;
            td_map_at(&missing, key, sizeof key);
            example = example ? example : input;
        }
    }
    const char *folder = self->runs.items[timeline->first_run];
    char *topic = td_sprintf("missing files in %s", folder);
    char *others = missing.count > 1 ? td_sprintf(" (and %zu more)", missing.count - 1) : NULL;
    if (example)
        td_dump_warn(self->dump, topic, "%s: %s:%" PRIu32 "%s: it has no file, though it was computed and %s", folder,
                     example->node->name, example->slot, td_or(others, ""),
                     example->node->graph->has_watch_list ? "watched" : "other runs have one");
    else
        td_dump_retract(self->dump, topic);
    free(others);
    free(topic);
    td_map_free(&missing, NULL);
}

void td_tf1_review(void *state, const struct td_timeline *timeline)
{
    struct td_tf1 *self = state;
    uint32_t counts[WARNING_KINDS] = { 0 };
    td_id examples[WARNING_KINDS] = { 0 };
    for (uint32_t i = 0; i < timeline->count; i++) {
        const struct td_datum *datum = td_datum(self->dump, timeline->by_time[i]);
        if (datum->number)
            continue;
        const struct td_node *node = td_timeline_node(timeline, datum->series);
        bool has_graph = td_timeline_graph(timeline, datum->series->place);
        bool applies[] = { [NO_GRAPH] = !has_graph,
                           [NODE_NOT_IN_GRAPH] = has_graph && !node,
                           [SKEWED_CLOCK] = node && precedes_an_input(timeline, node, datum->time),
                           [SHARED_NAME] =
                               td_dump_place_count(self->dump) > 1 && shares_its_name(timeline, datum->series) };
        for (int kind = 0; kind < WARNING_KINDS; kind++)
            if (applies[kind] && !counts[kind]++)
                examples[kind] = timeline->by_time[i];
    }
    const char *folder = self->runs.items[timeline->first_run];
    for (int kind = 0; kind < WARNING_KINDS; kind++) {
        char *topic = td_sprintf("warning %d in %s", kind, folder);
        char *others = counts[kind] > 1 ? td_sprintf(" (and %" PRIu32 " more)", counts[kind] - 1) : NULL;
        if (counts[kind])
            td_dump_warn(self->dump, topic, "%s: %s%s: %s", folder, td_datum(self->dump, examples[kind])->series->name,
                         td_or(others, ""), causes[kind]);
        else
            td_dump_retract(self->dump, topic);
        free(others);
        free(topic);
    }
    warn_of_missing_files(self, timeline);
    struct td_run before; /* it was looked over before this run could show what it lacks */
    if (timeline->first_run && td_dump_peek_run(self->dump, 0, timeline->first_run - 1, &before)) {
        if (before.timeline->graphs.count && *before.timeline->graphs.items &&
            !(*before.timeline->graphs.items)->has_watch_list)
            warn_of_missing_files(self, before.timeline);
        td_timeline_unref(before.timeline);
    }
}
