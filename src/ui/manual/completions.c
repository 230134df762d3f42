/* Completion of the program's own command line for bash, zsh and fish. */
#include "core/base/text.h"
#include "ui/engine/options.h"
#include "ui/manual/manual.h"

#include <ctype.h>
#include <stdio.h>

/* The next option after `param`, or the first after NULL. */
static const struct td_param *next_option(const struct td_param *param)
{
    for (param = param ? param + 1 : td_program.params; param->name; param++)
        if (*param->name == '-')
            return param;
    return NULL;
}

static bool offers_words(const struct td_param *option)
{
    return option->kind == TD_ARG_CHOICE || option->kind == TD_ARG_COMMAND;
}

/* None of the words needs quoting. */
static void put_words(const struct td_param *option)
{
    if (option->kind == TD_ARG_CHOICE) {
        fputs(option->value, stdout);
        return;
    }
    const char *separator = "";
    TD_EACH_COMMAND (command) {
        if (!isalpha((uint8_t)*command->name))
            continue;
        printf("%s%s", separator, command->name);
        separator = " ";
    }
}

/* For use between single quotes, with a backslash before each of `special`. */
static void put_quoted(const char *text, const char *special)
{
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", stdout);
        else
            printf("%s%c", strchr(special, *text) ? "\\" : "", *text);
    }
}

void td_write_bash_completion(void)
{
    puts("# shellcheck shell=bash\n"
         "_tensordbg() {\n"
         "    local word=$2 previous=$3 words=\n"
         "    # bash splits --option=value in three.\n"
         "    [[ $word == = ]] && word=\n"
         "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
         "    case $previous in");
    for (const struct td_param *option = NULL; (option = next_option(option));) {
        if (option->kind == TD_ARG_FLAG)
            continue;
        printf("    %s%s%s) ", option->name, option->letter ? " | " : "", td_or(option->letter, ""));
        if (option->kind == TD_ARG_PATH) {
            fputs("return ", stdout);
        } else if (offers_words(option)) {
            fputs("words='", stdout);
            put_words(option);
            fputs("' ", stdout);
        }
        puts(";;");
    }
    fputs("    *)\n"
          "        [[ $word == -* ]] || return 0\n"
          "        words='",
          stdout);
    for (const struct td_param *option = NULL; (option = next_option(option));)
        printf("%s ", option->name);
    puts("'\n"
         "        ;;\n"
         "    esac\n"
         "    compopt +o default\n"
         "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
         "}\n"
         "complete -o default -F _tensordbg tensordbg");
}

static void put_zsh_option(const struct td_param *option, const char *spelling, const char *joint)
{
    bool takes_value = option->kind != TD_ARG_FLAG;
    printf("    '%s%s%s[", option->kind == TD_ARG_COMMAND ? "*" : "", spelling, takes_value ? joint : "");
    put_quoted(option->help, "\\[]:");
    putchar(']');
    if (takes_value)
        printf(":%s:%s", option->name + strlen("--"), option->kind == TD_ARG_PATH ? "_files" : "");
    if (offers_words(option)) {
        putchar('(');
        put_words(option);
        putchar(')');
    }
    puts("' \\");
}

void td_write_zsh_completion(void)
{
    puts("#compdef tensordbg\n_arguments \\");
    for (const struct td_param *option = NULL; (option = next_option(option));) {
        put_zsh_option(option, option->name, "=");
        if (option->letter)
            put_zsh_option(option, option->letter, "");
    }
    puts("    '1:dump:_files'");
}

void td_write_fish_completion(void)
{
    for (const struct td_param *option = NULL; (option = next_option(option));) {
        printf("complete -c tensordbg -l %s", option->name + strlen("--"));
        if (option->letter)
            printf(" -o %s", option->letter + strlen("-"));
        if (option->kind != TD_ARG_FLAG)
            fputs(option->kind == TD_ARG_PATH ? " -r" : " -x", stdout);
        if (offers_words(option)) {
            fputs(" -a '", stdout);
            put_words(option);
            putchar('\'');
        }
        fputs(" -d '", stdout);
        put_quoted(option->help, "\\");
        puts("'");
    }
}
