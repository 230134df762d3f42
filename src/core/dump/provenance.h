/* All that a recorder saw of how one datum was made. It is td_datum_inputs() in more detail, for a format with
 * `has_journal`. */
#pragma once

#include "core/dump/datum.h"

enum td_bad_kind {
    TD_HOLDS_NAN = 1,
    TD_HOLDS_NEG_INF = 2,
    TD_HOLDS_POS_INF = 4,
    TD_HOLDS_INF = TD_HOLDS_NEG_INF | TD_HOLDS_POS_INF,
    TD_HOLDS_ANY = TD_HOLDS_NAN | TD_HOLDS_INF,
};

/* Why an edge leads to no datum. */
enum td_gap {
    TD_NO_GAP,
    TD_GAP_NUMBER,       /* the operand is a plain number */
    TD_GAP_UNRECORDED,   /* its writer is not in the trace */
    TD_GAP_DROPPED_STEP, /* its writer is among the ops that were dropped from `run` */
    TD_GAP_DAMAGED,      /* its writer's record, in `run` of `rank`, is cut or cannot be read */
    TD_GAP_MISSING_RANK, /* the trace lacks what `rank` gave to the collective */
};

/* An operand that several ops wrote parts of has an edge for each, and so has what a collective received. Of what
 * other ranks gave, only the bad and the missing need be listed: the rest would index the step on every rank. */
struct td_source_edge {
    td_id id; /* TD_NO_ID if there is a gap */
    enum td_edge_kind kind;
    enum td_gap gap;
    uint32_t operand;   /* its position among the op's; means nothing for TD_EDGE_COLLECTIVE */
    uint32_t rank, run; /* of the far end, where a gap names them */
    uint8_t holds;      /* enum td_bad_kind: what the op read there, which may be less than the datum holds */
    bool passed_over;   /* its bad values did not reach this datum */
    bool from_tensor;   /* a number that the program took out of a tensor */
    bool has_value;
    double value; /* the number, or the operand's element at the evidence's index */
};

enum td_making {
    TD_MADE_UNSEEN = 1,     /* by something that the recorder cannot see; the call site is its first reader's */
    TD_MADE_UNWRITTEN = 2,  /* memory as it was allocated */
    TD_MADE_CONSTANT = 4,   /* all its bad values were given as constants, here or upstream */
    TD_MAKES_NAN = 8,       /* no input passed one on */
    TD_MAKES_INF = 16,      /* likewise */
    TD_MAKES_OVERFLOW = 32, /* an infinity from finite inputs, and not at a pole */
    TD_OBSERVES = 64, /* no op made it: it names a loss, a parameter or the like, and its edges lead to the writers */
};

struct td_provenance {
    TD_LIST(struct td_source_edge) edges; /* by operand, and then those of a collective */
    unsigned making;                      /* enum td_making */
    td_id forward;                        /* the op that this one computes a gradient of, or TD_NO_ID */
    bool has_evidence;                    /* the next two are set, and the edges have what values are known */
    struct td_shape index;                /* of the first element that the op made bad */
    double output;                        /* its value */
};

/* Replaces the contents of `out`, which starts zeroed and whose `edges` the caller frees. It indexes the steps that the
 * edges with bad values lead to, and with `whole` those of the others too; without it, they may come as
 * TD_GAP_UNRECORDED, and `forward` and the evidence may be left out. Damage is noted in the dump; it then has no edges
 * and this is false. */
bool td_datum_provenance(struct td_dump *dump, td_id id, bool whole, struct td_provenance *out);

enum { TD_SKETCH_BUCKETS = 64 };

/* What stands in for a datum's values when two are compared. docs/trace-format.md defines the sketch. */
struct td_fingerprint {
    bool measured;
    uint64_t hash;      /* equal for equal bits, on one kind of device */
    size_t sketch_size; /* 0 if it has none */
    float sketch[TD_SKETCH_BUCKETS];
};
bool td_datum_fingerprint(struct td_dump *dump, td_id id, struct td_fingerprint *out, struct td_error *err);
