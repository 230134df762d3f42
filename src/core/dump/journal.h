/* What a recorder noticed while the program ran: harms, notes, and the health of each step. Only a format with
 * `has_journal` tells this, and it does so without indexing any step. Any thread may ask. */
#pragma once

#include "core/dump/datum.h"

enum td_harm_kind {
    TD_HARM_LOSS,     /* a tensor that backward starts from is bad */
    TD_HARM_STATE,    /* so is a parameter, a buffer or optimizer state */
    TD_HARM_RESULT,   /* so is what the outermost module or function returned */
    TD_HARM_ERROR,    /* an op raised an error on a bad input */
    TD_HARM_VANISHED, /* an overflow vanished in arithmetic, and left one of the first three finite but wrong */
    TD_HARM_COMPILER, /* a compiled function's result is bad, and that of its replay is not */
};

/* The strings of a journal belong to the dump, and are NULL where they do not apply. */
struct td_harm {
    enum td_harm_kind kind;
    uint32_t rank, run;
    uint32_t key;      /* the reader's own */
    const char *name;  /* of the module or function, or of the op that raised the error */
    const char *error; /* its message */
};

struct td_note {
    enum {
        TD_NOTE_INFO,
        TD_NOTE_WARNING,
        TD_NOTE_MISSING
    } kind;           /* the last: the recorder failed to record something */
    const char *text; /* a whole sentence */
};

/* One step of one rank. The counts leave out the ops that were dropped. */
struct td_step_health {
    uint64_t tensors, bad;
    bool has_ops;  /* they were recorded, and are kept */
    bool dropped;  /* some or all of them were recorded, and deleted since */
    bool skipped;  /* by a gradient scaler */
    bool sent_bad; /* it gave a bad value to a collective */
};

struct td_journal {
    TD_LIST(struct td_harm) harms; /* in the order in which they were met */
    TD_LIST(struct td_note) notes;
    TD_LIST(struct td_step_health) steps; /* by run; none if the rank is missing */
    bool ended;                           /* in order: the process is not running, and was not killed */
    TD_LIST(const char *) command;        /* the words that started the job; none if unknown */
};

/* Replaces the contents of `out`, which starts zeroed. */
void td_dump_journal(struct td_dump *dump, uint32_t rank, struct td_journal *out);
void td_journal_free(struct td_journal *journal);

struct td_harm_datums {
    td_ids harmed;            /* worst first; those that cannot be read are left out */
    td_ids replayed;          /* beside them, for TD_HARM_COMPILER */
    td_id overflow, absorber; /* for TD_HARM_VANISHED, the latter the first finite datum after it; else TD_NO_ID */
};

/* Indexes the steps that they are in. Fills `out`, whose lists the caller frees. Fails only if it is cancelled. */
bool td_dump_harm_datums(struct td_dump *dump, const struct td_harm *harm, struct td_harm_datums *out,
                         struct td_error *err);
