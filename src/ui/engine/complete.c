#include "ui/engine/complete.h"

#include "core/analysis/filter.h"
#include "core/base/text.h"
#include "core/io/folder.h"
#include "format/labels.h"
#include "ui/engine/words.h"

struct completing {
    const struct td_context *context;
    const char *typed;
    td_strings *out;
};

static void offer(struct completing *c, const char *candidate)
{
    if (candidate && td_starts(candidate, c->typed))
        TD_PUSH(*c->out, td_strdup(candidate));
}

static void offer_words(struct completing *c, const char *words)
{
    for (size_t length; (length = strcspn(words, " ")); words += length + (words[length] == ' ')) {
        char *word = td_strndup(words, length);
        offer(c, word);
        free(word);
    }
}

static void offer_paths(struct completing *c)
{
    const char *name = td_base_name(c->typed);
    char *path = td_strndup(c->typed, name - c->typed);
    struct td_folder folder;
    struct td_error ignored;
    if (td_folder_open(&folder, *path ? path : ".", &ignored)) {
        while (td_folder_next(&folder, *name == '.'))
            if (td_starts(folder.name, name))
                TD_PUSH(*c->out, td_sprintf("%s%s%s", path, folder.name, folder.kind == TD_FOLDER ? "/" : ""));
        td_folder_close(&folder);
    }
    free(path);
}

static void offer_nodes(struct completing *c)
{
    struct td_run run;
    if (!td_dump_peek_run(c->context->dump, c->context->rank, c->context->run, &run))
        return;
    for (size_t i = 0; i < run.timeline->graphs.count; i++) {
        const struct td_graph *graph = run.timeline->graphs.items[i];
        for (size_t k = 0; graph && k < graph->nodes.count; k++)
            offer(c, graph->nodes.items[k]->op ? graph->nodes.items[k]->name : NULL);
    }
    td_timeline_unref(run.timeline);
}

static void offer_tensors(struct completing *c)
{
    for (uint32_t i = 0; i < td_dump_series_count(c->context->dump); i++)
        offer(c, td_dump_series(c->context->dump, i)->name);
}

static void offer_values(struct completing *c, enum td_arg_kind kind, const char *choices)
{
    td_strings names = { 0 };
    td_frames files = { 0 };
    switch (kind) {
    case TD_ARG_CHOICE:
        offer_words(c, choices);
        break;
    case TD_ARG_TENSOR:
        offer_tensors(c);
        break;
    case TD_ARG_NODE:
        offer_nodes(c);
        break;
    case TD_ARG_PATH:
        offer_paths(c);
        break;
    case TD_ARG_FILTER:
        for (const struct td_builtin_filter *filter = td_builtin_filters; filter->name; filter++)
            offer(c, filter->name);
        td_settings_filter_names(c->context->settings, &names);
        for (size_t i = 0; i < names.count; i++)
            offer(c, names.items[i]);
        break;
    case TD_ARG_SOURCE:
        td_dump_source_files(c->context->dump, &files);
        for (size_t i = 0; i < files.count; i++)
            offer(c,
                  td_starts(files.items[i].file, c->typed) ? files.items[i].file : td_base_name(files.items[i].file));
        break;
    case TD_ARG_COMMAND:
        TD_EACH_COMMAND (command)
            offer(c, command->name[1] ? command->name : NULL);
        break;
    case TD_ARG_SETTING:
        for (int i = 0; i < TD_SETTINGS; i++)
            offer(c, td_setting_infos[i].name);
        break;
    default:
        break;
    }
    td_strings_free(&names);
    free(files.items);
}

/* The parameter that the word after `words` belongs to, or NULL. */
static const struct td_param *param_after(const struct td_command *command, const td_strings *words)
{
    const struct td_param *pending = NULL, *positional = command->params;
    size_t taken = 0;
    for (size_t i = 1; i < words->count; i++) {
        const struct td_param *option =
            pending ? NULL : td_param_find(command, words->items[i], strlen(words->items[i]));
        taken += !pending && *words->items[i] != '-';
        pending = option && option->kind != TD_ARG_FLAG ? option : NULL;
    }
    for (; positional->name && (*positional->name == '-' || taken--); positional++)
        continue;
    return pending ? pending : positional->name ? positional : NULL;
}

static void offer_for(struct completing *c, const td_strings *before)
{
    struct td_error ignored;
    const struct td_command *command = before->count ? td_command_find(before->items[0], &ignored) : NULL;
    const struct td_param *param = command ? param_after(command, before) : NULL;
    if (!before->count)
        offer_values(c, TD_ARG_COMMAND, NULL);
    else if (td_equal(TD_LAST(*before), ">"))
        offer_paths(c);
    else if (command && (*c->typed == '-' || !param))
        for (param = command->params; param->name; param++)
            offer(c, *param->name == '-' ? param->name : NULL);
    else if (param)
        offer_values(c, param->kind, param->value);
}

/* Where the name after an unclosed backquote starts, or NULL. */
static const char *in_backquotes(const char *line)
{
    const char *open = NULL;
    for (const char *at = line; *at; at++)
        open = *at != '`' ? open : open ? NULL : at + 1;
    return open;
}

void td_complete(const struct td_context *context, const char *line, struct td_completion *out)
{
    struct completing c = { context, in_backquotes(line), &out->candidates };
    const struct td_command *prefix = td_prefix_command(line);
    *out = (struct td_completion){ .from = c.typed ? (size_t)(c.typed - line) : strlen(line) };
    if (c.typed) {
        offer_tensors(&c);
    } else if (prefix) {
        c.typed = line + 1;
        out->from = prefix->params->completions ? 1 : out->from;
        offer_words(&c, td_or(prefix->params->completions, ""));
    } else {
        td_strings words = { 0 };
        char *last = NULL;
        struct td_typed_word word;
        struct td_error ignored;
        for (const char *at = line + (*line == ':'); td_next_word(&at, false, &word, &ignored), word.text;) {
            if (*at) {
                TD_PUSH(words, word.text);
                continue;
            }
            last = word.text;
            out->from = word.start - line;
        }
        c.typed = td_or(last, "");
        offer_for(&c, &words);
        td_strings_free(&words);
        free(last);
    }
    td_strings_sort(&out->candidates);
    size_t kept = 0;
    for (size_t i = 0; i < out->candidates.count; i++) {
        if (kept && td_equal(out->candidates.items[kept - 1], out->candidates.items[i]))
            free(out->candidates.items[i]);
        else
            out->candidates.items[kept++] = out->candidates.items[i];
    }
    out->candidates.count = kept;
}

char *td_completion_shared(const struct td_completion *completion)
{
    const td_strings *all = &completion->candidates;
    size_t shared = strlen(all->items[0]);
    for (size_t i = 0; i < all->count; i++)
        while (strncmp(all->items[0], all->items[i], shared) != 0 || (all->items[0][shared] & 0xc0) == 0x80)
            shared--;
    return td_strndup(all->items[0], shared);
}

void td_completion_text(const char *line, const struct td_completion *completion, const char *candidate, bool whole,
                        struct td_buffer *out)
{
    bool backquoted = completion->from && line[completion->from - 1] == '`';
    if (backquoted || *candidate == '-' || !*candidate)
        td_buffer_puts(out, candidate);
    else
        td_quote(out, candidate);
    if (whole && !td_ends(candidate, "/"))
        td_buffer_putc(out, backquoted ? '`' : ' ');
}
