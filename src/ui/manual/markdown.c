/* docs/commands.md and docs/keys.md. */
#include "ui/engine/options.h"
#include "ui/manual/manual.h"
#include "ui/manual/reference.h"

#include <stdio.h>

static void put_escaped(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    for (; *text; text++) {
        if (strchr("\\`*<|", *text))
            putchar('\\');
        putchar(*text);
    }
    fputs(after, stdout);
}

static void section(const char *title)
{
    put_escaped("\n## ", title, "\n");
}

static void subsection(const char *title)
{
    put_escaped("\n### ", title, "\n");
}

static void paragraph(const char *text)
{
    put_escaped("\n", text, "\n");
}

static void literal(const char *line)
{
    printf("\n    %s\n", line);
}

static void begin_entries(const char *term_title, const char *text_title)
{
    printf("\n| %s | %s |\n|---|---|\n", term_title, text_title);
}

static void entry(const char *term, const char *text)
{
    fputs("| `", stdout);
    for (; *term; term++) {
        if (*term == '|')
            fputs("` \\| `", stdout); /* a span for each choice lets a long list wrap */
        else
            putchar(*term);
    }
    put_escaped("` | ", text, " |\n");
}

static const struct td_markup markdown = { section, subsection, paragraph, literal, begin_entries, entry };

static void begin_page(const char *title)
{
    printf("<!-- Written by scripts/update-docs from the tables in src/ui. Change those, not this. -->\n# %s\n", title);
}

void td_write_commands_markdown(void)
{
    struct td_buffer usage = { 0 };
    td_command_usage(&td_program, &usage);
    begin_page("Commands");
    section("The command line");
    literal(usage.data);
    paragraph(td_program.details);
    td_describe_params(&markdown, &td_program);
    td_describe_commands(&markdown);
    td_describe_settings(&markdown);
    td_buffer_free(&usage);
}

void td_write_keys_markdown(void)
{
    begin_page("Keys");
    td_describe_keys(&markdown, section);
}
