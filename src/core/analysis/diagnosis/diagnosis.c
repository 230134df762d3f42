/* Choosing between the two ways to a diagnosis. */
#include "core/analysis/diagnosis/diagnosis.h"

#include "core/analysis/diagnosis/backward.h"
#include "core/analysis/diagnosis/census.h"
#include "core/analysis/diagnosis/forward.h"
#include "core/dump/dump.h"

bool td_diagnose(struct td_dump *dump, const struct td_question *question, struct td_diagnosis *out,
                 struct td_error *err)
{
    *out = (struct td_diagnosis){ .origin = { TD_NO_ID, TD_NO_ID }, .first_bad = TD_NO_ID };
    bool ok =
        (td_dump_format(dump)->has_journal ? td_diagnose_backward : td_diagnose_forward)(dump, question, out, err);
    return td_patterns_kept_up(err) && ok;
}

void td_diagnosis_free(struct td_diagnosis *diagnosis)
{
    free(diagnosis->path.items);
    free(diagnosis->harmless.items);
    td_census_free(&diagnosis->census);
    free(diagnosis->blame.lacks.items);
    free(diagnosis->blame.witnesses.items);
    free(diagnosis->blame.began.items);
    free(diagnosis->blame.received.items);
    free(diagnosis->blame.also_harmed.items);
    free(diagnosis->job.missing.items);
    free(diagnosis->job.unended.items);
    free(diagnosis->job.notes.items);
    free(diagnosis->job.command.items);
    *diagnosis = (struct td_diagnosis){ 0 };
}

bool td_diagnosis_is_blind(const struct td_diagnosis *diagnosis)
{
    const struct td_census *census = &diagnosis->census;
    return census->unknown && !census->bad && !census->healthy_floats;
}
