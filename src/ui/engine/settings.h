/* The user's settings and filters. Any thread may use them. */
#pragma once

#include "core/base/error.h"

enum td_setting { TD_GRAPH_DEPTH, TD_MOUSE_MODE, TD_EVAL_MEMORY, TD_SETTINGS };

struct td_setting_info {
    const char *name, *help;
    enum { TD_NUMBER_SETTING, TD_SWITCH_SETTING, TD_SIZE_SETTING } kind;
    uint64_t preset;
};
extern const struct td_setting_info td_setting_infos[TD_SETTINGS];

struct td_settings;

/* Never NULL. A damaged file leaves a message in `warning`, and what can be read of it still counts. */
struct td_settings *td_settings_load(struct td_error *warning);
void td_settings_free(struct td_settings *settings);

uint64_t td_setting(struct td_settings *settings, enum td_setting which);
/* As it is typed and stored. The caller frees it. */
char *td_setting_text(struct td_settings *settings, enum td_setting which);
/* Changes a setting for this process. */
bool td_settings_set(struct td_settings *settings, const char *name, const char *value, struct td_error *err);

/* The caller frees the expression. NULL if there is no such filter. */
char *td_settings_filter(struct td_settings *settings, const char *name);
void td_settings_filter_names(struct td_settings *settings, td_strings *names);
/* A NULL expression removes the filter. */
bool td_settings_set_filter(struct td_settings *settings, const char *name, const char *expression,
                            struct td_error *err);

/* Stores one line, "key = value", where a filter's key is "filter NAME". A NULL value removes it. */
bool td_settings_save(struct td_settings *settings, const char *key, const char *value, struct td_error *err);
