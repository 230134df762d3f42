/* Running a command line on behalf of a front end. */
#pragma once

#include "ui/engine/page.h"

/* What a command sees of the front end. It stays valid while the command runs. */
struct td_context {
    struct td_dump *dump;
    struct td_session *session; /* of the job under `debug`, or NULL */
    struct td_settings *settings;
    uint32_t rank, run;
    struct td_layout layout;
    bool moved; /* a command has chosen the run */
    bool json;
    bool partial;        /* make do with as much of the run as has been indexed */
    struct td_page page; /* the one before; its answer may be NULL */
    const char *pattern; /* of the last search */
    enum td_view view;   /* of the pane that has the focus */
    td_id selected;
    const struct td_node *selected_node;
};

/* Parses and runs a line, and writes its redirect. An ambiguous name gives a page of choices with status 2. */
struct td_answer *td_execute(const struct td_context *context, const char *line, struct td_error *err);
/* Like td_output_create(), but refuses a path inside the dump. */
bool td_create_outside(const struct td_answer *answer, const char *path, struct td_output *output,
                       struct td_error *err);
