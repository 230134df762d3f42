/* grid: a plane of a tensor as a table that scrolls both ways. */
#include "core/tensor/slice.h"
#include "format/plots.h"
#include "ui/commands/shared/operands.h"

enum { TENSOR, AXES, AT };

static bool parse_axes(const char *text, size_t rank, struct td_grid *grid, struct td_error *err)
{
    uint64_t both;
    if (!td_parse_index(text, &(struct td_shape){ 2, { rank, rank } }, &both, err) || both / rank == both % rank)
        return td_fail(err, "--axes takes two different axes below %zu, as in 0,1; not \"%s\"", rank, text);
    grid->axes[0] = both / rank;
    grid->axes[1] = both % rank;
    return true;
}

static bool run(struct td_call *call, void *result)
{
    struct td_grid *grid = result;
    const struct td_page *before = &call->context->page;
    if (!td_call_tensor(call, call->args[TENSOR].text))
        return false;
    const struct td_tensor *tensor = call->answer->tensor;
    size_t rank = TD_MAX(tensor->shape.rank, 2);
    *grid = (struct td_grid){ { rank - 2, rank - 1 }, 0 };
    if (before->text && before->text->tensor == tensor && before->cursor.flat != TD_NOWHERE)
        grid->at = before->cursor.flat;
    if (!tensor->count)
        return td_fail(call->err, "%s is empty", call->answer->label);
    bool ok = (!call->args[AXES].text || parse_axes(call->args[AXES].text, rank, grid, call->err)) &&
              (!call->args[AT].text || td_parse_index(call->args[AT].text, &tensor->shape, &grid->at, call->err));
    call->answer->hit = (struct td_hit){ .found = true, .flat = grid->at };
    return ok;
}

static RichTextLines *text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err)
{
    return td_grid_new(answer->tensor, answer->label, *(const struct td_grid *)answer->result, layout);
}

static bool json(const struct td_answer *answer, struct td_json *out, struct td_error *err)
{
    const struct td_grid *grid = answer->result;
    const struct td_shape *shape = &answer->tensor->shape;
    struct td_subscript subscripts[TD_MAX_RANK];
    uint64_t index[TD_MAX_RANK];
    td_shape_unravel(shape, grid->at, index);
    for (size_t axis = 0; axis < shape->rank; axis++)
        subscripts[axis] = (struct td_subscript){ axis == grid->axes[0] || axis == grid->axes[1] ? TD_RANGE : TD_AT,
                                                  .start = (int64_t)index[axis], .step = 1 };
    struct td_tensor *plane = td_tensor_subscript(answer->tensor, subscripts, shape->rank, err);
    if (!plane)
        return false;
    bool swapped = plane->shape.rank == 2 && grid->axes[0] > grid->axes[1];
    struct td_tensor *shown = swapped ? td_tensor_transpose(plane, (size_t[]){ 1, 0 }) : td_tensor_ref(plane);
    td_json_uints(out, "axes", (uint64_t[]){ grid->axes[0], grid->axes[1] }, 2);
    td_json_index(out, "at", shape, grid->at);
    td_json_uints(out, "shape", shown->shape.dims, shown->shape.rank);
    bool ok = td_json_values(out, "values", shown, err);
    td_tensor_unref(shown);
    td_tensor_unref(plane);
    return ok;
}

const struct td_command td_cmd_grid = {
    .name = "grid",
    .summary = "Show a plane of a tensor as a table",
    .details = "The indices stay in view as it scrolls. On the screen, F5 and F6 step through another axis, F7 chooses "
               "which, and F8 and F9 choose the axes of the rows and the columns.",
    .example = "grid norm/unit:0 --axes 1,0",
    .params = {
        [TENSOR] = TD_SHOWN_TENSOR_PARAM,
        [AXES] = { "--axes", NULL, TD_ARG_TEXT, "I,J", "The axes of the rows and columns; by default the last two" },
        [AT] = { "--at", NULL, TD_ARG_TEXT, "INDEX", "Show the plane and the columns around this element" },
        TD_NUMBER_PARAM,
        TD_RUN_PARAM,
    },
    .needs_run = true,
    .wide = true,
    .result_size = sizeof(struct td_grid),
    .run = run,
    .text = text,
    .json = json,
};
