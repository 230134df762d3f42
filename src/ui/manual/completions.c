/* Completion of the program's own command lines for bash, zsh and fish. */
#include "core/base/text.h"
#include "ui/engine/launch_options.h"
#include "ui/engine/options.h"
#include "ui/manual/manual.h"

#include <ctype.h>
#include <stdio.h>

/* The program's next option after `param`, or the first after NULL. */
static const struct td_param *next_option(const struct td_command *program, const struct td_param *param)
{
    for (param = param ? param + 1 : program->params; param->name; param++)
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

static void put_launchers(void)
{
    for (const struct td_command *const *launcher = td_launchers; *launcher; launcher++)
        printf("%s%s", launcher == td_launchers ? "" : " ", td_launcher_word(*launcher));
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

/* A function that sets `words`, or fails where a file's name is due. */
static void put_bash_function(const struct td_command *program, const char *name)
{
    printf("_tensordbg_%s() {\n    case $previous in\n", name);
    for (const struct td_param *option = NULL; (option = next_option(program, option));) {
        if (option->kind == TD_ARG_FLAG)
            continue;
        printf("    %s%s%s) ", option->name, option->letter ? " | " : "", td_or(option->letter, ""));
        if (option->kind == TD_ARG_PATH) {
            fputs("return 1 ", stdout);
        } else if (offers_words(option)) {
            fputs("words='", stdout);
            put_words(option);
            fputs("' ", stdout);
        }
        puts(";;");
    }
    printf("    *) %swords='", program == &td_program ? "[[ $word == -* ]] && " : "");
    for (const struct td_param *option = NULL; (option = next_option(program, option));)
        printf("%s ", option->name);
    printf("%s' ;;\n    esac\n}\n", program == &td_program ? "" : "--");
}

void td_write_bash_completion(void)
{
    puts("# shellcheck shell=bash");
    put_bash_function(&td_program, "open");
    for (const struct td_command *const *launcher = td_launchers; *launcher; launcher++)
        put_bash_function(*launcher, td_launcher_word(*launcher));
    fputs("_tensordbg() {\n"
          "    local word=$2 previous=$3 words='' mode=open at launchers='",
          stdout);
    put_launchers();
    puts("'\n"
         "    # bash splits --option=value in three.\n"
         "    [[ $word == = ]] && word=\n"
         "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
         "    [[ $COMP_CWORD -gt 1 && \" $launchers \" == *\" ${COMP_WORDS[1]} \"* ]] && mode=${COMP_WORDS[1]}\n"
         "    for ((at = 1; at < COMP_CWORD; at++)); do\n"
         "        [[ ${COMP_WORDS[at]} == -- ]] || continue\n"
         "        [[ $mode != open && $previous == -- ]] && mapfile -t COMPREPLY < <(compgen -c -- \"$word\")\n"
         "        return 0\n"
         "    done\n"
         "    if \"_tensordbg_$mode\"; then\n"
         "        compopt +o default\n"
         "        mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
         "    elif ((COMP_CWORD == 1)); then\n"
         "        compopt -o filenames\n"
         "        mapfile -t COMPREPLY < <(compgen -f -W \"$launchers\" -- \"$word\")\n"
         "    fi\n"
         "}\n"
         "complete -o default -F _tensordbg tensordbg");
}

static void put_zsh_option(const struct td_param *option, const char *spelling, const char *joint)
{
    bool takes_value = option->kind != TD_ARG_FLAG;
    printf("        '%s%s%s[", option->kind == TD_ARG_COMMAND ? "*" : "", spelling, takes_value ? joint : "");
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

static void put_zsh_options(const struct td_command *program)
{
    puts("    _arguments -S \\");
    for (const struct td_param *option = NULL; (option = next_option(program, option));) {
        put_zsh_option(option, option->name, "=");
        if (option->letter)
            put_zsh_option(option, option->letter, "");
    }
}

void td_write_zsh_completion(void)
{
    puts("#compdef tensordbg\ncase $((CURRENT > 2)),$words[2] in");
    for (const struct td_command *const *launcher = td_launchers; *launcher; launcher++) {
        printf("1,%s)\n    shift words\n    ((CURRENT--))\n", td_launcher_word(*launcher));
        put_zsh_options(*launcher);
        puts("        '*:::command:_normal'\n    ;;");
    }
    fputs("*)\n    ((CURRENT > 2)) || compadd ", stdout);
    put_launchers();
    putchar('\n');
    put_zsh_options(&td_program);
    puts("        '1:dump:_files'\n    ;;\nesac");
}

static void put_fish_options(const struct td_command *program)
{
    for (const struct td_param *option = NULL; (option = next_option(program, option));) {
        printf("complete -c tensordbg -n '%s__fish_seen_subcommand_from ", program == &td_program ? "not " : "");
        if (program == &td_program)
            put_launchers();
        else
            fputs(td_launcher_word(program), stdout);
        printf("' -l %s", option->name + strlen("--"));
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

void td_write_fish_completion(void)
{
    put_fish_options(&td_program);
    for (const struct td_command *const *launcher = td_launchers; *launcher; launcher++) {
        printf("complete -c tensordbg -n __fish_use_subcommand -a %s -d '", td_launcher_word(*launcher));
        put_quoted((*launcher)->summary, "\\");
        puts("'");
        put_fish_options(*launcher);
    }
}
