#include "format/audit_text.h"

#include "core/base/sort.h"
#include "core/base/text.h"
#include "format/labels.h"
#include "format/numbers.h"
#include "format/table.h"

#include <inttypes.h>

enum { MOST_OF_A_KIND = 5, MOST_TOTALS = 20, MOST_CASTS = 10, MOST_TIED = 3 };

struct report {
    const struct td_audit *audit;
    const char *command_for_all;
    size_t width;
    RichTextLines *text;
};

static size_t how_many(const struct report *report, size_t count, size_t most)
{
    return report->command_for_all ? TD_MIN(count, most) : count;
}

static void add_more(const struct report *report, size_t hidden, const char *what)
{
    if (!hidden)
        return;
    struct td_line *line =
        rich_text_printf(report->text, TD_DIM, "  and %zu more%s%s: ", hidden, *what ? " " : "", what);
    td_line_link(line, TD_DIM, report->command_for_all, report->command_for_all);
}

static void add_count(struct td_line *line, unsigned style, uint64_t count)
{
    if (count >= 1000)
        add_count(line, style, count / 1000);
    td_line_printf(line, style, count >= 1000 ? ",%03" PRIu64 : "%" PRIu64, count % 1000);
}

static void add_share(struct td_line *line, uint64_t part, uint64_t whole)
{
    td_line_printf(line, part ? TD_PLAIN : TD_DIM, "%s%%",
                   td_rounded(100 * (double)part / (double)TD_MAX(whole, 1), 3).text);
}

static void add_note(const struct report *report, unsigned style, uint64_t tensors, const char *note)
{
    if (tensors)
        rich_text_printf(report->text, style, "%" PRIu64 " tensor%s %s", tensors, td_plural(tensors), note);
}

static void add_head(const struct report *report)
{
    const struct td_audit *audit = report->audit;
    struct td_line *line = rich_text_line(report->text);
    add_count(line, TD_BOLD, audit->model.values);
    td_line_printf(line, TD_PLAIN, " parameter%s in %" PRIu64 " tensor%s, %s bytes", td_plural(audit->model.values),
                   audit->model.tensors, td_plural(audit->model.tensors), td_size(audit->model.bytes).text);
    if (audit->state.tensors)
        rich_text_printf(report->text, TD_PLAIN, "Not counted: %" PRIu64 " tensor%s of training state, %s bytes",
                         audit->state.tensors, td_plural(audit->state.tensors), td_size(audit->state.bytes).text);
    size_t shown = how_many(report, audit->tied, MOST_TIED);
    for (size_t i = 0, left = shown; left; i++) {
        const struct td_audit_item *item = &audit->items.items[i];
        if (item->tied_to == TD_NO_ID)
            continue;
        line = rich_text_printf(report->text, TD_PLAIN, "Counted once: ");
        td_line_datum(line, audit->dump, item->id, TD_PLAIN);
        td_line_put(line, TD_PLAIN, " is tied to ");
        td_line_datum(line, audit->dump, item->tied_to, TD_PLAIN);
        left--;
    }
    add_more(report, audit->tied - shown, "tied");
    add_note(report, TD_WARNING, audit->unread, "could not be read");
    add_note(report, TD_DIM, audit->without_values, "without stored values");
    add_note(report, TD_DIM, audit->too_many_channels, "with too many rows or columns to judge each");
}

static void add_finding(const struct report *report, const struct td_finding *finding, size_t kind_width)
{
    static const unsigned styles[TD_FINDING_KINDS] = { TD_NAN, TD_INF, TD_INF };
    struct td_line *line =
        rich_text_printf(report->text, styles[finding->kind], "  %s", td_finding_name(finding->kind));
    struct td_buffer detail = { 0 };
    char *command = td_finding_command(report->audit, finding);
    td_line_pad(line, kind_width + 4);
    td_line_link(line, TD_BOLD, td_datum(report->audit->dump, finding->item->id)->series->name, command);
    td_finding_detail(report->audit, finding, &detail);
    if (td_line_width(line) + 2 + td_text_width(detail.data, detail.length) <= report->width)
        td_line_printf(line, TD_PLAIN, ": %s", detail.data);
    else
        rich_text_wrap(report->text, TD_PLAIN, kind_width + 6, report->width, detail.data);
    td_buffer_free(&detail);
    free(command);
}

static void add_findings(const struct report *report)
{
    const struct td_audit *audit = report->audit;
    const struct td_finding *findings = audit->findings.items;
    size_t count = audit->findings.count, kind_width = 0;
    bool all_read = !audit->unread && !audit->without_values;
    rich_text_line(report->text);
    if (count)
        rich_text_printf(report->text, TD_HEADING, "%zu finding%s", count, td_plural(count));
    else
        rich_text_printf(report->text, all_read ? TD_GOOD : TD_PLAIN,
                         all_read ? "No findings" : "No findings in what was read");
    for (size_t i = 0; i < count; i++)
        kind_width = TD_MAX(kind_width, strlen(td_finding_name(findings[i].kind)));
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && findings[end].kind == findings[first].kind)
            end++;
        size_t shown = how_many(report, end - first, MOST_OF_A_KIND);
        for (size_t i = 0; i < shown; i++)
            add_finding(report, &findings[first + i], kind_width);
        add_more(report, end - first - shown, "of this kind");
    }
}

/* The rows of a table are some of the entries of a list. */
struct rows {
    const struct td_audit *audit;
    const struct td_audit_total *totals;
    const uint32_t *chosen;
};

static void add_table(const struct report *report, struct td_table table, struct rows rows, const uint32_t *chosen)
{
    rows.chosen = rich_text_keep(report->text, chosen, table.rows * sizeof *chosen);
    table.context = rich_text_keep(report->text, &rows, sizeof rows);
    rich_text_line(report->text);
    rich_text_table(report->text, &table);
}

static void make_cast_cell(const void *context, uint64_t row, size_t column, struct td_line *line)
{
    const struct rows *rows = context;
    const struct td_audit_item *item = &rows->audit->items.items[rows->chosen[row]];
    if (column == 2)
        td_line_datum(line, rows->audit->dump, item->id, TD_PLAIN);
    else
        add_share(line, column ? item->values.flushed : item->values.overflow, item->size);
}

static int by_loss(uint32_t a, uint32_t b, const void *context)
{
    const struct td_audit_item *x = (const struct td_audit_item *)context + a,
                               *y = (const struct td_audit_item *)context + b;
    int order = TD_ORDER((double)y->values.overflow / (double)y->size, (double)x->values.overflow / (double)x->size);
    return order ? order
                 : TD_ORDER((double)y->values.flushed / (double)y->size, (double)x->values.flushed / (double)x->size);
}

static void add_cast(const struct report *report)
{
    const struct td_audit *audit = report->audit;
    TD_LIST(uint32_t) harmed = { 0 };
    for (size_t i = 0; i < audit->items.count; i++)
        if (audit->items.items[i].values.overflow || audit->items.items[i].values.flushed)
            TD_PUSH(harmed, i);
    if (!harmed.count) {
        rich_text_printf(report->text, TD_PLAIN, "Nothing would overflow or flush to zero in %s", audit->cast->name);
        return;
    }
    td_sort(harmed.items, harmed.count, by_loss, audit->items.items, false);
    char *head = td_sprintf("Cast to %s", audit->cast->name);
    struct td_table table = {
        { { "Overflow", true }, { "To zero", true }, { rich_text_keep(report->text, head, strlen(head) + 1) } },
        how_many(report, harmed.count, MOST_CASTS),
        make_cast_cell
    };
    add_table(report, table, (struct rows){ audit }, harmed.items);
    add_more(report, harmed.count - table.rows, "");
    free(harmed.items);
    free(head);
}

static void make_total_cell(const void *context, uint64_t row, size_t column, struct td_line *line)
{
    const struct rows *rows = context;
    const struct td_audit_total *total = &rows->totals[rows->chosen[row]];
    if (column == 0)
        add_count(line, TD_PLAIN, total->values);
    else if (column == 1)
        td_line_printf(line, TD_PLAIN, "%.1f%%",
                       100 * (double)total->values / (double)TD_MAX(rows->audit->model.values, 1));
    else if (column == 2)
        td_line_put(line, TD_PLAIN, td_size(total->bytes).text);
    else
        td_line_put(line, *total->name ? TD_PLAIN : TD_DIM, *total->name ? total->name : "(top level)");
    if (column == 3 && total->modules > 1)
        td_line_printf(line, TD_DIM, "  (%" PRIu64 ")", total->modules);
}

static int by_values(uint32_t a, uint32_t b, const void *context)
{
    const struct td_audit_total *totals = context;
    return TD_ORDER(totals[b].values, totals[a].values);
}

static void add_totals(const struct report *report, const char *head, const struct td_audit_totals *totals)
{
    size_t count = totals->list.count;
    uint32_t *order = td_calloc(count, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    td_sort(order, count, by_values, totals->list.items, false);
    struct td_table table = { { { "Parameters", true }, { "Share", true }, { "Bytes", true }, { head } },
                              how_many(report, count, MOST_TOTALS),
                              make_total_cell };
    if (count)
        add_table(report, table, (struct rows){ report->audit, totals->list.items }, order);
    add_more(report, count - table.rows, "");
    free(order);
}

RichTextLines *td_audit_text(const struct td_audit *audit, const char *command_for_all, size_t width)
{
    struct report report = { audit, command_for_all, width, rich_text_new() };
    add_head(&report);
    add_findings(&report);
    if (audit->cast)
        add_cast(&report);
    add_totals(&report, "Module", command_for_all ? &audit->layers : &audit->modules);
    add_totals(&report, "Dtype", &audit->dtypes);
    return report.text;
}
