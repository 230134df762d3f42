/* histogram: the distribution of a tensor's values. */
#include "format/plots.h"
#include "ui/commands/shared/operands.h"

enum { TENSOR, BINS, LOG };
enum { USUAL_BINS = 20, OTHER_ROWS = 8 };

struct histogram {
    struct td_stats stats;
    struct td_histogram histogram;
};

static bool run(struct td_call *call, void *memory)
{
    struct histogram *result = memory;
    size_t fitting = TD_MAX(call->context->layout.height, OTHER_ROWS + 5) - OTHER_ROWS;
    int64_t bins = call->args[BINS].text ? call->args[BINS].integer : (int64_t)TD_MIN(USUAL_BINS, fitting);
    if (bins < 1 || bins > TD_MOST_BINS)
        return td_fail(call->err, "--bins takes 1 to %d", TD_MOST_BINS);
    return td_call_numbers(call, call->args[TENSOR].text) &&
           td_tensor_stats(call->answer->tensor, TD_DEPTH_FULL, &result->stats, call->err) &&
           td_histogram_fill(call->answer->tensor, &result->stats, bins, call->args[LOG].text, &result->histogram,
                             call->err);
}

static RichTextLines *text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err)
{
    const struct histogram *result = answer->result;
    return td_histogram_text(answer->label, &result->stats, &result->histogram, layout);
}

static bool json(const struct td_answer *answer, struct td_json *out, struct td_error *err)
{
    const struct histogram *result = answer->result;
    td_json_stats_keys(out, &result->stats);
    td_json_bool(out, "log", result->histogram.logarithmic);
    td_json_open(out, "edges", '[');
    for (size_t i = 0; result->histogram.bins && i <= result->histogram.bins; i++)
        td_json_real(out, NULL, result->histogram.edges[i]);
    td_json_close(out, ']');
    td_json_uints(out, "counts", result->histogram.counts, result->histogram.bins);
    return true;
}

const struct td_command td_cmd_histogram = {
    .name = "histogram",
    .aliases = "hist",
    .summary = "Count a tensor's values in bins",
    .details = "NaN and the infinities are counted apart, and the dtype's limits are marked.",
    .example = "histogram attention/weights:0 --log",
    .params = {
        [TENSOR] = TD_SHOWN_TENSOR_PARAM,
        [BINS] = { "--bins", "-b", TD_ARG_COUNT, "N", "How many bins" },
        [LOG] = { "--log", "-l", TD_ARG_FLAG, NULL, "Bin the magnitudes on a log scale" },
        TD_NUMBER_PARAM,
        TD_RUN_PARAM,
    },
    .needs_run = true,
    .result_size = sizeof(struct histogram),
    .run = run,
    .text = text,
    .json = json,
};
