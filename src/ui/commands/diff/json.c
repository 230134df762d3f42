/* The JSON of the diff command. docs/comparing.md lists the keys. */
#include "core/analysis/diff/pairing_file.h"
#include "ui/commands/diff/diff.h"

#include <math.h>

static void add_error(const struct td_pair *pair, struct td_json *out)
{
    td_json_real_if(out, "l2_error", pair->estimate != TD_NO_ESTIMATE && isfinite(pair->error), pair->error);
}

static bool add_difference(const struct td_diff_result *result, const struct td_difference *difference,
                           struct td_json *out, struct td_error *err)
{
    static const char *const verdicts[] = { "agree",   "values", "shape",        "kind",
                                            "summary", "bits",   "not compared", "unreadable" };
    const struct td_pair *pair = td_diff_pair(result, difference->pair);
    const struct td_comparison *c = &difference->comparison;
    struct td_shape shape = td_kept_shape(difference->shapes[0]);
    struct td_timeline *timeline = td_datum_timeline(result->dumps[0], pair->a);
    bool valued = pair->estimate == TD_FROM_VALUES;
    td_json_open(out, NULL, '{');
    td_json_datum_keys(out, timeline, pair->a);
    td_timeline_unref(timeline);
    td_json_string(out, "verdict", verdicts[pair->verdict]);
    add_error(pair, out);
    td_json_uint_if(out, "different", valued, c->different);
    td_json_real_if(out, "max_abs_error", valued, c->max_absolute);
    td_json_index(out, "max_abs_index", &shape, valued ? c->absolute_at : TD_NOWHERE);
    td_json_real_if(out, "max_rel_error", valued, c->max_relative);
    td_json_index(out, "max_rel_index", &shape, valued ? c->relative_at : TD_NOWHERE);
    td_json_index(out, "worst_index", &shape, valued ? td_comparison_worst(c) : TD_NOWHERE);
    td_json_real_if(out, "cosine", valued && !isnan(c->cosine), c->cosine);
    td_json_real(out, "rtol", difference->tolerance.rtol);
    td_json_real(out, "atol", difference->tolerance.atol);
    td_json_real_if(out, "passing_atol", valued && !c->unlike, td_passing_atol(c));
    bool ok = td_json_datum(out, "other", result->dumps[1], pair->b, false, err);
    td_json_close(out, '}');
    return ok;
}

static void add_pairing(const struct td_diff_result *result, const char *key, const struct td_pair *pair,
                        struct td_json *out)
{
    struct td_buffer text = { 0 };
    td_pair_print(result->dumps, pair, &text);
    td_json_string(out, key, text.data);
    td_buffer_free(&text);
}

static void add_names(const struct td_diff_result *result, const struct td_pair *pair, struct td_json *out)
{
    td_json_string(out, "name", td_datum(result->dumps[0], pair->a)->series->name);
    td_json_string(out, "other", td_datum(result->dumps[1], pair->b)->series->name);
    add_pairing(result, "pairing", pair, out);
}

static bool add_pairs(const struct td_diff_result *result, struct td_json *out, struct td_error *err)
{
    static const char *const kinds[] = { "axes", "partner", "layer" };
    const struct td_diff *diff = &result->diff;
    bool ok = true;
    td_json_open(out, "pairs", '[');
    for (size_t i = 0; ok && i < diff->pairs.count; i++) {
        td_json_open(out, NULL, '{');
        add_names(result, td_diff_pair(result, i), out);
        td_json_string(out, "by", td_basis_name(td_diff_pair(result, i)->basis));
        add_error(td_diff_pair(result, i), out);
        td_json_close(out, '}');
        ok = td_output_drain(out->output, err);
    }
    td_json_close(out, ']');
    td_json_open(out, "odd", '[');
    for (size_t i = 0; i < diff->oddities.count; i++) {
        td_json_open(out, NULL, '{');
        add_names(result, &diff->oddities.items[i].found, out);
        td_json_string(out, "kind", kinds[diff->oddities.items[i].kind]);
        add_pairing(result, "expected", &diff->oddities.items[i].expected, out);
        td_json_close(out, '}');
    }
    td_json_close(out, ']');
    return ok;
}

static bool add_forks(const struct td_diff_result *result, struct td_json *out, struct td_error *err)
{
    static const char *const kinds[] = { "ops", "number", "operand" };
    bool ok = true;
    td_json_open(out, "forks", '[');
    for (size_t i = 0; ok && i < result->diff.forks.count; i++) {
        const struct td_fork *fork = &result->diff.forks.items[i];
        td_json_open(out, NULL, '{');
        td_json_string(out, "kind", kinds[fork->kind]);
        td_json_uint(out, "times", fork->repeats + 1);
        for (int side = 0; ok && side < 2; side++) {
            td_json_open(out, side ? "other" : "this", '{');
            ok = td_json_datum(out, "op", result->dumps[side], fork->ops[side], false, err);
            if (fork->kind == TD_FORK_OPS)
                td_json_uint(out, "count", fork->counts[side]);
            else if (fork->kind == TD_FORK_NUMBER)
                td_json_real_if(out, "number", !isnan(fork->numbers[side]), fork->numbers[side]);
            else
                ok = ok && td_json_datum(out, "writer", result->dumps[side], fork->writers[side], false, err);
            td_json_close(out, '}');
        }
        td_json_close(out, '}');
    }
    td_json_close(out, ']');
    return ok;
}

static void add_layers(const struct td_diff_result *result, struct td_json *out)
{
    td_json_open(out, "layers", '[');
    for (size_t i = 0; i < result->layers.count; i++) {
        const struct td_layer_change *layer = &result->layers.items[i];
        char *name = td_strndup(layer->name, layer->length);
        td_json_open(out, NULL, '{');
        td_json_string(out, "name", name);
        td_json_uint(out, "tensors", layer->pairs);
        td_json_uint(out, "changed", layer->changed);
        td_json_real_if(out, "l2_error", isfinite(layer->error), layer->error);
        td_json_close(out, '}');
        free(name);
    }
    td_json_close(out, ']');
    td_json_open(out, "unchanged", '[');
    for (size_t i = 0; result->layers.count && i < result->diff.pairs.count; i++)
        if (td_diff_pair(result, i)->identical)
            td_json_string(out, NULL, td_datum(result->dumps[0], td_diff_pair(result, i)->a)->series->name);
    td_json_close(out, ']');
}

bool td_diff_json(const struct td_answer *answer, struct td_json *out, struct td_error *err)
{
    static const char *const conclusions[] = { NULL, "same", "rounding", "fault" };
    const struct td_diff_result *result = answer->result;
    const struct td_diff *diff = &result->diff;
    td_id first = diff->different ? td_diff_pair(result, diff->differences.items[diff->first].pair)->a : TD_NO_ID;
    td_json_string(out, "conclusion", conclusions[diff->judgement.conclusion]);
    bool ok = td_json_datum(out, "suspect", answer->dump, diff->judgement.culprit, false, err);
    td_json_open(out, "doubts", '[');
    for (size_t i = 0; i < result->doubts.count; i++)
        td_json_string(out, NULL, result->doubts.items[i]);
    td_json_close(out, ']');
    td_json_uint(out, "compared", diff->compared);
    td_json_uint(out, "different", diff->different);
    td_json_uint(out, "not_compared", diff->not_compared);
    td_json_uint(out, "damaged", diff->unreadable);
    ok = ok && td_json_datum(out, "first", answer->dump, first, false, err);
    for (int side = 0; ok && side < 2; side++)
        ok = td_json_datums(out, side ? "unmatched_other" : "unmatched", result->dumps[side],
                            diff->unpaired[side].items, diff->unpaired[side].count, false, err);
    td_json_open(out, "errors", '[');
    for (size_t i = 0; ok && i < result->rows.count; i++)
        ok = add_difference(result, td_diff_row(result, i), out, err);
    td_json_close(out, ']');
    add_layers(result, out);
    return ok && add_forks(result, out, err) && (!td_diff_shows_pairing(answer) || add_pairs(result, out, err));
}
