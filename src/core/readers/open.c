/* The table of readers, and choosing one. */
#include "core/readers/open.h"

#include "core/base/text.h"
#include "core/dump/reader.h"
#include "core/readers/arrays/file_formats.h"
#include "core/readers/arrays/formats/raw.h"

#include <unistd.h>

extern const struct td_reader td_trace_reader, td_trace_parts_reader, td_tf1_reader, td_tf2_reader,
    td_graph_file_reader, td_arrays_reader;

static const struct td_reader *const readers[] = {
    &td_tf1_reader,    &td_tf2_reader,         &td_trace_reader,
    &td_arrays_reader, &td_trace_parts_reader, &td_graph_file_reader, /* last: a protobuf has no magic number */
};

static const struct td_reader *choose_reader(const struct td_probe *probe, struct td_error *err)
{
    for (size_t i = 0; i < TD_COUNT(readers); i++)
        if (readers[i]->recognise(probe))
            return readers[i];
    if (!probe->file)
        return td_fail_null(err, "%s: no dump and no tensor files in this folder", probe->path);
    if (!probe->file->size)
        return td_fail_null(err, "%s: the file is empty", probe->path);
    if (td_starts(td_base_name(probe->path), "tfdbg_events."))
        return td_fail_null(err, "%s: this is one file of a dump; open its folder", probe->path);
    char *names = td_file_format_names();
    td_error_set(err, TD_FAILED, "%s: not a dump, a graph, or an %s file; for raw bytes, give --dtype", probe->path,
                 names);
    free(names);
    return NULL;
}

bool td_describe_raw_files(const char *path, const char *dtype, const char *shape, struct td_error *err)
{
    return td_raw_configure(path, dtype, shape, err);
}

struct td_dump *td_dump_open(const char *path, bool follow, struct td_error *err)
{
    /* TensorFlow names a checkpoint by the prefix of its files. */
    char *index = td_sprintf("%s.index", path);
    bool is_prefix = access(path, F_OK) != 0 && access(index, F_OK) == 0;
    struct td_dump *dump = td_dump_new(is_prefix ? index : path, follow, choose_reader, err);
    free(index);
    return dump;
}
