/* Gathering the evidence from whichever source the dump has, and how an input grew. */
#include "core/analysis/diagnosis/evidence_private.h"
#include "core/analysis/diagnosis/growth.h"
#include "core/base/job.h"
#include "core/base/text.h"
#include "core/dump/dump.h"

void td_put_cause(struct td_buffer *out, const char *cause, bool overflow, const struct td_dtype *dtype)
{
    td_buffer_puts(out, td_or(cause, ""));
    if (overflow && dtype)
        td_buffer_printf(out, " the range of %s, which ends at %g", dtype->name, td_dtype_highest(dtype));
    else if (overflow)
        td_buffer_puts(out, " the dtype's range");
}

const char *td_evidence_cause(struct td_op op, const struct td_origin *origin, const struct td_evidence *evidence,
                              const struct td_stats *inputs, const struct td_stats *output, bool *overflow)
{
    size_t count = evidence->inputs.count;
    const char *cause = evidence->elementwise
                            ? td_cause_from_values(op, evidence->inputs.items, count, &evidence->output, overflow)
                            : NULL;
    cause = cause ? cause : td_cause_from_figures(op, inputs, count, output, overflow);
    if (!cause && origin->mask != TD_NO_ID && op.kind == TD_OP_SOFTMAX)
        return "a softmax row is masked whole: given only -inf and finite values, nothing else makes a softmax NaN";
    return cause;
}

static void find_growth(struct td_dump *dump, struct td_evidence *evidence)
{
    enum { MOST_INPUTS = 4, WORTH_TELLING = 4 };
    td_ids points = { 0 };
    double most = WORTH_TELLING;
    for (size_t i = 0; i < TD_MIN(evidence->inputs.count, MOST_INPUTS); i++) {
        td_id id = evidence->inputs.items[i].id;
        double factor = id == TD_NO_ID ? 1 : td_growth_of(dump, id, &points);
        if (factor >= most) {
            td_ids unused = evidence->growth;
            evidence->growth = points;
            points = unused;
            most = factor;
        }
    }
    free(points.items);
}

bool td_gather_evidence(struct td_dump *dump, const struct td_diagnosis *diagnosis, struct td_evidence *out,
                        struct td_error *err)
{
    bool overflow = false;
    *out = (struct td_evidence){ .output.id = diagnosis->origin.id, .flat = TD_NOWHERE };
    if (td_dump_format(dump)->has_journal)
        td_evidence_from_provenance(dump, diagnosis, out, &overflow);
    else if (!td_evidence_from_tensors(dump, &diagnosis->origin, out, &overflow, err))
        return false;
    if (overflow)
        find_growth(dump, out);
    return td_job_poll(err);
}

void td_evidence_free(struct td_evidence *evidence)
{
    free(evidence->inputs.items);
    free(evidence->growth.items);
}
