#include "ui/commands/shared/other_dump.h"

struct keeper {
    struct td_source base;
    struct td_source *inner;
    struct td_dump *dump;
};

static bool read_numbers(struct td_source *source, uint64_t first, size_t count, void *out, struct td_error *err)
{
    struct td_source *inner = ((struct keeper *)source)->inner;
    return inner->read(inner, first, count, out, err);
}

static bool read_string(struct td_source *source, uint64_t index, size_t limit, struct td_buffer *out,
                        struct td_error *err)
{
    struct td_source *inner = ((struct keeper *)source)->inner;
    return inner->read_string(inner, index, limit, out, err);
}

static void destroy(struct td_source *source)
{
    td_source_unref(((struct keeper *)source)->inner);
    td_dump_unref(((struct keeper *)source)->dump);
}

struct td_tensor *td_tensor_of_other_dump(struct td_dump *dump, td_id id, struct td_error *err)
{
    struct td_tensor *stored = td_datum_tensor(dump, id, err);
    if (!stored)
        return NULL;
    struct td_tensor *view = td_tensor_view(stored);
    struct td_source *inner = view->source;
    struct td_source base = { .sequential = inner->sequential,
                              .computed = inner->computed,
                              .scattered = inner->scattered,
                              .read = read_numbers,
                              .read_string = read_string,
                              .destroy = destroy };
    view->source = &TD_NEW(struct keeper, base, inner, td_dump_ref(dump))->base;
    td_tensor_unref(stored);
    return view;
}
