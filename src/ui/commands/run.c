/* run: move to another run, or under `debug` have the job make it. */
#include "core/base/text.h"
#include "format/labels.h"
#include "ui/commands/live/stop_page.h"
#include "ui/commands/shared/operands.h"
#include "ui/commands/shared/relist.h"

#include <inttypes.h>

enum { TARGET, TIMES, BACK, FILTER, EXCLUDE, NODE, OP };

struct result {
    struct td_tensor_list list; /* first, as the functions of a list take the whole result for one */
    struct td_stop_page stop;   /* if it has driven a job */
};

/* The list_tensors command that picks what this call's options pick. */
static char *listing_line(const struct td_arg *args)
{
    static const char *const flags[] = { [FILTER] = "-f", [EXCLUDE] = "-fenn", [NODE] = "-n", [OP] = "-t" };
    struct td_buffer line = { 0 };
    td_buffer_puts(&line, "list_tensors");
    for (size_t i = FILTER; i < TD_COUNT(flags); i++)
        if (args[i].text) {
            td_buffer_printf(&line, " %s ", flags[i]);
            td_quote(&line, args[i].text);
        }
    return line.data;
}

/* Makes the listing of a run this call's result. */
static bool list_run(struct td_call *call, struct td_tensor_list *list, uint32_t number)
{
    struct td_context context = *call->context;
    char *line = listing_line(call->args);
    context.run = number;
    bool ok = td_relist(call, context, line, list);
    free(line);
    return ok;
}

/* A number that is a run's wins over a name. A name may lack its extension, or end in a slash as Tab leaves it. */
static bool find_run(const struct td_call *call, const char *typed, int64_t last, int64_t *number)
{
    size_t length = strlen(typed) - td_ends(typed, "/");
    uint64_t parsed;
    bool is_number = td_parse_unsigned(typed, strlen(typed), &parsed) && parsed <= INT64_MAX;
    struct td_suggestion suggestion = { .typed = typed };
    *number = is_number ? (int64_t)parsed : -1;
    for (int64_t i = 0; (*number < 0 || *number > last) && i <= last; i++) {
        const char *name = td_dump_run_label(call->dump, call->context->rank, i).name;
        if (name && strncmp(name, typed, length) == 0 && (!name[length] || name + length == strrchr(name, '.')))
            *number = i;
        else if (name)
            td_suggestion_offer(&suggestion, name);
    }
    if (*number >= 0)
        return true;
    td_error_set(call->err, TD_FAILED, "\"%s\" is neither a whole number from 0 up nor the name of a run", typed);
    td_suggestion_append(&suggestion, call->err);
    return false;
}

static bool move(struct td_call *call, struct td_tensor_list *list)
{
    struct td_answer *answer = call->answer;
    const struct td_arg *args = call->args;
    int64_t current = answer->run.number, last = TD_MAX(td_rank_run_count(call->dump, call->context->rank), 1) - 1,
            way = args[BACK].text ? -1 : 1;
    int64_t steps = td_arg_count_or(&args[TIMES], 1);
    bool query = args[FILTER].text;
    /* A search from the first run includes it: a live tfdbg would not have made that run yet. */
    int64_t target = query && !current && !call->context->moved ? 0 : current + way * steps;
    if (args[TARGET].text && !find_run(call, args[TARGET].text, last, &target))
        return false;
    if (!query && (target < 0 || target > last))
        return td_fail(call->err, "there is no run %" PRId64 ": %s has %s%" PRId64, target, td_dump_path(call->dump),
                       last ? "runs 0 to " : "only run ", last);
    for (; target >= 0 && target <= last; target += way) {
        if (!list_run(call, list, target))
            return false;
        if (list->ids.count || !query)
            break;
    }
    answer->show = TD_SHOW_LIST;
    answer->moves_run = target >= 0 && target <= last;
    answer->message = answer->moves_run ? td_sprintf("Run %" PRId64 " (%" PRId64 " in all)", target, last + 1)
                                        : td_sprintf("No %s run has a tensor that passes %s",
                                                     way < 0 ? "earlier" : "later", args[FILTER].text);
    if (answer->moves_run)
        return true;
    answer->status = 1;
    answer->show = TD_SHOW_MESSAGE;
    bool ok = list_run(call, list, current);
    list->ids.count = 0;
    return ok;
}

static bool read_goal(struct td_call *call, struct td_goal *goal)
{
    const struct td_arg *args = call->args;
    struct td_trigger *trigger = &goal->trigger;
    *goal = (struct td_goal){ args[FILTER].text ? TD_STOP_FILTER : TD_STOP_RUN, td_arg_count_or(&args[TIMES], 1) };
    bool ok = (goal->steps || td_fail(call->err, "a job runs at least one step")) &&
              (!args[FILTER].text || td_call_filter(call, args[FILTER].text, &trigger->filter)) &&
              td_pattern_optional(args[EXCLUDE].text, TD_AT_START, &trigger->excluded_node, call->err) &&
              td_pattern_optional(args[NODE].text, TD_AT_START, &trigger->node, call->err) &&
              td_pattern_optional(args[OP].text, TD_AT_START, &trigger->op, call->err);
    if (!ok)
        td_trigger_free(trigger);
    return ok;
}

static bool drive(struct td_call *call, struct result *result)
{
    struct td_goal goal;
    struct td_context context = *call->context;
    if (!read_goal(call, &goal) || !td_drive_job(call, goal, &result->stop))
        return false;
    if (!result->stop.session)
        return true;
    char *line = listing_line(call->args);
    context.rank = result->stop.rank;
    context.run = result->stop.run;
    bool ok = td_relist(call, context, line, &result->list);
    free(line);
    call->answer->show = TD_SHOW_LIST;
    call->answer->status = goal.reason == TD_STOP_FILTER && result->stop.status.stop.reason == TD_STOP_END;
    return ok;
}

static bool run(struct td_call *call, void *result)
{
    struct td_session *session = call->context->session;
    if (!session || call->args[TARGET].text || call->args[BACK].text)
        return move(call, result);
    bool is_at_last = call->context->run + 1 >= td_rank_run_count(call->dump, call->context->rank);
    return td_session_status(session).state < TD_JOB_DETACHED || is_at_last ? drive(call, result) : move(call, result);
}

static RichTextLines *text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err)
{
    const struct td_stop_page *stop = &((const struct result *)answer->result)->stop;
    RichTextLines *list = td_tensor_list_text(answer, layout, err);
    if (!list || !stop->session)
        return list;
    RichTextLines *out = rich_text_new();
    td_stop_heading(rich_text_line(out), answer->dump, stop);
    rich_text_embed(out, list);
    return out;
}

static bool json(const struct td_answer *answer, struct td_json *out, struct td_error *err)
{
    const struct td_stop_page *stop = &((const struct result *)answer->result)->stop;
    return (!stop->session || td_stop_json(out, answer->dump, stop, err)) && td_tensor_list_json(answer, out, err);
}

static void release(void *result)
{
    td_tensor_list_release(result);
    td_stop_page_release(&((struct result *)result)->stop);
}

const struct td_command td_cmd_run = {
    .name = "run",
    .aliases = "r",
    .summary = "Go to the next run, or another, and list it",
    .details = "A run is one training step. With -f it goes on to the first run in which a tensor passes the filter, "
               "and lists those tensors; at the start, run 0 is searched too. Under \"tensordbg debug\" it "
               "has the job run that far, unless it is given NUMBER or --back.",
    .example = "run -f has_nan",
    .params = {
        [TARGET] = { "RUN", NULL, TD_ARG_TEXT, NULL, "Its number, from 0, or its name, such as checkpoint-500", .optional = true },
        [TIMES] = { "--times", "-t", TD_ARG_COUNT, "N", "Go N runs on" },
        [BACK] = { "--back", "-b", TD_ARG_FLAG, NULL, "Go the other way" },
        [FILTER] = { "--till_filter_pass", "-f", TD_ARG_FILTER, "FILTER", "Go on until a tensor passes" },
        [EXCLUDE] = { "--filter_exclude_node_names", "-fenn", TD_ARG_TEXT, "REGEX", "Leave out the nodes that match" },
        [NODE] = { "--node_name_filter", NULL, TD_ARG_TEXT, "REGEX", "Only the nodes that match" },
        [OP] = { "--op_type_filter", NULL, TD_ARG_TEXT, "REGEX", "Only the op types that match" },
    },
    .needs_run = true,
    .run = run,
    .result_size = sizeof(struct result),
    .text = text,
    .json = json,
    .release = release,
};
