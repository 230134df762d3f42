/* The lists of what was not read, in text and in JSON. */
#include "format/unknowns.h"

#include "core/base/text.h"
#include "format/labels.h"

#include <inttypes.h>

enum { MOST_SHOWN = 8 };

static const char *reason_of(struct td_dump *dump, td_id id)
{
    struct td_record record;
    struct td_error ignored;
    const char *reason = td_datum_load(dump, id, &record, &ignored) ? record.absent : NULL;
    td_tensor_unref(record.tensor);
    return td_or(reason, "the dump does not say why");
}

static void add_rest(RichTextLines *text, uint64_t shown, uint64_t total)
{
    if (total > shown)
        rich_text_printf(text, TD_DIM, "  and %" PRIu64 " more", total - shown);
}

static void add_tensors(RichTextLines *text, struct td_dump *dump, const char *heading, unsigned style,
                        const td_ids *ids, uint64_t total)
{
    if (!ids->count)
        return;
    size_t shown = TD_MIN(ids->count, MOST_SHOWN);
    const char *before = NULL;
    rich_text_line(text);
    rich_text_printf(text, style, "%s", heading);
    for (size_t i = 0; i < shown; i++) {
        const char *reason = reason_of(dump, ids->items[i]);
        struct td_line *line = rich_text_printf(text, TD_PLAIN, "  ");
        td_line_datum(line, dump, ids->items[i], TD_PLAIN);
        td_line_when(line, dump, ids->items[i], ", ");
        if (!td_equal(reason, before))
            td_line_printf(line, TD_DIM, ": %s", reason);
        before = reason;
    }
    add_rest(text, shown, total);
}

static void add_damage(RichTextLines *text, struct td_dump *dump)
{
    uint64_t total = td_dump_damage_count(dump);
    if (!total)
        return;
    td_problems problems = { 0 };
    size_t shown = 0;
    td_dump_problems(dump, &problems);
    rich_text_line(text);
    rich_text_printf(text, TD_WARNING, "Damaged:");
    for (; shown < TD_MIN(problems.count, MOST_SHOWN) && problems.items[shown].damage; shown++)
        rich_text_printf(text, TD_PLAIN, "  %s", problems.items[shown].text);
    add_rest(text, shown, total);
    td_problems_free(&problems);
}

void td_text_unknowns(RichTextLines *text, struct td_dump *dump, const struct td_census *census)
{
    add_tensors(text, dump, "Not read:", TD_WARNING, &census->unread, census->unread.count);
    add_damage(text, dump);
    add_tensors(text, dump, "Health not recorded:", TD_HEADING, &census->unrecorded,
                census->unknown - census->unread.count);
}

void td_json_unknowns(struct td_json *json, struct td_dump *dump, const struct td_census *census)
{
    td_json_open(json, "unread", '[');
    for (size_t i = 0; i < census->unread.count; i++) {
        td_id id = census->unread.items[i];
        struct td_timeline *timeline = td_datum_timeline(dump, id);
        td_json_open(json, NULL, '{');
        td_json_datum_keys(json, timeline, id);
        td_json_string(json, "reason", reason_of(dump, id));
        td_json_close(json, '}');
        td_timeline_unref(timeline);
    }
    td_json_close(json, ']');
    td_problems problems = { 0 };
    td_dump_problems(dump, &problems);
    td_json_open(json, "damage", '[');
    for (size_t i = 0; i < problems.count && problems.items[i].damage; i++)
        td_json_string(json, NULL, problems.items[i].text);
    td_json_close(json, ']');
    td_problems_free(&problems);
}
