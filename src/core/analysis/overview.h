/* The largest magnitude and the health of every tensor of a job, across its steps or across its ranks. */
#pragma once

#include "core/dump/timeline.h"

enum td_quantity { TD_OUTPUTS, TD_GRADIENTS, TD_WEIGHTS, TD_STATE, TD_QUANTITIES };
#define TD_QUANTITY_NAMES "outputs gradients weights state"

/* In rising order of importance. */
enum td_peak_flag {
    TD_PEAK_SEEN = 1,
    TD_PEAK_UNKNOWN = 2,       /* the dump does not record the health */
    TD_PEAK_NEAR_OVERFLOW = 4, /* float16 values reach half of the largest */
    TD_PEAK_NEG_INF = 8,
    TD_PEAK_DAMAGED = 16,
    TD_PEAK_POS_INF = 32,
    TD_PEAK_NAN = 64,
    TD_PEAK_BAD = TD_PEAK_NEG_INF | TD_PEAK_POS_INF | TD_PEAK_NAN,
};

/* What stands out among some tensors. A zeroed one covers none. */
struct td_peak {
    double magnitude; /* the largest finite one, or NaN if none is known */
    uint32_t at;      /* the run or rank most worth a look: the first with the worst flag, else that of the magnitude */
    uint32_t flags;
};

/* Whether `a` is more worth a look than `b`. */
bool td_peak_outranks(struct td_peak a, struct td_peak b);
struct td_peak td_peak_merge(struct td_peak a, struct td_peak b);

struct td_overview_range {
    bool across_ranks;
    uint32_t fixed;      /* the rank whose runs are covered, or the run that is compared between ranks */
    uint32_t first, end; /* of those runs or ranks */
    uint32_t columns;    /* among which they are shared out; at least 1, and at most one each */
};

/* The first run or rank of a column. `column` may be the count of them, for the end. */
uint32_t td_overview_column_start(const struct td_overview_range *range, uint32_t column);
uint32_t td_overview_column_of(const struct td_overview_range *range, uint32_t at);

struct td_overview_row {
    char *name;         /* of a tensor; past a limit on the rows, a name that ends in * stands for the rest */
    const char *module; /* or NULL */
    enum td_quantity quantity;
    uint64_t order;
    struct td_peak peaks[]; /* by column */
};

struct td_overview {
    struct td_overview_range range;
    TD_LIST(struct td_overview_row *) rows; /* in order of first execution */
};

/* Covers the float tensors whose names start with `prefix`. Release `out` also after a failure. */
bool td_overview_fill(struct td_dump *dump, struct td_overview_range range, const char *prefix, struct td_overview *out,
                      struct td_error *err);
void td_overview_free(struct td_overview *overview);
