#include "ui/commands/shared/name_filter.h"

#include "core/base/text.h"

bool td_name_filter_open(struct td_call *call, int param, struct td_name_filter *filter)
{
    *filter = (struct td_name_filter){ param };
    return td_pattern_optional(call->args[param].text, TD_AT_START, &filter->at_start, call->err) &&
           td_pattern_optional(call->args[param].text, TD_ANYWHERE, &filter->anywhere, call->err);
}

bool td_name_filter_passes(struct td_name_filter *filter, const char *name)
{
    if (!filter->at_start || td_pattern_matches(filter->at_start, name)) {
        filter->matches++;
        return true;
    }
    filter->later_matches += !filter->matches && td_pattern_matches(filter->anywhere, name);
    return false;
}

void td_name_filter_close(struct td_call *call, struct td_name_filter *filter)
{
    if (!filter->matches && filter->later_matches && !call->answer->complaint) {
        const struct td_param *param = &call->answer->command->params[filter->param];
        const char *source = call->args[filter->param].text;
        bool has_choices = strchr(source, '|');
        call->answer->complaint = td_sprintf("\"%s\" must match from the start; %s '.*%s%s%s' finds %zu", source,
                                             td_or(param->letter, param->name), has_choices ? "(" : "", source,
                                             has_choices ? ")" : "", filter->later_matches);
    }
    td_pattern_free(filter->at_start);
    td_pattern_free(filter->anywhere);
}
