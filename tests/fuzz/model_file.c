/* A model that is one file. Several targets are built from this; their seeds decide which parser they reach. */
#include "core/dump/timeline.h"
#include "format/attributes.h"
#include "fuzz.h"

enum { MOST_NODES = 16 };

static void exercise_attributes(const char *path)
{
    struct td_error err;
    struct td_run run = { 0 };
    struct td_dump *dump = td_dump_open(path, false, &err);
    bool has_graph = dump && td_dump_run(dump, 0, 0, &run, &err) && run.timeline->graphs.count;
    const struct td_graph *graph = has_graph ? run.timeline->graphs.items[0] : NULL;
    for (size_t i = 0; graph && i < TD_MIN(graph->nodes.count, MOST_NODES); i++) {
        struct td_attributes attributes = { 0 };
        td_node_attributes(dump, graph->nodes.items[i], &attributes, &err);
        td_attributes_free(&attributes);
    }
    td_timeline_unref(run.timeline);
    td_dump_unref(dump);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = fuzz_file("input", data, size);
    exercise_dump(path);
    exercise_attributes(path);
    return 0;
}
