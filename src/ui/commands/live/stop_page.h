/* The answer of the commands that drive a job: where it has stopped, and why. */
#pragma once

#include "core/live/session.h"
#include "ui/engine/execute.h"

struct td_stop_page {
    struct td_session *session;
    struct td_job_status status;
    uint32_t rank, run;
    td_id tensor; /* TD_NO_ID if the stop is at none */
    td_inputs inputs;
    td_ids outputs;
    char *file; /* of the line to show, or NULL */
    uint32_t line;
    td_strings source;
};

/* Fails unless the program was started by `tensordbg debug`. */
bool td_call_needs_job(struct td_call *call);
/* Lets the job run. Without a screen it then waits for the stop and fills `page`; the screen shows that by itself. */
bool td_drive_job(struct td_call *call, struct td_goal goal, struct td_stop_page *page);
/* Reads the trace as far as the job has come, and makes the stop's run the answer's and the current one. */
bool td_stop_page_fill(struct td_call *call, struct td_stop_page *page);
void td_stop_page_release(void *page);

/* "Held at breakpoint 1, after fc/addmm:0, in step 3" */
void td_stop_heading(struct td_line *line, struct td_dump *dump, const struct td_stop_page *page);
/* Adds the key "stopped". */
bool td_stop_json(struct td_json *json, struct td_dump *dump, const struct td_stop_page *page, struct td_error *err);
RichTextLines *td_stop_page_text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err);
bool td_stop_page_json(const struct td_answer *answer, struct td_json *json, struct td_error *err);
/* A source line's number, as a link that sets or clears a breakpoint there, after the mark of one. */
void td_line_gutter(struct td_line *line, struct td_session *session, const char *file, uint32_t number,
                    unsigned style);

#define TD_STOP_PAGE_RESULT \
    .fits_height = true, .result_size = sizeof(struct td_stop_page), .text = td_stop_page_text, \
    .json = td_stop_page_json, .release = td_stop_page_release
