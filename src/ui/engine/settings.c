#include "ui/engine/settings.h"

#include "core/analysis/filter.h"
#include "core/base/map.h"
#include "core/base/text.h"
#include "ui/engine/user_files.h"

#include <ctype.h>
#include <inttypes.h>
#include <pthread.h>

#define VERSION "1"
#define FILTER_KEY "filter "

const struct td_setting_info td_setting_infos[] = {
    [TD_GRAPH_DEPTH] = { "graph_recursion_depth", "how deep li -r and lo -r go without -d", TD_NUMBER_SETTING, 20 },
    [TD_MOUSE_MODE] = { "mouse_mode", "whether the screen takes the mouse", TD_SWITCH_SETTING, true },
    [TD_EVAL_MEMORY] = { "eval_memory_limit", "the most that eval may hold in memory", TD_SIZE_SETTING, 48 << 20 },
};

struct td_settings {
    char *path;
    _Atomic uint64_t values[TD_SETTINGS];
    pthread_mutex_t lock;
    struct td_map filters;
};

static bool parse_value(int kind, const char *text, uint64_t *value)
{
    if (kind == TD_SWITCH_SETTING) {
        *value = td_word_in(text, "true True TRUE on yes 1");
        return *value || td_word_in(text, "false False FALSE off no 0");
    }
    size_t digits = strspn(text, "0123456789");
    const char *suffix = td_skip_blanks(text + digits), *units = "KMGT";
    const char *unit = kind == TD_SIZE_SETTING && *suffix ? strchr(units, toupper((uint8_t)*suffix)) : NULL;
    suffix += unit != NULL;
    return td_parse_unsigned(text, digits, value) && (!*suffix || (unit && td_word_in(suffix, "B b iB"))) &&
           !__builtin_mul_overflow(*value, unit ? 1ULL << 10 * (unit - units + 1) : 1, value) && *value <= INT64_MAX;
}

bool td_settings_set(struct td_settings *settings, const char *name, const char *value, struct td_error *err)
{
    static const char *const expected[] = { "a whole number", "true or false", "a size, such as 512M" };
    struct td_suggestion suggestion = { .typed = name };
    for (int i = 0; i < TD_SETTINGS; i++) {
        const struct td_setting_info *info = &td_setting_infos[i];
        uint64_t parsed;
        td_suggestion_offer(&suggestion, info->name);
        if (!td_equal(info->name, name))
            continue;
        if (!parse_value(info->kind, value, &parsed))
            return td_fail(err, "%s takes %s, not \"%s\"", name, expected[info->kind], value);
        settings->values[i] = parsed;
        return true;
    }
    td_error_set(err, TD_FAILED, "no setting \"%s\"", name);
    td_suggestion_append(&suggestion, err);
    return false;
}

uint64_t td_setting(struct td_settings *settings, enum td_setting which)
{
    return settings->values[which];
}

char *td_setting_text(struct td_settings *settings, enum td_setting which)
{
    uint64_t value = settings->values[which];
    if (td_setting_infos[which].kind == TD_SWITCH_SETTING)
        return td_strdup(value ? "true" : "false");
    static const char *const units[] = { "", "K", "M", "G", "T" };
    size_t unit = 0;
    for (; td_setting_infos[which].kind == TD_SIZE_SETTING && value && value % 1024 == 0 && unit + 1 < TD_COUNT(units);
         unit++)
        value /= 1024;
    return td_sprintf("%" PRIu64 "%s", value, units[unit]);
}

bool td_settings_set_filter(struct td_settings *settings, const char *name, const char *expression,
                            struct td_error *err)
{
    if (td_builtin_filter(name))
        return td_fail(err, "the filter %s is built in", name);
    for (const char *at = name; *at || at == name; at++)
        if (!isalnum((uint8_t)*at) && *at != '_')
            return td_fail(err, "a filter's name is letters, digits and _, which \"%s\" is not", name);
    if (expression && strpbrk(expression, "\r\n"))
        return td_fail(err, "a filter must be one line");
    struct td_condition *condition = expression ? td_condition_parse(expression, err) : NULL;
    if (expression && !condition)
        return false;
    if (condition)
        td_condition_free(condition);
    pthread_mutex_lock(&settings->lock);
    free(td_map_get(&settings->filters, name));
    td_map_put(&settings->filters, name, expression ? td_strdup(expression) : NULL);
    pthread_mutex_unlock(&settings->lock);
    return true;
}

char *td_settings_filter(struct td_settings *settings, const char *name)
{
    pthread_mutex_lock(&settings->lock);
    char *expression = td_map_get(&settings->filters, name);
    expression = expression ? td_strdup(expression) : NULL;
    pthread_mutex_unlock(&settings->lock);
    return expression;
}

void td_settings_filter_names(struct td_settings *settings, td_strings *names)
{
    pthread_mutex_lock(&settings->lock);
    for (size_t i = 0; i < settings->filters.capacity; i++)
        if (settings->filters.slots[i] && settings->filters.slots[i]->pointer)
            TD_PUSH(*names, td_strdup(settings->filters.slots[i]->key));
    pthread_mutex_unlock(&settings->lock);
    td_strings_sort(names);
}

/* A # starts a comment unless it is quoted, as it may be in a filter. */
static void cut_comment(char *value)
{
    for (char quote = 0; *value; value++) {
        if (*value == '#' && !quote) {
            *value = '\0';
            return;
        }
        if (quote ? *value == quote : strchr("\"'`", *value) != NULL)
            quote = (char)(quote ? 0 : *value);
    }
}

/* Splits a copy of a line, which the caller frees. `*key` is NULL for a comment, and `*value` if there is no "=". */
static char *split_line(const char *line, const char **key, const char **value)
{
    char *copy = td_strdup(line), *text = td_clean_line(copy), *equals = text ? strchr(text, '=') : NULL;
    if (equals) {
        *equals = '\0';
        cut_comment(equals + 1);
    }
    *value = equals ? td_or(td_clean_line(equals + 1), "") : NULL;
    *key = text ? td_or(td_clean_line(text), "") : NULL;
    return copy;
}

/* Applies every line that it can, and fails for the first that it cannot. */
static bool apply_lines(struct td_settings *settings, const td_strings *lines, struct td_error *err)
{
    bool ok = true, known_version = true;
    for (size_t i = 0; known_version && i < lines->count; i++) {
        struct td_error fault;
        const char *key, *value;
        char *copy = split_line(lines->items[i], &key, &value);
        bool good = !key || value || td_fail(&fault, "expected NAME = VALUE");
        if (value && td_equal(key, "version"))
            good = known_version =
                td_equal(value, VERSION) || td_fail(&fault, "version %s is not one that this tensordbg reads", value);
        else if (key && value && td_starts(key, FILTER_KEY))
            good = td_settings_set_filter(settings, td_skip_blanks(key + strlen(FILTER_KEY)), value, &fault);
        else if (key && value)
            good = td_settings_set(settings, key, value, &fault);
        if (ok && !good)
            ok = td_fail(err, "%s: line %zu: %s", settings->path, i + 1, fault.message);
        free(copy);
    }
    return ok;
}

static struct td_settings *presets(char *path)
{
    struct td_settings *settings = TD_NEW(struct td_settings, .path = path, .lock = PTHREAD_MUTEX_INITIALIZER);
    for (int i = 0; i < TD_SETTINGS; i++)
        settings->values[i] = td_setting_infos[i].preset;
    return settings;
}

struct td_settings *td_settings_load(struct td_error *warning)
{
    struct td_settings *settings = presets(td_user_file_path(TD_SETTINGS_FILE));
    td_strings lines = { 0 };
    if (!settings->path ||
        (td_user_file_read(settings->path, &lines, warning) && apply_lines(settings, &lines, warning)))
        *warning->message = '\0';
    td_strings_free(&lines);
    return settings;
}

void td_settings_free(struct td_settings *settings)
{
    td_map_free(&settings->filters, free);
    free(settings->path);
    free(settings);
}

struct change {
    const char *path, *key, *value;
};

/* Other lines stay as they are, so comments and another instance's changes survive. */
static bool change_line(td_strings *lines, void *context, struct td_error *err)
{
    const struct change *change = context;
    struct td_settings *trial = presets(td_strdup(change->path));
    bool intact = apply_lines(trial, lines, err), versioned = false;
    td_settings_free(trial);
    size_t kept = 0;
    for (size_t i = 0; i < lines->count; i++) {
        const char *key, *value;
        char *copy = split_line(lines->items[i], &key, &value);
        versioned |= td_equal(key, "version");
        if (td_equal(key, change->key))
            free(lines->items[i]);
        else
            lines->items[kept++] = lines->items[i];
        free(copy);
    }
    lines->count = kept;
    if (!versioned)
        TD_PUSH(*lines, td_strdup("version = " VERSION));
    if (change->value)
        TD_PUSH(*lines, td_sprintf("%s = %s", change->key, change->value));
    return intact;
}

bool td_settings_save(struct td_settings *settings, const char *key, const char *value, struct td_error *err)
{
    if (!settings->path)
        return td_fail(err, "neither HOME nor XDG_CONFIG_HOME is set");
    return td_user_file_update(settings->path, change_line, &(struct change){ settings->path, key, value }, err);
}
