/* The entry to the diagnosis. */
#include "core/analysis/diagnosis/diagnosis.h"

#include "core/analysis/diagnosis/census.h"
#include "core/analysis/diagnosis/forward.h"

bool td_diagnose(struct td_dump *dump, const struct td_question *question, struct td_diagnosis *out,
                 struct td_error *err)
{
    *out = (struct td_diagnosis){ .origin = { TD_NO_ID, TD_NO_ID }, .first_bad = TD_NO_ID };
    bool ok = td_diagnose_forward(dump, question, out, err);
    return td_patterns_kept_up(err) && ok;
}

void td_diagnosis_free(struct td_diagnosis *diagnosis)
{
    free(diagnosis->path.items);
    free(diagnosis->harmless.items);
    td_census_free(&diagnosis->census);
    *diagnosis = (struct td_diagnosis){ 0 };
}

bool td_diagnosis_is_blind(const struct td_diagnosis *diagnosis)
{
    const struct td_census *census = &diagnosis->census;
    return census->unknown && !census->bad && !census->healthy_floats;
}
