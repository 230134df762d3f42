/* tensordbg(1), in roff. */
#include "ui/engine/launch_options.h"
#include "ui/engine/options.h"
#include "ui/manual/manual.h"
#include "ui/manual/reference.h"

#include <ctype.h>
#include <stdio.h>

/* What roff would take as markup, or set as a typographic look-alike that cannot be pasted into a shell. */
static const char *const escapes[128] = {
    ['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq", ['"'] = "\\(dq",
    ['`'] = "\\(ga", ['^'] = "\\(ha", ['~'] = "\\(ti",  ['|'] = "|\\:", /* a list of choices may break there */
};

static void put_escaped(const char *before, const char *text, const char *after)
{
    printf("%s%s", before, *text == '.' ? "\\&" : "");
    for (const uint8_t *at = (const uint8_t *)text; *at; at++) {
        if (*at < TD_COUNT(escapes) && escapes[*at])
            fputs(escapes[*at], stdout);
        else
            putchar(*at);
    }
    fputs(after, stdout);
}

static void section(const char *title)
{
    char *capitals = td_strdup(title);
    for (char *at = capitals; *at; at++)
        *at = (char)toupper((uint8_t)*at);
    put_escaped(".SH \"", capitals, "\"\n");
    free(capitals);
}

static void subsection(const char *title)
{
    put_escaped(".SS \"", title, "\"\n");
}

static void paragraph(const char *text)
{
    put_escaped(".PP\n", text, "\n");
}

static void literal(const char *line)
{
    put_escaped(".PP\n.RS 4\n.EX\n", line, "\n.EE\n.RE\n");
}

static void begin_entries(const char *term_title, const char *text_title)
{
    /* Tagged paragraphs have no column heads. */
}

static void entry(const char *term, const char *text)
{
    put_escaped(".TP\n\\fB", term, "\\fR\n");
    put_escaped("", text, "\n");
}

static const struct td_markup roff = { section, subsection, paragraph, literal, begin_entries, entry };

static void describe_surroundings(void)
{
    section("Environment");
    entry("NO_COLOR", "If it is not empty, there is no colour without --color always.");
    entry("TENSORDBG_HDF5", "The libhdf5 with which to open HDF5 and Keras files.");
    entry("TENSORDBG_JOB", "Launchers that have the same value are one job, and may record into one folder.");
    entry("TENSORDBG_TRACEBACKS", "Set it to 1 to see where the recorder itself failed.");
    entry("TMPDIR", "Where the recorder is unpacked while it runs; by default /tmp.");
    entry("XDG_CONFIG_HOME, XDG_STATE_HOME", "Take the place of ~/.config and ~/.local/state below.");
    section("Files");
    entry("~/.config/tensordbg/settings", "The settings and the stored filters.");
    entry("~/.local/state/tensordbg/history", "The history of the command bar.");
    section("Examples");
    paragraph("Find the op, step and line at which a script goes NaN:");
    literal("tensordbg record -- python train.py");
    paragraph("Walk the bundled trace of such a script:");
    literal("tensordbg --pytorch-demo");
    paragraph("Name the op that made a NaN:");
    literal("tensordbg -c why DUMP");
    paragraph("Give a script the verdict, as JSON and as the exit status:");
    literal("tensordbg --json -c check DUMP");
}

void td_write_man_page(void)
{
    struct td_buffer usage = { 0 };
    td_command_usage(&td_program, &usage);
    printf(".TH TENSORDBG 1 \"\" \"%s %s\" \"User Commands\"\n.nr HY 0\n.nh\n.ad l\n", td_program.name, td_version);
    section("Name");
    printf("%s \\- ", td_program.name);
    put_escaped("", td_program.summary, "\n");
    section("Synopsis");
    put_escaped("", usage.data, "\n");
    for (const struct td_command *const *launcher = td_launchers; *launcher; launcher++) {
        td_buffer_truncate(&usage, 0);
        td_command_usage(*launcher, &usage);
        put_escaped(".br\n", usage.data, "\n");
    }
    section("Description");
    paragraph(td_program.details);
    section("Options");
    td_describe_params(&roff, &td_program);
    td_describe_commands(&roff);
    td_describe_settings(&roff);
    section("Keys");
    td_describe_keys(&roff, subsection);
    describe_surroundings();
    td_buffer_free(&usage);
}
