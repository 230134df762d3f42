/* Datums, and the series and places that name them. Every function here may be called from any thread.
 *
 * All three are only ever added, and live as long as their dump. What is known of their order at one moment is a
 * timeline (timeline.h). */
#pragma once

#include "core/base/stable_array.h"
#include "core/dump/graph.h"
#include "core/tensor/stats.h"

struct td_dump;

typedef uint32_t td_id;
#define TD_NO_ID UINT32_MAX
typedef TD_LIST(td_id) td_ids;

/* What tells equal names apart: a device, a traced graph, or a process. */
struct td_place {
    uint32_t id;
    uint32_t rank;              /* the process of a job; 0 in a format that knows no ranks */
    const char *_Atomic label;  /* goes before a name, with a colon; NULL in a format that has no places */
    const char *_Atomic origin; /* the host and run id of its file set, or NULL */
    bool is_device;
};

/* The part of a training step in which an op ran. */
enum td_phase { TD_NO_PHASE, TD_PHASE_SETUP, TD_PHASE_FORWARD, TD_PHASE_BACKWARD, TD_PHASE_OPTIMIZER, TD_PHASES };
/* "forward", or NULL for TD_NO_PHASE. */
const char *td_phase_name(enum td_phase phase);

/* What a tensor is to the model. Every role after TD_ROLE_OP only observes a tensor that some op wrote. */
enum td_role {
    TD_ROLE_UNKNOWN,
    TD_ROLE_OP,
    TD_ROLE_PARAMETER,
    TD_ROLE_GRADIENT,
    TD_ROLE_BUFFER,
    TD_ROLE_STATE, /* of the optimizer */
    TD_ROLE_LOSS,
    TD_ROLE_OUTPUT, /* a module's worst or else largest in the step */
    TD_ROLE_ARGUMENT,
    TD_ROLE_RESULT,
    TD_ROLE_TAP,
};
/* "parameter". */
const char *td_role_name(enum td_role role);

/* One tensor over all its dumps: a node's output as one debug op saw it, an array, or an output of a call site. */
struct td_series {
    uint32_t id, slot;
    const char *name; /* "node:slot", or an array's own name */
    const char *node;
    const char *_Atomic alias;     /* a second name, which counts where no series has it as its first; or NULL */
    const char *debug_op, *device; /* these may be NULL */
    const char *op;                /* only where no graph tells it */
    const char *module;            /* the path to it; "" for the outermost, and NULL outside any */
    enum td_phase phase;
    enum td_role role;
    const struct td_place *place;
    const struct td_series *_Atomic next; /* with the same node name */
};

enum td_health {
    TD_UNCHECKED,
    TD_FINE,
    TD_BAD,       /* holds a NaN or an infinity */
    TD_NOT_FLOAT, /* not of a dtype that could */
    TD_UNKNOWN,   /* the dump does not say */
    TD_UNREAD,    /* its values are stored, in a form that cannot be read */
    TD_DAMAGED,   /* the record cannot be read */
    TD_UNWRITTEN, /* the record is incomplete, and its writer is being followed */
    TD_HEALTHS,
};

/* What deserves a word about a tensor that is not bad. */
enum td_caution {
    TD_NO_CAUTION,
    TD_NEAR_OVERFLOW, /* float16 values reach half of the largest */
    TD_ALL_ZERO,      /* and there are several */
    TD_CAUTIONS,
};

/* As a datum's `stats`: only its health is in memory, and its reader has the rest. */
#define TD_STATS_ON_DISK UINT32_MAX

/* One dump of one tensor. The atomic fields may be filled in or corrected as the index grows. */
struct td_datum {
    const struct td_series *series;
    int64_t time;           /* microseconds, or in a format without a clock the position */
    uint64_t offset;        /* the reader's own, as are `file` and `stack` */
    _Atomic uint64_t bytes; /* see td_datum_bytes() */
    uint32_t file, stack;
    _Atomic uint32_t run, number;
    uint32_t stats;          /* where the dump keeps them; datums that differ only in the next two may share them */
    uint32_t zero, negative; /* the low halves of those counts; ask datum_stats.h for the whole */
    _Atomic uint8_t health, depth; /* enum td_health, and the enum td_depth to which it was measured */
    _Atomic uint8_t caution;       /* enum td_caution, once it is measured in full */
};

/* What a datum's record holds. */
struct td_record {
    struct td_tensor *tensor; /* NULL if no values are stored; then `stats` has what is, and `absent` says why */
    struct td_stats stats;    /* its `dims` point into `shape` */
    struct td_shape shape;
    const char *absent;
    bool refused;     /* asking for the values is an error, as for an array of pickled objects */
    const char *note; /* shown with the values, such as that the dtype is a guess */
};

enum td_edge_kind {
    TD_EDGE_DATA,       /* an operand */
    TD_EDGE_MUTATION,   /* what the memory held before the op wrote to it, or to a part of it */
    TD_EDGE_COLLECTIVE, /* what another rank gave to the same collective */
};

/* The far end of an edge into a datum. */
struct td_datum_input {
    td_id id; /* TD_NO_ID if it was not recorded */
    enum td_edge_kind kind;
};
typedef TD_LIST(struct td_datum_input) td_inputs;

/* Inline, as every pass over the index calls it. A dump starts with its array of datums. */
static inline struct td_datum *td_datum(const struct td_dump *dump, td_id id)
{
    return td_stable_array_at((const struct td_stable_array *)dump, id);
}

uint32_t td_dump_series_count(const struct td_dump *dump);
const struct td_series *td_dump_series(const struct td_dump *dump, uint32_t id);
/* The first of the series of that node, or NULL. */
const struct td_series *td_dump_find_node(struct td_dump *dump, const char *node);
/* The series of the same name in that rank, or NULL if none is indexed. */
const struct td_series *td_series_in_rank(struct td_dump *dump, const struct td_series *series, uint32_t rank);
uint32_t td_dump_place_count(const struct td_dump *dump);

/* Replaces the text of `out` by the path of the file that holds the datum. */
void td_datum_path(struct td_dump *dump, td_id id, struct td_buffer *out);
/* Its size on disk, which may cost a system call the first time. */
uint64_t td_datum_bytes(struct td_dump *dump, td_id id);
/* The type on disk, such as "Q4_K", of values that are decoded to their dtype; else NULL. It reads nothing. */
const char *td_datum_stored_as(struct td_dump *dump, td_id id);
/* The earlier datum whose stored elements these very ones are, as with tied weights; else TD_NO_ID. */
td_id td_datum_tied_to(struct td_dump *dump, td_id id);
/* Whether its file was saved again, so that another datum has taken its place. */
bool td_datum_is_replaced(struct td_dump *dump, td_id id);
/* Opens the record and reads no values. The caller releases record->tensor. A failure is noted as damage. */
bool td_datum_load(struct td_dump *dump, td_id id, struct td_record *record, struct td_error *err);
/* The values, or an error that says why there are none. */
struct td_tensor *td_datum_tensor(struct td_dump *dump, td_id id, struct td_error *err);
/* Replaces `inputs` by the edges that the dump records for this very datum, in the op's order. False if it has none,
 * as where a static graph tells them. They may lead to another run or rank, which is then indexed. */
bool td_datum_inputs(struct td_dump *dump, td_id id, td_inputs *inputs);

/* For a reader, of a record without values. Either may be NULL if unknown. */
void td_record_describe(struct td_record *record, const struct td_dtype *dtype, const struct td_shape *shape);
