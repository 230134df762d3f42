/* The reference's contents, said once for the man page and for Markdown. */
#pragma once

#include "ui/engine/command.h"

/* How one markup language prints each part. All text comes unescaped. */
struct td_markup {
    void (*section)(const char *title);
    void (*subsection)(const char *title);
    void (*paragraph)(const char *text);
    void (*literal)(const char *line); /* what the user would type */
    void (*begin_entries)(const char *term_title, const char *text_title);
    void (*entry)(const char *term, const char *text);
};

void td_describe_params(const struct td_markup *markup, const struct td_command *command);
/* A section for each group, and a subsection for each command. */
void td_describe_commands(const struct td_markup *markup);
void td_describe_settings(const struct td_markup *markup);
/* `heading` is the markup's section or subsection. */
void td_describe_keys(const struct td_markup *markup, void (*heading)(const char *title));
