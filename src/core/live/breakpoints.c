#include "core/live/breakpoints.h"

#include "core/base/text.h"
#include "core/live/messages.h"

#include <math.h>

static double moment(const cJSON *json, const char *key)
{
    return cJSON_GetNumberValue(td_json_member(json, key)); /* NaN if it is missing */
}

static void read_stats(const cJSON *json, struct td_shape *shape, struct td_stats *stats)
{
    const cJSON *length;
    cJSON_ArrayForEach(length, td_json_member(json, "shape")) if (shape->rank < TD_MAX_RANK)
        shape->dims[shape->rank++] = td_message_number(length);
    *stats = (struct td_stats){ .dtype = td_dtype_find(TD_BY_NAME, td_or(td_json_member_text(json, "dtype"), "")),
                                .dims = shape->dims,
                                .rank = shape->rank,
                                .nan = td_message_count(json, "nan"),
                                .neg_inf = td_message_count(json, "neg_inf"),
                                .pos_inf = td_message_count(json, "pos_inf"),
                                .zero = td_message_count(json, "zero"),
                                .negative = td_message_count(json, "negative"),
                                .min = moment(json, "min"),
                                .max = moment(json, "max"),
                                .mean = moment(json, "mean"),
                                .std = moment(json, "std") };
    stats->bad = stats->nan || stats->neg_inf || stats->pos_inf;
    stats->known = td_shape_count(shape, &stats->size) ? TD_KNOW_SHAPE | TD_KNOW_SIZE : 0;
    stats->known |= td_json_member_is_true(json, "measured") ? TD_KNOW_COUNTS | TD_KNOW_SIGNS | TD_KNOW_MOMENTS : 0;
}

void td_new_tensor_read(const cJSON *json, struct td_new_tensor *tensor)
{
    *tensor = (struct td_new_tensor){ .subject = { .name = td_or(td_json_member_text(json, "name"), ""),
                                                   .node = td_json_member_text(json, "node"),
                                                   .op = td_json_member_text(json, "op"),
                                                   .device = td_json_member_text(json, "device"),
                                                   .module = td_json_member_text(json, "module"),
                                                   .phase = td_json_member_text(json, "phase"),
                                                   .slot = td_message_count(json, "slot"),
                                                   .number = td_message_count(json, "number") },
                                      .lines = td_json_member(json, "lines"),
                                      .is_op = td_equal(td_json_member_text(json, "role"), "op") };
    read_stats(json, &tensor->shape, &tensor->subject.stats);
}

void td_breakpoints_free(td_breakpoints *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].place);
        free(list->items[i].condition);
    }
    free(list->items);
}

/* Names end in a colon and a number too, so a line is known by its file's extension. */
bool td_trigger_parse(const char *place, const char *condition, struct td_trigger *trigger, struct td_error *err)
{
    const char *colon = strrchr(place, ':');
    char *file = td_strndup(place, colon ? colon - place : 0);
    uint64_t line;
    *trigger = (struct td_trigger){ 0 };
    if (colon && (td_ends(file, ".py") || *file == '<')) {
        trigger->file = file;
        if (!td_parse_unsigned(colon + 1, strlen(colon + 1), &line) || !line || line > UINT32_MAX)
            return td_fail(err, "%s: a line is a number from 1 up", place);
        trigger->line = line;
    } else {
        free(file);
        if (!(trigger->name = td_pattern_new(place, TD_ANYWHERE, err)))
            return false;
    }
    return !condition || (trigger->filter.condition = td_condition_parse(condition, err));
}

void td_trigger_free(struct td_trigger *trigger)
{
    free(trigger->file);
    td_pattern_free(trigger->name);
    td_pattern_free(trigger->node);
    td_pattern_free(trigger->excluded_node);
    td_pattern_free(trigger->op);
    if (trigger->filter.condition)
        td_condition_free(trigger->filter.condition);
    *trigger = (struct td_trigger){ 0 };
}

static bool is_on_line(const struct td_trigger *trigger, const char *file, uint32_t line)
{
    const char *end = trigger->file + (td_starts(trigger->file, "./") ? strlen("./") : 0);
    return file && line == trigger->line && td_ends(file, end) &&
           (td_equal(file, end) || file[strlen(file) - strlen(end) - 1] == '/');
}

bool td_trigger_is_on(const struct td_trigger *trigger, const char *name, const char *file, uint32_t line)
{
    return trigger->file ? is_on_line(trigger, file, line) : name && td_pattern_matches(trigger->name, name);
}

static bool was_made_on_line(const struct td_trigger *trigger, const struct td_new_tensor *tensor)
{
    const cJSON *frame;
    cJSON_ArrayForEach(frame,
                       tensor->lines) if (tensor->is_op &&
                                          is_on_line(trigger, cJSON_GetStringValue(cJSON_GetArrayItem(frame, 0)),
                                                     td_message_number(cJSON_GetArrayItem(frame, 1)))) return true;
    return false;
}

static bool fits(const struct td_pattern *pattern, const char *text)
{
    return !pattern || td_pattern_matches(pattern, text);
}

enum td_triggering td_trigger_test(const struct td_trigger *trigger, const struct td_new_tensor *tensor)
{
    const struct td_subject *subject = &tensor->subject;
    const struct td_filter *filter = &trigger->filter;
    if ((trigger->file && !was_made_on_line(trigger, tensor)) || !fits(trigger->node, subject->node) ||
        !fits(trigger->op, subject->op) || (trigger->excluded_node && fits(trigger->excluded_node, subject->node)) ||
        !fits(trigger->name, subject->name))
        return TD_NEVER_HERE;
    bool holds = filter->builtin ? filter->builtin->holds(&subject->stats)
                                 : !filter->condition || td_condition_holds(filter->condition, subject);
    return holds ? TD_TRIGGERED : TD_NOT_NOW;
}
