/* Which graph is a training step. The dump does not say, so it is inferred from calls and from nesting. */
#include "core/base/text.h"
#include "core/readers/tensorflow/v2/tf2.h"

/* As in while_body_9, while_cond_true_34 and case_branch0_12. Only the name marks such a graph. */
static bool is_loop_or_branch(const struct tf2_graph *graph)
{
    static const char *const signs[] = { "_cond_", "_body_", "_true_", "_false_", "_branch" };
    for (size_t i = 0; graph->name && i < TD_COUNT(signs); i++)
        for (const char *at = graph->name; (at = strstr(at, signs[i])); at++)
            if (td_is_digit(at[strlen(signs[i])]))
                return true;
    return false;
}

static bool is_input_pipeline(const struct tf2_graph *graph)
{
    return graph->name && (td_starts(graph->name, "Dataset_") || td_starts(graph->name, "tf_data_"));
}

/* The graph that runs this one as a part of itself. Callers bound the walk, since a corrupt dump may hold a cycle. */
static struct tf2_graph *runner_of(const struct tf2_graph *graph)
{
    return is_input_pipeline(graph) ? NULL : graph->outer;
}

static void count_traces_within(const struct tf2 *tf2)
{
    for (size_t i = 0; i < tf2->graphs.count; i++)
        tf2->graphs.items[i]->traces_within = 0;
    for (size_t i = 0; i < tf2->graphs.count; i++) {
        struct tf2_graph *graph = tf2->graphs.items[i];
        uint64_t traces = graph->traces;
        for (int depth = 0; traces && graph && depth < TD_MAX_NESTING; depth++, graph = runner_of(graph))
            graph->traces_within += traces;
    }
}

/* A function that Python may have called though no call is on disk, or the one graph of Session.run code. */
static bool may_run_uncalled(const struct tf2_graph *graph)
{
    if (!graph->name || is_input_pipeline(graph) || is_loop_or_branch(graph))
        return false;
    if (!*graph->name)
        return graph->traces;
    return graph->outer && graph->outer->name && !*graph->outer->name;
}

static void offer(const struct tf2_graph *graph)
{
    const struct tf2_graph **step = &graph->program->step;
    if (graph->traces_within > (*step ? (*step)->traces_within : 0))
        *step = graph;
}

static enum tf2_role role_of(const struct tf2_graph *graph)
{
    const struct tf2_graph *step = graph->program->step;
    bool looped = false;
    for (int depth = 0; graph && depth < TD_MAX_NESTING; depth++, graph = runner_of(graph)) {
        if (graph == step)
            return looped ? TF2_LOOPED : depth ? TF2_CALLED : TF2_OWN;
        looped |= is_loop_or_branch(graph);
    }
    return TF2_UNRELATED;
}

void td_tf2_choose_steps(struct tf2 *tf2)
{
    count_traces_within(tf2);
    for (size_t i = 0; i < tf2->programs.count; i++)
        tf2->programs.items[i]->step = NULL;
    for (size_t i = 0; i < tf2->graphs.count; i++)
        if (tf2->graphs.items[i]->calls.count)
            offer(tf2->graphs.items[i]);
    /* A function that was called once may only have set things up for one whose calls are yet to be written. */
    for (size_t i = 0; i < tf2->graphs.count; i++) {
        const struct tf2_graph *graph = tf2->graphs.items[i], *step = graph->program->step;
        if (!graph->calls.count && (!step || step->calls.count < 2) && may_run_uncalled(graph))
            offer(graph);
    }
    for (size_t i = 0; i < tf2->graphs.count; i++)
        tf2->graphs.items[i]->role = role_of(tf2->graphs.items[i]);
}
