/* From a command line to a command and its checked arguments, and back. */
#include "core/base/text.h"
#include "format/labels.h"
#include "ui/engine/command.h"
#include "ui/engine/words.h"

#include <errno.h>
#include <math.h>

struct parser {
    const char *at;
    char *const *words; /* in place of `at` */
    struct td_answer *answer;
    const struct td_command *command;
    bool wants_help;
    struct td_error *err;
};

const struct td_param *td_param_find(const struct td_command *command, const char *word, size_t length)
{
    const struct td_param *abbreviated[2] = { 0 }; /* by whether they are newer */
    size_t candidates[2] = { 0 };
    for (const struct td_param *param = command->params; param->name; param++) {
        bool long_start = length > 2 && *param->name == '-' && !strncmp(param->name, word, length);
        if ((long_start && !param->name[length]) ||
            (param->letter && strlen(param->letter) == length && !strncmp(param->letter, word, length)))
            return param;
        candidates[param->newer] += long_start;
        abbreviated[param->newer] = long_start ? param : abbreviated[param->newer];
    }
    bool newer = !candidates[false];
    return candidates[newer] == 1 ? abbreviated[newer] : NULL;
}

static bool check_choice(const struct td_param *param, struct td_arg *arg, struct td_error *err)
{
    arg->integer = 0;
    for (const char *at = param->value; *at; arg->integer++) {
        size_t length = strcspn(at, " ");
        if (strlen(arg->text) == length && !strncmp(at, arg->text, length))
            return true;
        at += length + (at[length] == ' ');
    }
    return td_fail(err, "%s is one of: %s; not \"%s\"", param->name, param->value, arg->text);
}

/* Takes over `text`. */
static bool set_argument(struct parser *parser, const struct td_param *param, char *text)
{
    struct td_arg *arg = &parser->answer->args[param - parser->command->params];
    char *end;
    TD_PUSH(arg->all, text);
    arg->text = text;
    errno = 0;
    if (param->kind == TD_ARG_COUNT || param->kind == TD_ARG_INTEGER) {
        arg->integer = strtoll(text, &end, 10);
        return (*text && !*end && !errno && (arg->integer >= 0 || param->kind == TD_ARG_INTEGER)) ||
               td_fail(parser->err, "%s takes a whole number%s, not \"%s\"", param->name,
                       param->kind == TD_ARG_COUNT ? " from 0 up" : "", text);
    }
    if (param->kind == TD_ARG_REAL) {
        arg->real = strtod(text, &end);
        return (*text && !*end && isfinite(arg->real) && arg->real >= 0) ||
               td_fail(parser->err, "%s takes a number from 0 up, not \"%s\"", param->name, text);
    }
    return param->kind != TD_ARG_CHOICE || check_choice(param, arg, parser->err);
}

/* The next word, which must be there. The caller frees it. */
static char *take_word(struct parser *parser, const char *needed_by)
{
    struct td_typed_word word = { .text = parser->words && *parser->words ? td_strdup(*parser->words++) : NULL };
    bool ok = (parser->words || td_next_word(&parser->at, false, &word, parser->err)) &&
              (word.text || td_fail(parser->err, "%s needs a value", needed_by));
    if (ok)
        return word.text;
    free(word.text);
    return NULL;
}

static bool take_value(struct parser *parser, const struct td_param *param, const char *attached)
{
    if (param->kind == TD_ARG_FLAG)
        return attached ? td_fail(parser->err, "%s takes no value", param->name)
                        : set_argument(parser, param, td_strdup(""));
    char *value = attached ? td_strdup(attached) : take_word(parser, param->name);
    return value && set_argument(parser, param, value);
}

static bool unknown_option(struct parser *parser, const char *word)
{
    struct td_suggestion suggestion = { .typed = word };
    for (const struct td_param *param = parser->command->params; param->name; param++)
        if (*param->name == '-')
            td_suggestion_offer(&suggestion, param->name);
    td_error_set(parser->err, TD_FAILED, "%s has no option %s", parser->command->name, word);
    td_suggestion_append(&suggestion, parser->err);
    if (!suggestion.best)
        td_error_append(parser->err, "; see \"%s --help\"", parser->command->name);
    return false;
}

static bool take_option(struct parser *parser, const char *word)
{
    size_t length = strcspn(word, "=");
    const struct td_param *param = td_param_find(parser->command, word, length);
    if (param)
        return take_value(parser, param, word[length] ? word + length + 1 : NULL);
    parser->wants_help |= td_word_in(word, "-h --help");
    for (const char *letter = word + 1; *letter && !parser->wants_help; letter++) { /* "-ad", or "-n3" */
        if (!(param = td_param_find(parser->command, (char[]){ '-', *letter }, 2)))
            return unknown_option(parser, word);
        if (param->kind != TD_ARG_FLAG)
            return take_value(parser, param, letter[1] ? letter + 1 : NULL);
        take_value(parser, param, NULL);
    }
    return true;
}

static bool take_redirect(struct parser *parser)
{
    if (*++parser->at == '>')
        return td_fail(parser->err, "there is no >>; > replaces the file");
    parser->answer->redirect = take_word(parser, ">");
    return parser->answer->redirect &&
           (!*td_skip_blanks(parser->at) || td_fail(parser->err, "\"> FILE\" must end the command"));
}

static bool starts_an_option(const struct td_command *command, const char *at)
{
    return *at == '-' && (td_param_find(command, at, strcspn(at, " \t=")) || td_word_in(at, "-h --help"));
}

/* An expression in quotes is one word. Any other runs to the end of the line, or to an option of the command's. */
static size_t bare_expression_length(const struct parser *parser)
{
    const char *start = parser->at, *end = start;
    struct td_typed_word word;
    struct td_error ignored;
    bool closed = td_next_word(&end, true, &word, &ignored);
    const char *next = td_skip_blanks(end);
    free(word.text);
    if (word.quoted && closed && (!*next || *next == '>' || starts_an_option(parser->command, next)))
        return 0;
    char quote = '\0';
    for (end = start; *end; end++) {
        if (!quote && *end == ' ' && starts_an_option(parser->command, end + 1))
            break;
        if (quote ? *end == quote : strchr("`'\"", *end) != NULL)
            quote = quote ? '\0' : *end;
    }
    return end - start;
}

static const struct td_param *next_positional(const struct parser *parser)
{
    for (const struct td_param *param = parser->command->params; param->name; param++)
        if (*param->name != '-' && !parser->answer->args[param - parser->command->params].text)
            return param;
    return NULL;
}

static bool take_next(struct parser *parser)
{
    const struct td_param *param = next_positional(parser);
    const char *start = parser->at;
    size_t length = 0;
    if (param && param->kind == TD_ARG_RAW)
        length = strlen(start);
    else if (param && param->kind == TD_ARG_EXPRESSION && !starts_an_option(parser->command, start))
        length = bare_expression_length(parser);
    if (length) {
        parser->at += length;
        return set_argument(parser, param, td_strndup(start, length));
    }
    if (*start == '>')
        return take_redirect(parser);
    struct td_typed_word word;
    bool option = *start == '-' && start[1] && !td_is_digit(start[1]) && td_skip_blanks(start + 1) == start + 1;
    bool ok = td_next_word(&parser->at, !option, &word, parser->err);
    if (ok && !option && param)
        return set_argument(parser, param, word.text);
    ok = ok && (option ? take_option(parser, word.text)
                       : td_fail(parser->err, "%s does not expect \"%s\"; see \"%s --help\"", parser->command->name,
                                 word.text, parser->command->name));
    free(word.text);
    return ok;
}

static bool take_arguments(struct parser *parser)
{
    bool raw = parser->command->params->kind == TD_ARG_RAW; /* a pattern may start with a blank */
    while (*(parser->at = raw ? parser->at : td_skip_blanks(parser->at)) && !parser->wants_help)
        if (!take_next(parser))
            return false;
    const struct td_param *missing = next_positional(parser);
    return !missing || missing->optional || parser->wants_help ||
           td_fail(parser->err, "%s needs %s, as in \"%s\"", parser->command->name, missing->name,
                   parser->command->example);
}

const struct td_command *td_prefix_command(const char *line)
{
    TD_EACH_COMMAND (command) {
        if (command->params->kind == TD_ARG_RAW && !command->name[1] && *command->name == *line)
            return command;
    }
    return NULL;
}

struct td_answer *td_parse_command(const char *line, struct td_error *err)
{
    if (strlen(line) > TD_MAX_COMMAND)
        return td_fail_null(err, "the command is past the limit of %d bytes", TD_MAX_COMMAND);
    line = td_skip_blanks(line);
    line = td_skip_blanks(line + (*line == ':'));
    size_t length = td_prefix_command(line) ? 1 : strcspn(line, " \t\r\n>");
    char *name = td_strndup(line, length);
    struct parser parser = { .at = line + length, .command = td_command_find(name, err), .err = err };
    free(name);
    if (!parser.command)
        return NULL;
    parser.answer = TD_NEW(struct td_answer, .command = parser.command, .subject = TD_NO_ID);
    bool ok = take_arguments(&parser);
    if (ok && !parser.wants_help)
        return parser.answer;
    td_answer_unref(parser.answer);
    char *help = td_sprintf("%s %s", td_help_command->name, parser.command->name);
    struct td_answer *instead = ok ? td_parse_command(help, err) : NULL;
    free(help);
    return instead;
}

/* Among a shell's words, a path that comes last may be given many times. */
static const struct td_param *repeated_param(const struct td_command *command)
{
    const struct td_param *last = command->params;
    while (last[1].name)
        last++;
    return last->kind == TD_ARG_PATH && *last->name != '-' ? last : NULL;
}

struct td_answer *td_parse_words(const struct td_command *command, char *const *words, struct td_error *err)
{
    struct parser parser = { .words = words, .command = command, .err = err };
    bool ok = true, options = true;
    parser.answer = TD_NEW(struct td_answer, .command = command);
    while (ok && *parser.words) {
        const char *word = *parser.words++;
        const struct td_param *param = next_positional(&parser);
        param = param ? param : repeated_param(command);
        if (options && td_equal(word, "--"))
            options = false;
        else if (options && *word == '-' && word[1])
            ok = take_option(&parser, word);
        else
            ok =
                param ? set_argument(&parser, param, td_strdup(word)) : td_fail(err, "one word too many: \"%s\"", word);
    }
    if (ok)
        return parser.answer;
    td_answer_unref(parser.answer);
    return NULL;
}

char *td_answer_line(const struct td_answer *answer, unsigned omit)
{
    struct td_buffer line = { 0 };
    td_buffer_puts(&line, answer->command->name);
    for (const struct td_param *param = answer->command->params; param->name; param++, omit >>= 1) {
        const td_strings *values = &answer->args[param - answer->command->params].all;
        for (size_t i = 0; !(omit & 1) && i < values->count; i++) {
            if (*param->name == '-')
                td_buffer_printf(&line, " %s", td_or(param->letter, param->name));
            if (param->kind != TD_ARG_FLAG) {
                td_buffer_putc(&line, ' ');
                td_quote(&line, values->items[i]);
            }
        }
    }
    return line.data;
}

static void add_value_usage(const struct td_param *param, struct td_buffer *out)
{
    size_t start = out->length;
    td_buffer_puts(out, td_or(param->value, param->name));
    for (char *at = out->data + start; *at; at++)
        *at = *at == ' ' ? '|' : *at;
}

void td_param_usage(const struct td_param *param, struct td_buffer *out)
{
    if (param->letter)
        td_buffer_printf(out, "%s, ", param->letter);
    if (*param->name == '-')
        td_buffer_printf(out, "%s%s", param->name, param->kind == TD_ARG_FLAG ? "" : " ");
    if (param->kind != TD_ARG_FLAG)
        add_value_usage(param, out);
}

void td_command_usage(const struct td_command *command, struct td_buffer *out)
{
    bool has_options = false, glued = command->params->kind == TD_ARG_RAW;
    const struct td_param *last = command->params;
    td_buffer_puts(out, command->name);
    for (const struct td_param *param = command->params; param->name; param++) {
        has_options |= *param->name == '-';
        last = param;
        if (*param->name == '-' || param->kind == TD_ARG_COMMAND_LINE)
            continue;
        td_buffer_printf(out, "%s%s", glued ? "" : " ", param->optional && !glued ? "[" : "");
        td_buffer_puts(out, param->name);
        td_buffer_puts(out, param->optional && !glued ? "]" : "");
    }
    td_buffer_puts(out, has_options ? " [OPTION]..." : "");
    if (last->kind == TD_ARG_COMMAND_LINE)
        td_buffer_printf(out, " -- %s", last->name);
}
