/* The title: the dump, the run, and the verdict. */
#include "core/base/text.h"
#include "core/live/session.h"
#include "format/listing.h"
#include "format/verdict.h"
#include "ui/curses/state.h"
#include "ui/engine/job_state.h"

#include <inttypes.h>

enum { LEAST_PATH = 12, GAP = 3 };

static void add_verdict(const struct td_screen *s, struct td_line *line)
{
    struct td_dump *dump = s->context.dump;
    uint64_t problems = td_dump_damage_count(dump) + td_dump_warning_count(dump);
    if (s->has_verdict && s->verdict.origin.id != TD_NO_ID) {
        td_line_origin(line, dump, s->verdict.origin.id);
        td_line_put(line, TD_PLAIN, "  ");
        td_line_link(line, TD_ACCENT | TD_BOLD, "why?", "why");
    } else if (s->has_verdict && !td_dump_format(dump)->graph_only) {
        td_line_no_origin(line, dump, &s->verdict);
        td_line_put(line, TD_DIM, td_dump_follows(dump) ? " so far" : "");
    } else if (s->tasks[TD_DIAGNOSE]) {
        td_line_progress(line, s->tasks[TD_DIAGNOSE], "checking");
    } else if (!s->has_verdict) {
        td_line_link(line, TD_DIM, "not checked", "check");
    }
    if (problems) {
        char *label = td_sprintf("%" PRIu64 " problem%s", problems, td_plural(problems));
        td_line_put(line, TD_PLAIN, "  ");
        td_line_link(line, TD_WARNING, label, "problems");
        free(label);
    }
}

/* "run 3 (10 runs)", or "step 500 (run 1, 10 runs)" where runs have numbers of their own. */
static void add_run(const struct td_screen *s, bool brief, struct td_line *line)
{
    struct td_dump *dump = s->context.dump;
    uint32_t run = s->context.run, count = td_rank_run_count(dump, s->context.rank);
    int64_t step = td_dump_run_label(dump, s->context.rank, run).step;
    const char *unit = td_dump_format(dump)->has_journal || step == run ? "step" : "run";
    struct td_buffer text = { 0 };
    if (step != TD_NO_STEP && step != run)
        td_buffer_printf(&text, brief ? "step %" PRId64 : "step %" PRId64 " (run %" PRIu32 ", %" PRIu32 " runs)", step,
                         run, count);
    else
        td_buffer_printf(&text, brief ? "%s %" PRIu32 : "%s %" PRIu32 " (%" PRIu32 " %ss)", unit, run, count, unit);
    if (count > 1)
        td_line_link(line, TD_PLAIN, text.data, "runs");
    td_buffer_truncate(&text, 0);
    td_buffer_printf(&text, "rank %" PRIu32, s->context.rank);
    if (td_dump_rank_count(dump) > 1) {
        td_line_put(line, TD_PLAIN, count > 1 ? ", " : "");
        td_line_link(line, TD_PLAIN, text.data, "ranks");
    }
    td_buffer_free(&text);
}

static void add_count(const struct td_screen *s, struct td_line *line)
{
    const RichTextLines *list = s->list.at.page.text;
    const struct td_listing *listing = list ? td_listing_of(list) : NULL;
    size_t count = listing ? listing->count : 0,
           total = listing && !listing->graph ? s->list.at.page.answer->run.count : 0;
    if (count < total)
        td_line_printf(line, TD_PLAIN, "%zu of %zu tensors", count, total);
    else
        td_line_printf(line, TD_PLAIN, "%zu %s%s", count, listing && listing->graph ? "node" : "tensor",
                       td_plural(count));
}

/* Takes the part's room, or empties it if there is too little. */
static bool make_room(struct td_line *part, int *room)
{
    int needed = part->text.length ? (int)td_line_width(part) + GAP : 0;
    bool fits = needed <= *room;
    *room -= fits ? needed : 0;
    if (!fits)
        td_line_clear(part);
    return fits;
}

/* The verdict matters most, or under `debug` the job's state, so the other parts make way for it one by one. */
void td_screen_title(const struct td_screen *s, struct td_line *line)
{
    enum { NAME, PATH, RUN, COUNT, JOB, VERDICT, PARTS };
    struct td_line parts[PARTS] = { 0 };
    add_verdict(s, &parts[VERDICT]);
    int room = s->width - 1 - (int)td_line_width(&parts[VERDICT]);
    if (s->context.session) {
        struct td_job_status status = td_session_status(s->context.session);
        td_line_job_state(&parts[JOB], &status);
        if (!td_dump_series_count(s->context.dump) || (int)td_line_width(&parts[JOB]) + GAP > room)
            td_line_clear(&parts[VERDICT]);
        room = s->width - 1 - GAP - (int)(td_line_width(&parts[JOB]) + td_line_width(&parts[VERDICT]));
    }
    add_run(s, false, &parts[RUN]);
    if (!make_room(&parts[RUN], &room)) {
        add_run(s, true, &parts[RUN]);
        make_room(&parts[RUN], &room);
    }
    add_count(s, &parts[COUNT]);
    make_room(&parts[COUNT], &room);
    td_line_put(&parts[NAME], TD_BOLD, "tensordbg");
    make_room(&parts[NAME], &room);
    if (room >= LEAST_PATH + GAP)
        td_line_fit(&parts[PATH], TD_PLAIN, td_dump_path(s->context.dump), room - GAP, NULL);
    td_line_put(line, TD_PLAIN, " ");
    for (int i = 0; i < PARTS; i++) {
        td_line_append(line, &parts[i]);
        td_buffer_fill(&line->text, ' ', parts[i].text.length && i != VERDICT ? GAP : 0);
        td_line_free(&parts[i]);
    }
}
