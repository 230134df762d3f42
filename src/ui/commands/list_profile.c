/* list_profile: the time that each op took. */
#include "core/base/sort.h"
#include "core/base/text.h"
#include "core/tensor/find.h"
#include "format/numbers.h"
#include "format/table.h"
#include "ui/commands/shared/name_filter.h"

#include <math.h>

enum { DEVICE, NODE, OP, EXEC_RANGE, OP_RANGE, SORT, REVERSE, UNIT, FILE_PATH, MIN_LINE, MAX_LINE };
enum { BY_START, BY_NODE, BY_OP, BY_OP_TIME, BY_EXEC_TIME, BY_LINE };
enum { TIME_COLUMNS = 50 };
#define SORT_KEYS "start_time node op_type op_time exec_time line"

struct profile {
    const struct td_timing *timings;
    td_ids rows; /* by device, then as asked */
};

/* The rows of one device, followed by their total. */
struct section {
    const struct td_answer *answer;
    size_t name_width, first, count;
    double op_total, exec_total;
};

static bool parse_time(const char **at, double *microseconds)
{
    char *end;
    *microseconds = strtod(*at, &end);
    bool found = end > *at && !isnan(*microseconds);
    *microseconds *= td_starts(end, "ms") ? 1e3 : *end == 's' ? 1e6 : 1;
    *at = td_skip_blanks(end + (td_starts(end, "ms") || td_starts(end, "us") ? 2 : *end == 's'));
    return found;
}

/* "[LOW, HIGH]", or a comparison such as ">10ms" or "<=5us". */
static bool parse_range(const char *text, struct td_interval *range, struct td_error *err)
{
    const char *at = td_skip_blanks(td_or(text, ">=-inf"));
    char kind = *at;
    bool ok = false, strict = kind && at[1] != '=';
    *range = (struct td_interval){ -INFINITY, INFINITY };
    if (kind == '<' || kind == '>') {
        double *bound = kind == '<' ? &range->high : &range->low;
        at += 2 - strict;
        ok = parse_time(&at, bound);
        *bound = strict ? nextafter(*bound, kind == '<' ? -INFINITY : INFINITY) : *bound;
    } else if (*at++ == '[') {
        ok = parse_time(&at, &range->low) && *at++ == ',' && parse_time(&at, &range->high) && *at++ == ']' &&
             range->low <= range->high;
    }
    return (ok && !*at) ||
           td_fail(err, "bad time range \"%s\": expected something like >10us, <=2ms or [1ms,1s]", text);
}

static int compare(uint32_t left, uint32_t right, const void *context)
{
    const struct td_answer *answer = context;
    const struct td_timing *timings = ((const struct profile *)answer->result)->timings, *a = &timings[left],
                           *b = &timings[right];
    const int orders[] = { [BY_START] = TD_ORDER(a->start, b->start),
                           [BY_NODE] = strcmp(a->node, b->node),
                           [BY_OP] = strcmp(td_or(a->op, ""), td_or(b->op, "")),
                           [BY_OP_TIME] = TD_ORDER(a->op_time, b->op_time),
                           [BY_EXEC_TIME] = TD_ORDER(a->exec_time, b->exec_time),
                           [BY_LINE] = 0 };
    int order = orders[answer->args[SORT].integer];
    return a->device != b->device ? strcmp(a->device, b->device) : answer->args[REVERSE].text ? -order : order;
}

static bool run(struct td_call *call, void *result)
{
    struct profile *profile = result;
    const struct td_arg *args = call->args;
    struct td_name_filter filters[3] = { 0 };
    struct td_interval exec_range, op_range;
    size_t count;
    profile->timings = td_dump_profile(call->dump, &count);
    bool ok =
        (count || td_fail(call->err, "%s holds no profile; that takes a RunMetadata file", td_dump_path(call->dump))) &&
        (!(args[FILE_PATH].text || args[MIN_LINE].text || args[MAX_LINE].text) ||
         td_fail(call->err, "a RunMetadata file records no source files or lines to filter by")) &&
        parse_range(args[EXEC_RANGE].text, &exec_range, call->err) &&
        parse_range(args[OP_RANGE].text, &op_range, call->err);
    for (int i = DEVICE; ok && i <= OP; i++)
        ok = td_name_filter_open(call, i, &filters[i]);
    for (size_t row = 0; ok && row < count; row++) {
        const struct td_timing *timing = &profile->timings[row];
        const char *fields[] = { [DEVICE] = timing->device, [NODE] = timing->node, [OP] = timing->op };
        bool wanted = td_intervals_hold(&exec_range, 1, (double)timing->exec_time) &&
                      td_intervals_hold(&op_range, 1, (double)timing->op_time);
        for (int i = DEVICE; i <= OP; i++)
            wanted = td_name_filter_passes(&filters[i], fields[i]) && wanted;
        if (wanted)
            TD_PUSH(profile->rows, row);
    }
    td_sort(profile->rows.items, profile->rows.count, compare, call->answer, false);
    for (int i = DEVICE; i <= OP; i++)
        td_name_filter_close(call, &filters[i]);
    return ok;
}

static void add_time(struct td_line *line, const struct td_answer *answer, double microseconds)
{
    const struct td_arg *unit = &answer->args[UNIT];
    td_line_printf(line, TD_PLAIN, "%s%s", td_rounded(microseconds / pow(1000, (double)unit->integer), 10).text,
                   microseconds != 0 ? td_or(unit->text, "us") : "");
}

enum { NODE_COLUMN, OP_COLUMN, START_COLUMN, OP_TIME_COLUMN };

static void make_cell(const void *context, uint64_t row, size_t column, struct td_line *line)
{
    const struct section *section = context;
    const struct profile *profile = section->answer->result;
    const struct td_timing *timing =
        row < section->count ? &profile->timings[profile->rows.items[section->first + row]] : NULL;
    if (column >= OP_TIME_COLUMN && timing)
        add_time(line, section->answer, (double)(column == OP_TIME_COLUMN ? timing->op_time : timing->exec_time));
    else if (column >= OP_TIME_COLUMN)
        add_time(line, section->answer, column == OP_TIME_COLUMN ? section->op_total : section->exec_total);
    else if (!timing)
        td_line_put(line, TD_BOLD, column ? "" : "Device Total");
    else if (column == START_COLUMN)
        td_line_printf(line, TD_PLAIN, "%.*f", (int)(3 * section->answer->args[UNIT].integer),
                       (double)timing->start / pow(1000, (double)section->answer->args[UNIT].integer));
    else
        td_line_fit(line, TD_PLAIN, column ? td_or(timing->op, "-") : timing->node,
                    column ? section->name_width * 2 / 3 : section->name_width, NULL);
}

static void add_section(RichTextLines *text, struct section section)
{
    static const char *const heads[][2] = { { "Node", "node" },
                                            { "Op Type", "op_type" },
                                            { "Start Time", "start_time" },
                                            { "Op Time", "op_time" },
                                            { "Exec Time", "exec_time" } };
    const struct td_arg *args = section.answer->args;
    struct td_table table = { .rows = section.count + 1,
                              .cell = make_cell,
                              .context = rich_text_keep(text, &section, sizeof section) };
    char *again = td_answer_line(section.answer, 1 << SORT | 1 << REVERSE);
    for (size_t i = 0; i < TD_COUNT(heads); i++) {
        bool turn = td_equal(td_or(args[SORT].text, "start_time"), heads[i][1]) && !args[REVERSE].text;
        table.columns[i] =
            (struct td_column){ td_sprintf(i < START_COLUMN ? "%s" : "%s (%s)", heads[i][0],
                                           td_or(args[UNIT].text, "us")),
                                i >= START_COLUMN, td_sprintf("%s -s %s%s", again, heads[i][1], turn ? " -r" : "") };
    }
    rich_text_table(text, &table);
    for (size_t i = 0; i < TD_COUNT(heads); i++) {
        free((char *)table.columns[i].head);
        free((char *)table.columns[i].link);
    }
    free(again);
}

static RichTextLines *text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err)
{
    const struct profile *profile = answer->result;
    RichTextLines *out = rich_text_new();
    if (!profile->rows.count)
        rich_text_printf(out, TD_PLAIN, "No op passes the filters.");
    for (size_t at = 0; at < profile->rows.count;) {
        const char *device = profile->timings[profile->rows.items[at]].device;
        struct section section = { answer,
                                   layout->screen ? (TD_MAX(layout->width, TIME_COLUMNS + 25) - TIME_COLUMNS) * 3 / 5
                                                  : TD_MAX_NAME * 2,
                                   at };
        for (const struct td_timing *timing;
             at < profile->rows.count && (timing = &profile->timings[profile->rows.items[at]])->device == device;
             at++) {
            section.count++;
            section.op_total += (double)timing->op_time;
            section.exec_total += (double)timing->exec_time;
        }
        if (section.first)
            rich_text_line(out);
        rich_text_printf(out, TD_HEADING, "Device %s", device);
        rich_text_line(out);
        add_section(out, section);
    }
    return out;
}

static bool json(const struct td_answer *answer, struct td_json *out, struct td_error *err)
{
    const struct profile *profile = answer->result;
    const struct td_dtype *integer = TD_DTYPE(TD_INT64);
    td_json_open(out, "ops", '[');
    for (size_t i = 0; i < profile->rows.count; i++) {
        const struct td_timing *timing = &profile->timings[profile->rows.items[i]];
        td_json_open(out, NULL, '{');
        td_json_string(out, "device", timing->device);
        td_json_string(out, "node", timing->node);
        td_json_string(out, "op", timing->op);
        td_json_value(out, "start_us", integer, (struct td_value){ .integer = timing->start });
        td_json_value(out, "op_time_us", integer, (struct td_value){ .integer = timing->op_time });
        td_json_value(out, "exec_time_us", integer, (struct td_value){ .integer = timing->exec_time });
        td_json_close(out, '}');
    }
    td_json_close(out, ']');
    return true;
}

static void release(void *result)
{
    free(((struct profile *)result)->rows.items);
}

const struct td_command td_cmd_list_profile = {
    .name = "list_profile",
    .aliases = "lp",
    .summary = "List the ops' times in a RunMetadata file",
    .details = "A time range is [LOW,HIGH], or a comparison such as >10us, <=2ms or >=1s.",
    .example = "lp -s exec_time -r -e >10us",
    .params = {
        [DEVICE] = { "--device_name_filter", "-d", TD_ARG_TEXT, "REGEX", "Only the devices that match" },
        [NODE] = { "--node_name_filter", "-n", TD_ARG_TEXT, "REGEX", "Only the nodes that match" },
        [OP] = { "--op_type_filter", "-t", TD_ARG_TEXT, "REGEX", "Only the op types that match" },
        [EXEC_RANGE] = { "--execution_time", "-e", TD_ARG_TEXT, "RANGE", "Only those whose whole time is in the range" },
        [OP_RANGE] = { "--op_time", "-o", TD_ARG_TEXT, "RANGE", "Only those whose kernel's time is in the range" },
        [SORT] = { "--sort_by", "-s", TD_ARG_CHOICE, SORT_KEYS, "The order" },
        [REVERSE] = { "--reverse", "-r", TD_ARG_FLAG, NULL, "Reverse the order" },
        [UNIT] = { "--time_unit", NULL, TD_ARG_CHOICE, "us ms s", "The unit of the times" },
        [FILE_PATH] = { "--file_path_filter", "-f", TD_ARG_TEXT, "REGEX", "Refused: the file records no source" },
        [MIN_LINE] = { "--min_lineno", NULL, TD_ARG_INTEGER, "N", "Refused likewise" },
        [MAX_LINE] = { "--max_lineno", NULL, TD_ARG_INTEGER, "N", "Refused likewise" },
    },
    .wide = true,
    .result_size = sizeof(struct profile),
    .run = run,
    .text = text,
    .json = json,
    .release = release,
};
