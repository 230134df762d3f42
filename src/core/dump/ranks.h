/* Where each process of a job has got to, in a format with `has_journal`. Nothing here indexes a run, and the strings
 * and lists that it points to belong to the dump. Damage is noted in the dump, and only a cancel is a failure. */
#pragma once

#include "core/dump/datum.h"

enum td_process_state {
    TD_PROCESS_MISSING,
    TD_PROCESS_UNFINISHED, /* it is running, or was killed */
    TD_PROCESS_EXITED,
    TD_PROCESS_STOPPED, /* at harm */
    TD_PROCESS_FAILED,
};

/* An op, and where the program called it. */
struct td_call_site {
    const char *name, *op; /* NULL if unknown */
    uint32_t stack;        /* for td_dump_frames() */
};

struct td_rank_status {
    enum td_process_state state;
    const char *host;
    const char *error; /* that it failed with, or NULL */
    uint32_t pid;
    struct td_call_site last_op; /* that it ran or entered, of those that are kept */
    uint32_t last_op_run;
    bool is_cut; /* its index or its last collectives are damaged, so it may have got further */
};
bool td_dump_rank_status(struct td_dump *dump, uint32_t rank, struct td_rank_status *out, struct td_error *err);

/* One rank's entering a collective. Those of one group and sequence number are the same collective. */
struct td_collective {
    const char *group;     /* equal groups are equal pointers */
    const td_ids *members; /* their ranks; NULL if unknown */
    uint32_t sequence, rank, run;
    int64_t time; /* as that of its rank's datums */
    struct td_call_site site;
    const char *dtype;
    const struct td_shape
        *shape; /* NULL where it may differ between ranks. Equal dtypes and shapes are equal pointers */
};
typedef TD_LIST(struct td_collective) td_collectives;
/* Appends those that the rank entered from that run on, in order, as far as its ops are kept. */
bool td_dump_collectives(struct td_dump *dump, uint32_t rank, uint32_t first_run, td_collectives *out,
                         struct td_error *err);

/* How the recorded process itself knows a datum. */
struct td_datum_address {
    const char *process; /* the name of its folder */
    uint32_t segment, position;
};
struct td_datum_address td_datum_address(struct td_dump *dump, td_id id);
/* This one does index the datum's run. TD_NO_ID if the trace does not hold it. */
td_id td_dump_datum_at(struct td_dump *dump, struct td_datum_address address);
