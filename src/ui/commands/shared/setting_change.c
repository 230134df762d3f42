#include "ui/commands/shared/setting_change.h"

#include "core/base/text.h"

void td_call_save(struct td_call *call, const char *key, const char *value)
{
    struct td_error err;
    if (!td_settings_save(call->context->settings, key, value, &err))
        call->answer->complaint = td_sprintf("the change is not stored: %s", err.message);
}

RichTextLines *td_setting_list_text(const struct td_answer *answer, const struct td_layout *layout,
                                    struct td_error *err)
{
    const td_setting_list *all = answer->result;
    RichTextLines *out = rich_text_new();
    for (size_t i = 0; i < all->count; i++) {
        struct td_line *line = rich_text_printf(out, TD_BOLD, "%s", all->items[i].name);
        td_line_printf(line, TD_PLAIN, ": %s", td_or(all->items[i].value, ""));
        if (all->items[i].help) {
            td_line_pad(line, all->items[i].value ? 30 : 0);
            td_line_put(line, TD_DIM, all->items[i].help);
        }
    }
    return out;
}

bool td_setting_list_json(const struct td_answer *answer, struct td_json *out, struct td_error *err)
{
    const td_setting_list *all = answer->result;
    td_json_open(out, td_equal(answer->command->name, "config") ? "settings" : "filters", '[');
    for (size_t i = 0; i < all->count; i++)
        td_json_pair(out, all->items[i].name, all->items[i].value);
    td_json_close(out, ']');
    return true;
}

void td_setting_list_release(void *result)
{
    td_setting_list *all = result;
    for (size_t i = 0; i < all->count; i++) {
        free(all->items[i].name);
        free(all->items[i].value);
    }
    free(all->items);
}
