/* The findings of an audit in words, and the commands that show them. */
#include "core/base/text.h"
#include "core/dump/names.h"
#include "format/audit_text.h"
#include "format/labels.h"
#include "format/numbers.h"

#include <inttypes.h>

const char *td_finding_name(enum td_finding_kind kind)
{
    static const char *const names[TD_FINDING_KINDS] = {
        [TD_FINDING_NAN] = "nan",
        [TD_FINDING_INF] = "inf",
        [TD_FINDING_OVERFLOW] = "overflow",
        [TD_FINDING_CONSTANT] = "constant",
        [TD_FINDING_DUPLICATE] = "duplicate",
        [TD_FINDING_SCALE] = "scale",
        [TD_FINDING_DEAD_ROWS] = "dead_rows",
        [TD_FINDING_DEAD_COLUMNS] = "dead_columns",
        [TD_FINDING_UNDERFLOW] = "underflow",
        [TD_FINDING_OUTLIER] = "outlier",
    };
    return names[kind];
}

static void add_index(struct td_buffer *out, const uint64_t *index, size_t rank)
{
    td_buffer_putc(out, '[');
    for (size_t axis = 0; axis < rank; axis++)
        td_buffer_printf(out, "%s%" PRIu64, axis ? ", " : "", index[axis]);
    td_buffer_putc(out, ']');
}

static void describe_bad_values(const struct td_audit_item *item, struct td_buffer *out)
{
    static const char *const names[] = { "nan", "-inf", "+inf" };
    uint64_t counts[] = { item->values.nan, item->values.neg_inf, item->values.pos_inf };
    size_t start = out->length;
    for (size_t i = 0; i < TD_COUNT(counts); i++)
        if (counts[i])
            td_buffer_printf(out, "%s%" PRIu64 " %s", out->length > start ? ", " : "", counts[i], names[i]);
    if (out->length == start)
        td_buffer_puts(out, "its summary has a NaN or an infinity");
    else if (item->size)
        td_buffer_printf(out, " of %" PRIu64, item->size);
    if (item->first_bad && item->rank) {
        td_buffer_puts(out, ", first at ");
        add_index(out, item->first_bad, item->rank);
    }
}

static void describe_channels(const struct td_finding *finding, struct td_buffer *out)
{
    const struct td_channels *channels = finding->channels;
    bool dead = finding->kind != TD_FINDING_OUTLIER, is_matrix = finding->item->rank == 2;
    const char *noun = !is_matrix ? "channel" : channels->axis ? "column" : "row";
    uint64_t count = dead ? channels->dead : channels->outliers;
    td_buffer_printf(out, "%s %" PRIu64, noun, dead ? channels->first_dead : channels->largest);
    if (!is_matrix)
        td_buffer_printf(out, " of axis %zu", channels->axis);
    if (dead)
        td_buffer_puts(out, " is all zeros");
    else
        td_buffer_printf(out, " has %s times the median scale", td_rounded(channels->ratio, 3).text);
    if (count > 1)
        td_buffer_printf(out, "; %" PRIu64 " of %" PRIu64 " %s", count, channels->count, dead ? "are" : "stand out");
}

void td_finding_detail(const struct td_audit *audit, const struct td_finding *finding, struct td_buffer *out)
{
    const struct td_audit_item *item = finding->item;
    const struct td_value_profile *values = &item->values;
    bool overflows = finding->kind == TD_FINDING_OVERFLOW;
    switch (finding->kind) {
    case TD_FINDING_NAN:
    case TD_FINDING_INF:
        describe_bad_values(item, out);
        break;
    case TD_FINDING_OVERFLOW:
    case TD_FINDING_UNDERFLOW:
        td_buffer_printf(out, "%" PRIu64 " of %" PRIu64 " would %s in %s",
                         overflows ? values->overflow : values->flushed, item->size,
                         overflows ? "overflow" : "flush to zero", audit->cast->name);
        break;
    case TD_FINDING_CONSTANT:
        td_buffer_printf(out, "all %" PRIu64 " values are %s", item->size, td_number(item->dtype, values->first).text);
        break;
    case TD_FINDING_DUPLICATE:
        td_buffer_puts(out, "equals ");
        td_series_name(audit->dump, td_datum(audit->dump, finding->original)->series, out);
        if (finding->others)
            td_buffer_printf(out, ", as %s %" PRIu64 " more", finding->others > 1 ? "do" : "does", finding->others);
        break;
    case TD_FINDING_SCALE:
        td_buffer_printf(out, "its scale of %s is %s times %s the %s of %" PRIu64 " siblings",
                         td_rounded(values->scale, 3).text, td_rounded(finding->severity, 3).text,
                         values->scale > finding->usual_scale ? "above" : "below",
                         td_rounded(finding->usual_scale, 3).text, finding->others);
        break;
    default:
        describe_channels(finding, out);
    }
}

char *td_finding_command(const struct td_audit *audit, const struct td_finding *finding)
{
    const struct td_audit_item *item = finding->item;
    const struct td_channels *channels = finding->channels;
    uint64_t channel[TD_MAX_RANK] = { 0 };
    if (channels)
        channel[channels->axis] = finding->kind == TD_FINDING_OUTLIER ? channels->largest : channels->first_dead;
    const uint64_t *index = channels ? channel : finding->kind <= TD_FINDING_INF ? item->first_bad : NULL;
    struct td_buffer verb = { 0 };
    if (index && item->rank) {
        td_buffer_puts(&verb, "grid --at \"");
        add_index(&verb, index, item->rank);
        td_buffer_putc(&verb, '"');
    } else {
        bool is_cast = finding->kind == TD_FINDING_OVERFLOW || finding->kind == TD_FINDING_UNDERFLOW;
        td_buffer_puts(&verb, is_cast ? "histogram --log" : "pt -s");
    }
    char *command = td_datum_command(audit->dump, verb.data, item->id);
    td_buffer_free(&verb);
    return command;
}
