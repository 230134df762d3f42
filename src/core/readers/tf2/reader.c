#include "core/readers/reader.h"

#include "core/base/folder.h"

static bool recognise(const struct td_probe *probe)
{
    return !probe->file && td_folder_has(probe->path, "tfdbg_events.");
}

static void *open_dump(struct td_dump *dump, const struct td_probe *probe, struct td_error *err)
{
    return td_fail_null(err, "%s: TensorFlow 2 dumps cannot be read yet", probe->path);
}

const struct td_reader td_tf2_reader = {
    .format = { .name = "TensorFlow 2 dump", .has_clock = true, .has_graph = true, .single_clock = true },
    .recognise = recognise,
    .open = open_dump,
};
