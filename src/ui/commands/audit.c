/* audit: the size of a model, and what in its weights deserves a look. */
#include "core/base/text.h"
#include "format/audit_text.h"
#include "ui/engine/execute.h"

enum { CAST, ALL };

static bool can_be_cast_to(const struct td_dtype *dtype)
{
    return dtype->kind == TD_FLOAT && dtype->mantissa_bits;
}

static const struct td_dtype *find_cast(const char *name, struct td_error *err)
{
    static const char *const short_names[][2] = { { "fp16", "float16" },
                                                  { "bf16", "bfloat16" },
                                                  { "fp32", "float32" } };
    for (size_t i = 0; i < TD_COUNT(short_names); i++)
        name = td_equal(name, short_names[i][0]) ? short_names[i][1] : name;
    const struct td_dtype *dtype = td_dtype_find(TD_BY_NAME, name);
    if (dtype && can_be_cast_to(dtype))
        return dtype;
    struct td_suggestion suggestion = { .typed = name };
    for (dtype = td_dtypes; dtype->name; dtype++)
        if (can_be_cast_to(dtype))
            td_suggestion_offer(&suggestion, dtype->name);
    td_error_set(err, TD_FAILED, "--cast takes a float dtype such as float16 or float8_e4m3fn, not \"%s\"", name);
    td_suggestion_append(&suggestion, err);
    return NULL;
}

static bool run(struct td_call *call, void *result)
{
    struct td_audit *audit = result;
    struct td_answer *answer = call->answer;
    if (!answer->run.count)
        return td_fail(call->err, "%s: there are no tensors to audit", td_dump_path(call->dump));
    const struct td_dtype *cast = call->args[CAST].text ? find_cast(call->args[CAST].text, call->err) : NULL;
    if ((call->args[CAST].text && !cast) ||
        !td_audit(call->dump, answer->run.ids, answer->run.count, cast, audit, call->err))
        return false;
    bool is_broken = audit->findings.count && audit->findings.items[0].kind <= TD_FINDING_OVERFLOW;
    bool has_no_values = audit->without_values + audit->tied == answer->run.count;
    bool is_incomplete = has_no_values || audit->unread || td_dump_damage_count(call->dump);
    answer->status = is_broken ? 1 : is_incomplete ? 2 : 0;
    if (answer->status == 2)
        answer->complaint = td_strdup(has_no_values ? "nothing was audited, as no tensor here has stored values"
                                                    : "the audit is incomplete, as not everything could be read");
    return true;
}

static RichTextLines *text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err)
{
    char *line = td_answer_line(answer, 0), *for_all = answer->args[ALL].text ? NULL : td_sprintf("%s --all", line);
    RichTextLines *out = td_audit_text(answer->result, for_all, layout->width);
    free(for_all);
    free(line);
    return out;
}

static void write_total(struct td_json *out, const char *count_key, const struct td_audit_total *total)
{
    td_json_uint(out, count_key, total->values);
    td_json_uint(out, "bytes", total->bytes);
    td_json_uint(out, "tensors", total->tensors);
}

static void write_totals(struct td_json *out, const char *key, const struct td_audit_totals *totals)
{
    td_json_open(out, key, '[');
    for (size_t i = 0; i < totals->list.count; i++) {
        td_json_open(out, NULL, '{');
        td_json_string(out, "name", totals->list.items[i].name);
        write_total(out, "parameters", &totals->list.items[i]);
        td_json_close(out, '}');
    }
    td_json_close(out, ']');
}

static bool write_findings(struct td_json *out, const struct td_audit *audit, struct td_error *err)
{
    bool ok = true;
    td_json_open(out, "findings", '[');
    for (size_t i = 0; ok && i < audit->findings.count; i++) {
        const struct td_finding *finding = &audit->findings.items[i];
        struct td_buffer detail = { 0 };
        char *command = td_finding_command(audit, finding);
        td_finding_detail(audit, finding, &detail);
        td_json_open(out, NULL, '{');
        td_json_string(out, "kind", td_finding_name(finding->kind));
        ok = td_json_datum(out, "tensor", audit->dump, finding->item->id, false, err);
        td_json_string(out, "detail", detail.data);
        td_json_string(out, "command", command);
        td_json_close(out, '}');
        td_buffer_free(&detail);
        free(command);
    }
    td_json_close(out, ']');
    return ok;
}

static bool write_cast(struct td_json *out, const struct td_audit *audit, struct td_error *err)
{
    bool ok = true;
    td_json_open(out, "cast", '{');
    td_json_string(out, "dtype", audit->cast->name);
    td_json_open(out, "tensors", '[');
    for (size_t i = 0; ok && i < audit->items.count; i++) {
        const struct td_audit_item *item = &audit->items.items[i];
        if (!item->is_weight || !item->was_read || !item->size || item->dtype->kind != TD_FLOAT)
            continue;
        td_json_open(out, NULL, '{');
        ok = td_json_datum(out, "tensor", audit->dump, item->id, false, err);
        td_json_real(out, "overflow", (double)item->values.overflow / (double)item->size);
        td_json_real(out, "underflow", (double)item->values.flushed / (double)item->size);
        td_json_close(out, '}');
    }
    td_json_close(out, ']');
    td_json_close(out, '}');
    return ok;
}

static bool json(const struct td_answer *answer, struct td_json *out, struct td_error *err)
{
    const struct td_audit *audit = answer->result;
    write_total(out, "parameters", &audit->model);
    td_json_uint(out, "tied", audit->tied);
    td_json_uint(out, "unread", audit->unread);
    td_json_uint(out, "without_values", audit->without_values);
    td_json_open(out, "state", '{');
    write_total(out, "values", &audit->state);
    td_json_close(out, '}');
    write_totals(out, "modules", &audit->modules);
    write_totals(out, "dtypes", &audit->dtypes);
    if (!audit->cast)
        td_json_null(out, "cast");
    return write_findings(out, audit, err) && (!audit->cast || write_cast(out, audit, err));
}

static void release(void *result)
{
    td_audit_free(result);
}

const struct td_command td_cmd_audit = {
    .name = "audit",
    .summary = "Count a model's parameters, and look for faults in its weights",
    .details = "It finds NaN and infinities, constant and duplicate tensors, a layer whose scale is far from its "
               "siblings', dead rows and columns, and outlier channels. The status is 1 for a NaN, an infinity or an "
               "overflow, and else 2 if something could not be read.",
    .example = "audit --cast float16",
    .params = {
        [CAST] = { "--cast", NULL, TD_ARG_TEXT, "DTYPE", "Also the share of each tensor that would overflow or flush to zero" },
        [ALL] = { "--all", "-a", TD_ARG_FLAG, NULL, "Every finding and every module" },
        TD_RUN_PARAM,
    },
    .needs_run = true,
    .wide = true,
    .result_size = sizeof(struct td_audit),
    .run = run,
    .text = text,
    .json = json,
    .release = release,
};
