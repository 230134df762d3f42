/* go_to: "@", which goes to an element of the tensor shown. */
#include "core/base/job.h"
#include "core/base/text.h"
#include "core/tensor/find.h"
#include "core/tensor/slice.h"
#include "ui/commands/shared/page_position.h"

static bool find_extreme(const struct td_tensor *tensor, bool highest, uint64_t *flat, struct td_error *err)
{
    struct td_stats stats;
    return td_tensor_stats(tensor, TD_DEPTH_FULL, &stats, err) &&
           (!td_stats_have_range(&stats) ||
            td_tensor_find(tensor,
                           (struct td_find_query){ TD_FIND_EQUAL, highest ? stats.max : stats.min, 0, tensor->count },
                           flat, err));
}

static bool find_special(const struct td_tensor *tensor, const char *where, uint64_t cursor, uint64_t *flat,
                         struct td_error *err)
{
    const char *way = td_skip_blanks(where + strlen("nan"));
    struct td_find_query query = { td_starts(where, "nan") ? TD_FIND_NAN : TD_FIND_INF, .end = tensor->count };
    query.backward = td_word_in(way, "prev previous");
    if (*way && !query.backward && !td_equal(way, "next"))
        return td_fail(err, "@%.3s takes next or prev, not \"%s\"", where, way);
    if (cursor != TD_NOWHERE && query.backward)
        query.end = cursor;
    else if (cursor != TD_NOWHERE && *way)
        query.first = cursor + 1;
    return td_tensor_find(tensor, query, flat, err);
}

static bool point_at(struct td_call *call, struct td_page_position *position, uint64_t flat)
{
    const RichTextLines *text = position->page.text;
    struct td_hit *hit = &call->answer->hit;
    *hit = (struct td_hit){ .found = true, .flat = flat };
    if (!text->type->find(text, flat, &hit->row, &hit->omitted, call->err) ||
        !td_page_position_finish(call, position, ""))
        return false;
    for (size_t i = 0; i < position->line.cells.count; i++)
        if (position->line.cells.items[i].flat == flat) {
            hit->begin = position->line.cells.items[i].begin;
            hit->end = position->line.cells.items[i].end;
        }
    return true;
}

static bool run(struct td_call *call, void *result)
{
    struct td_page_position *position = result;
    if (!td_page_position_begin(call, position))
        return false;
    const struct td_tensor *tensor = position->page.text->tensor;
    if (!tensor)
        return td_fail(call->err, "@ needs a tensor's values, and this page shows none");
    char *copy = td_strdup(call->args[0].text);
    const char *where = td_or(td_clean_line(copy), "");
    bool special = td_starts(where, "nan") || td_starts(where, "inf"), ok;
    uint64_t flat = TD_NOWHERE;
    td_job_label("searching");
    if (special)
        ok = find_special(tensor, where, position->page.cursor.flat, &flat, call->err);
    else if (td_word_in(where, "max min"))
        ok = find_extreme(tensor, td_equal(where, "max"), &flat, call->err);
    else
        ok = td_parse_index(where, &tensor->shape, &flat, call->err);
    char *missed = td_sprintf("No %s%s", strlen(where) > 3 ? "further " : "",
                              !special        ? "finite value"
                              : *where == 'n' ? "NaN"
                                              : "infinity");
    ok = ok && (flat == TD_NOWHERE ? td_page_position_finish(call, position, missed) : point_at(call, position, flat));
    free(missed);
    free(copy);
    return ok;
}

const struct td_command td_cmd_go_to = {
    .name = "@",
    .summary = "Go to an element: @[i, j], @nan, @inf, @max or @min",
    .details = "@nan and @inf go to the first such value, and with next or prev after them to the one after or before "
               "the cursor. @max and @min look at the finite values.",
    .example = "@[1, 0]",
    .params = { { "WHERE", NULL, TD_ARG_RAW, NULL, "An index, or nan, inf, max or min",
                  .completions = "nan inf max min" } },
    .target = TD_ON_OUTPUT,
    .run = run,
    TD_PAGE_POSITION_RESULT,
};
