/* Parsing typed names, matching them, and spelling names out. */
#include "core/dump/names.h"

#include "core/base/job.h"
#include "core/base/text.h"
#include "core/dump/dump.h"
#include "core/dump/dump_private.h"
#include <inttypes.h>

enum { CHOICES_IN_MESSAGE = 4, ANY_SLOT = -1 };

/* One way to read a typed name. The strings point into a copy of it. */
struct reading {
    const char *place, *node, *debug_op;
    int64_t slot;
};

/* A device may be given by its tail, such as "GPU:1" or "/device:GPU:1", in either case. */
static bool place_answers_to(const struct td_place *place, const char *typed)
{
    const char *label = td_or(place->label, "");
    size_t length = strlen(label);
    if (td_equal(label, typed))
        return true;
    typed += *typed == '/';
    size_t tail = strlen(typed);
    return place->is_device && strchr(typed, ':') && tail < length && strcasecmp(label + length - tail, typed) == 0 &&
           strchr("/:", label[length - tail - 1]);
}

static void cut_suffixes(char *text, struct reading *reading)
{
    uint64_t slot;
    char *colon = strrchr(text, ':');
    if (colon && td_starts(colon + 1, "Debug")) {
        reading->debug_op = colon + 1;
        *colon = '\0';
        colon = strrchr(text, ':');
    }
    if (colon && td_parse_unsigned(colon + 1, strlen(colon + 1), &slot) && slot <= UINT32_MAX) {
        reading->slot = (int64_t)slot;
        *colon = '\0';
    }
}

typedef TD_LIST(const void *) matches;
typedef void matcher(const struct td_timeline *timeline, const struct reading *reading, matches *out);

/* Tries the name as it stands, then without its suffixes, then with a place before each colon. */
static void match_readings(const struct td_timeline *timeline, const char *name, matcher *match, matches *out)
{
    char *text = td_strdup(name);
    struct reading reading = { .node = text, .slot = ANY_SLOT };
    match(timeline, &reading, out);
    cut_suffixes(text, &reading);
    if (!out->count)
        match(timeline, &reading, out);
    for (char *colon = strchr(text, ':'); colon && !out->count; colon = strchr(colon + 1, ':')) {
        *colon = '\0';
        reading.place = text;
        reading.node = colon + 1;
        match(timeline, &reading, out);
        *colon = ':';
    }
    free(text);
}

static void match_series(const struct td_timeline *timeline, const struct reading *reading, matches *out)
{
    for (const struct td_series *s = td_dump_find_node(timeline->dump, reading->node); s; s = s->next) {
        if ((reading->place && !place_answers_to(s->place, reading->place)) ||
            (reading->slot != ANY_SLOT && reading->slot != s->slot))
            continue;
        if (reading->debug_op ? td_equal(s->debug_op, reading->debug_op) && td_timeline_dumps(timeline, s).count
                              : s == td_timeline_output(timeline, s->place, s->node, s->slot))
            TD_PUSH(*out, s);
    }
}

static void match_aliases(const struct td_timeline *timeline, const struct reading *reading, matches *out)
{
    for (size_t i = 0; !reading->place && !reading->debug_op && reading->slot <= 0 && i < timeline->series.count; i++) {
        const struct td_series *series = td_dump_series(timeline->dump, timeline->series.items[i]);
        if (td_equal(series->alias, reading->node))
            TD_PUSH(*out, series);
    }
}

static void match_nodes(const struct td_timeline *timeline, const struct reading *reading, matches *out)
{
    for (size_t i = 0; i < timeline->graphs.count; i++) {
        const struct td_node *node = td_graph_find(timeline->graphs.items[i], reading->node);
        if (node && (!reading->place || place_answers_to(node->graph->place, reading->place)))
            TD_PUSH(*out, node);
    }
}

static size_t count_matches(const struct td_timeline *timeline, const char *name, matcher *match)
{
    matches found = { 0 };
    match_readings(timeline, name, match, &found);
    free(found.items);
    return found.count;
}

static void fail_as_ambiguous(const char *name, td_strings *names, td_strings *choices, struct td_error *err)
{
    td_strings_sort(names);
    td_error_set(err, TD_FAILED, "\"%s\" is ambiguous: choose ", name);
    for (size_t i = 0; i < TD_MIN(names->count, CHOICES_IN_MESSAGE); i++)
        td_error_append(err, "%s%s", !i ? "" : i + 1 == names->count ? " or " : ", ", names->items[i]);
    if (names->count > CHOICES_IN_MESSAGE)
        td_error_append(err, " or one of %zu more", names->count - CHOICES_IN_MESSAGE);
    if (choices)
        *choices = *names;
    else
        td_strings_free(names);
}

/* A trace's other steps are not indexed, so it cannot tell whether they have the name. */
static void explain_missing_in_step(const struct td_timeline *timeline, const char *name,
                                    struct td_suggestion *suggestion, struct td_error *err)
{
    struct td_journal journal = { 0 };
    td_dump_journal(timeline->dump, timeline->rank, &journal);
    const struct td_step_health *step =
        timeline->first_run < journal.steps.count ? &journal.steps.items[timeline->first_run] : NULL;
    td_error_set(err, TD_FAILED, "no \"%s\" in step %" PRIu32 "%s", name, timeline->first_run,
                 !step           ? ""
                 : step->dropped ? ", whose ops were dropped; --keep all keeps them"
                 : step->has_ops ? ""
                                 : ", whose ops were not recorded");
    if (!td_equal(suggestion->best, name))
        td_suggestion_append(suggestion, err);
    td_journal_free(&journal);
}

static void explain_missing_tensor(const struct td_timeline *timeline, const char *name, struct td_error *err)
{
    struct td_suggestion suggestion = { .typed = name };
    for (uint32_t i = 0; i < td_dump_series_count(timeline->dump); i++)
        td_suggestion_offer(&suggestion, td_dump_series(timeline->dump, i)->name);
    if (td_dump_format(timeline->dump)->has_journal) {
        explain_missing_in_step(timeline, name, &suggestion, err);
    } else if (td_equal(suggestion.best, name)) {
        td_error_set(err, TD_FAILED, "\"%s\" was not dumped in run %" PRIu32, name, timeline->first_run);
    } else if (count_matches(timeline, name, match_nodes)) {
        td_error_set(err, TD_FAILED, "the graph has that node, but no tensor \"%s\" was dumped", name);
    } else {
        td_error_set(err, TD_FAILED, "no tensor \"%s\" in the dump", name);
        td_suggestion_append(&suggestion, err);
    }
}

const struct td_series *td_find_series(const struct td_timeline *timeline, const char *name, td_strings *choices,
                                       struct td_error *err)
{
    matches found = { 0 };
    td_strings names = { 0 };
    match_readings(timeline, name, match_series, &found);
    if (!found.count)
        match_readings(timeline, name, match_aliases, &found);
    for (size_t i = 0; found.count > 1 && i < found.count; i++) {
        struct td_buffer full = { 0 };
        td_series_name(timeline->dump, found.items[i], &full);
        TD_PUSH(names, td_buffer_take(&full));
    }
    if (names.count)
        fail_as_ambiguous(name, &names, choices, err);
    else if (!found.count)
        explain_missing_tensor(timeline, name, err);
    const struct td_series *series = found.count == 1 ? found.items[0] : NULL;
    free(found.items);
    return series;
}

static bool ask_reader(struct td_dump *dump, const char *name, struct td_elsewhere *found, struct td_error *err)
{
    if (!TD_OPTIONAL(dump, find_elsewhere) || !td_job_lock(&dump->scanning, err))
        return false;
    bool known = dump->reader->find_elsewhere(dump->reader_state, name, found);
    pthread_mutex_unlock(&dump->scanning);
    return known;
}

const struct td_series *td_find_series_and_run(struct td_run *run, const char *name, td_strings *choices,
                                               struct td_error *err)
{
    struct td_dump *dump = run->timeline->dump;
    const struct td_series *series = td_find_series(run->timeline, name, choices, err);
    struct td_elsewhere found = { run->timeline->rank, run->number };
    struct td_run other = { 0 };
    if (!series && !(choices && choices->count) && ask_reader(dump, name, &found, err) &&
        td_dump_run(dump, found.rank, found.run, &other, err) &&
        (series = td_find_series(other.timeline, td_buffer_text(&found.name), NULL, err))) {
        struct td_run left = *run;
        *run = other;
        other = left;
    }
    td_timeline_unref(other.timeline);
    td_buffer_free(&found.name);
    return series;
}

static void explain_missing_node(const struct td_timeline *timeline, const char *name, struct td_error *err)
{
    struct td_suggestion suggestion = { .typed = name };
    bool any_graph = false;
    for (size_t i = 0; i < timeline->graphs.count; i++) {
        const struct td_graph *graph = timeline->graphs.items[i];
        any_graph |= graph != NULL;
        for (size_t k = 0; graph && k < graph->nodes.count; k++)
            if (graph->nodes.items[k]->op)
                td_suggestion_offer(&suggestion, graph->nodes.items[k]->name);
    }
    if (td_dump_format(timeline->dump)->has_journal) {
        explain_missing_in_step(timeline, name, &suggestion, err);
    } else if (!any_graph) {
        td_error_set(err, TD_FAILED, "no node \"%s\": %s holds no graph", name, td_dump_path(timeline->dump));
    } else if (count_matches(timeline, name, match_series)) {
        td_error_set(err, TD_FAILED, "\"%s\" was dumped, but is in no recorded graph", name);
    } else {
        td_error_set(err, TD_FAILED, "no node \"%s\" in the graph", name);
        td_suggestion_append(&suggestion, err);
    }
}

static const struct td_node *find_in_graphs(const struct td_timeline *timeline, const char *name, td_strings *choices,
                                            struct td_error *err)
{
    matches found = { 0 };
    td_strings names = { 0 };
    match_readings(timeline, name, match_nodes, &found);
    for (size_t i = 0; found.count > 1 && i < found.count; i++) {
        struct td_buffer full = { 0 };
        td_node_name(timeline, found.items[i], &full);
        TD_PUSH(names, td_buffer_take(&full));
    }
    if (names.count)
        fail_as_ambiguous(name, &names, choices, err);
    else if (!found.count)
        explain_missing_node(timeline, name, err);
    const struct td_node *node = found.count == 1 ? found.items[0] : NULL;
    free(found.items);
    return node;
}

const struct td_node *td_find_node(const struct td_timeline *timeline, const char *name, td_strings *choices,
                                   struct td_error *err)
{
    if (!td_dump_format(timeline->dump)->has_journal)
        return find_in_graphs(timeline, name, choices, err);
    const struct td_graph *calls = td_timeline_call_graph(timeline, err);
    struct td_timeline view = {
        .dump = timeline->dump, .rank = timeline->rank, .first_run = timeline->first_run, .graphs = { &calls, 1 }
    };
    return calls ? find_in_graphs(&view, name, choices, err) : NULL;
}

bool td_pick_dump(const struct td_run *run, const struct td_series *series, int64_t number, td_id *id,
                  struct td_error *err)
{
    struct td_span_ids all = td_timeline_dumps(run->timeline, series);
    struct td_span_ids here = td_timeline_dumps_in_run(run->timeline, series, run->number);
    if (number == TD_ANY_NUMBER && (here.count == 1 || (here.count && td_dump_is_live(run->timeline->dump))))
        all = (struct td_span_ids){ here.ids + here.count - 1, 1 };
    if (number == TD_ANY_NUMBER && all.count > 1)
        return td_fail(err, "%s has %" PRIu32 " dumps: choose a number from 0 to %" PRIu32, series->name, all.count,
                       all.count - 1);
    number = number == TD_ANY_NUMBER ? 0 : number;
    if (number < 0 || number >= all.count)
        return td_fail(err, "%s has no dump number %" PRId64 ": it has %" PRIu32 ", counted from 0", series->name,
                       number, all.count);
    *id = all.ids[number];
    return true;
}

const char *td_find_subscript(struct td_dump *dump, const char *text)
{
    return td_ends(text, "]") && !td_dump_find_node(dump, text) ? strrchr(text, '[') : NULL;
}

bool td_series_needs_place(struct td_dump *dump, const struct td_series *series)
{
    for (const struct td_series *other = td_dump_find_node(dump, series->node); other; other = other->next)
        if (other->place != series->place && other->place->rank == series->place->rank && other->slot == series->slot)
            return series->place->label != NULL;
    return false;
}

void td_series_name(struct td_dump *dump, const struct td_series *series, struct td_buffer *out)
{
    bool several_ops = false;
    for (const struct td_series *other = td_dump_find_node(dump, series->node); other; other = other->next)
        several_ops |= other != series && other->place == series->place && other->slot == series->slot;
    if (td_series_needs_place(dump, series))
        td_buffer_printf(out, "%s:", series->place->label);
    td_buffer_puts(out, series->name);
    if (several_ops && series->debug_op && !td_equal(series->debug_op, "DebugIdentity"))
        td_buffer_printf(out, ":%s", series->debug_op);
}

void td_node_name(const struct td_timeline *timeline, const struct td_node *node, struct td_buffer *out)
{
    if (node->graph->place->label && timeline->graphs.count > 1 && count_matches(timeline, node->name, match_nodes) > 1)
        td_buffer_printf(out, "%s:", node->graph->place->label);
    td_buffer_puts(out, node->name);
}

void td_name_ranks(struct td_buffer *out, const td_ids *ranks)
{
    enum { MOST_RANGES = 8 };
    td_buffer_puts(out, ranks->count == 1 ? "rank " : "ranks ");
    for (size_t first = 0, end, ranges = 0; first < ranks->count; first = end, ranges++) {
        if (ranges == MOST_RANGES) {
            td_buffer_printf(out, " and %zu more", ranks->count - first);
            return;
        }
        for (end = first + 1; end < ranks->count && ranks->items[end] == ranks->items[end - 1] + 1;)
            end++;
        td_buffer_printf(out, "%s%" PRIu32, first ? ", " : "", ranks->items[first]);
        if (end - first > 1)
            td_buffer_printf(out, "%s%" PRIu32, end - first > 2 ? "-" : ", ", ranks->items[end - 1]);
    }
}
