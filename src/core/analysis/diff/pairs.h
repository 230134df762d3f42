/* What a comparison is asked, and what it finds: the pairs, their errors, and the conclusion. In each array of two,
 * this side comes first and the other second. */
#pragma once

#include "core/analysis/diff/compare.h"
#include "core/analysis/diff/transform.h"
#include "core/base/pattern.h"
#include "core/dump/timeline.h"

#define TD_NO_PAIR SIZE_MAX

struct td_given_pairing; /* see pairing_file.h */

struct td_diff_options {
    struct td_tolerance tolerance; /* a negative figure asks for the default */
    const td_strings *renames;     /* "REGEX=TEXT", applied in turn to the names of whichever side then pairs up */
    const struct td_given_pairing *given;       /* or NULL */
    const struct td_pattern *include, *exclude; /* each may be NULL */
    bool align;
    td_id only; /* a datum of this side to compare alone, or TD_NO_ID */
};

enum td_verdict {
    TD_AGREE,
    TD_VALUES_DIFFER,
    TD_SHAPES_DIFFER,
    TD_KINDS_DIFFER,     /* strings against numbers */
    TD_SUMMARIES_DIFFER, /* one has no values, and what is recorded of the two disagrees */
    TD_BITS_DIFFER,      /* one has no values, and the hashes of the two differ */
    TD_NOT_COMPARED,     /* one has no values, and nothing that is recorded disagrees */
    TD_UNREADABLE,
};

static inline bool td_verdict_differs(enum td_verdict verdict)
{
    return verdict != TD_AGREE && verdict < TD_NOT_COMPARED;
}

/* Why two tensors are a pair. */
enum td_basis {
    TD_BY_SAME_NAME,
    TD_BY_CALL_SITE,
    TD_BY_FILE,
    TD_BY_VALUES,   /* no other tensor holds them */
    TD_BY_SIBLINGS, /* the other layers pair so */
    TD_BY_ORDER,    /* they come at the same point, and are close */
    /* These are guesses: */
    TD_BY_COMMON_VALUES, /* other tensors hold them too */
    TD_BY_ONE_SIBLING,
    TD_BY_SHAPE, /* they fill the same gap */
};

/* How the error of a pair is known. */
enum td_estimate {
    TD_NO_ESTIMATE,
    TD_LOWER_BOUND, /* from summaries */
    TD_FROM_SKETCHES,
    TD_FROM_VALUES,
};

/* How the two calls behind a pair of ops differ. */
enum td_change {
    TD_CHANGED_SOURCE = 1, /* the op, or the text of its line */
    TD_CHANGED_NUMBER = 2,
    TD_CHANGED_OPERAND = 4,
    TD_CHANGED_LAYOUT = 8, /* one value, first read through different views, so that its sketches do not compare */
};

struct td_pair {
    td_id a, b;
    const struct td_transform *transform; /* NULL if they are compared as they are */
    uint64_t count;                       /* of elements */
    double distance, norm;                /* L2: of a - b, and of the larger side */
    float error;     /* the distance over the norm of b; infinite where shapes, NaNs or infinities differ */
    float new_error; /* without its part that is parallel to the error of the pair before */
    float peak;      /* the largest error of an element, over the root mean square */
    float roundoff;  /* of the coarser side; 0 if both are exact */
    uint8_t basis, verdict, estimate, changes;
    bool identical;    /* in every value */
    bool rounded_copy; /* each value is within one rounding of its partner */
};

/* The figures of a pair that differs. */
struct td_difference {
    size_t pair;
    struct td_tolerance tolerance;
    struct td_comparison comparison;
    const struct td_entry *shapes[2]; /* see td_kept_shape() */
};

/* The shape whose lengths are the key of `dims`. */
static inline struct td_shape td_kept_shape(const struct td_entry *dims)
{
    struct td_shape shape = { .rank = dims->length / sizeof(uint64_t) };
    memcpy(shape.dims, dims->key, dims->length);
    return shape;
}

/* A pair whose values match, but not in the way of the same tensor in the other layers. */
struct td_oddity {
    enum td_oddity_kind { TD_ODD_AXES, TD_ODD_PARTNER, TD_ODD_LAYER } kind;
    struct td_pair found, expected; /* only the ids and the transforms */
    bool proven;                    /* else it is only the less likely of two */
};

/* Where the ops of two programs part ways. Each id is that of an op's first output. */
struct td_fork {
    enum td_fork_kind {
        TD_FORK_OPS,     /* ops that one side ran and the other did not */
        TD_FORK_NUMBER,  /* the same op was given another number */
        TD_FORK_OPERAND, /* the same op read what another op had written */
    } kind;
    td_id ops[2];       /* the first of each side, or TD_NO_ID */
    uint32_t counts[2]; /* of TD_FORK_OPS */
    double numbers[2];  /* of TD_FORK_NUMBER, with NaN for none */
    td_id writers[2];   /* of TD_FORK_OPERAND */
    size_t pair;        /* of either of those */
    uint32_t repeats;   /* how often the same happened again */
};

enum td_conclusion { TD_NO_CONCLUSION, TD_SAME, TD_ROUNDING, TD_FAULT };

/* Why a conclusion may be wrong. */
enum td_doubt {
    TD_DOUBT_NO_HISTORY,    /* nothing before the suspect shows how rounding grows */
    TD_DOUBT_HIDDEN_FORMAT, /* its error is what a 16-bit format would leave in float32 results */
    TD_DOUBT_NAME_ORDER,    /* the tensors are not in the order in which they were computed */
    TD_DOUBT_GUESSED_PAIR,
    TD_DOUBT_LOWER_BOUND,
    TD_DOUBT_LARGE_NOISE,  /* it grew without a jump, but could hide a fault */
    TD_DOUBT_PEAK,         /* a few elements are far off */
    TD_DOUBT_FLIPPED,      /* some integers differ, after floats that differ by rounding */
    TD_DOUBT_AMPLIFIED,    /* an op that both sides ran alike magnified the error of its inputs */
    TD_DOUBT_OTHER_NUMBER, /* an op was given another number, whose effect is lost in the noise */
    TD_DOUBTS,
};

struct td_judgement {
    enum td_conclusion conclusion;
    size_t suspect;           /* a pair, or TD_NO_PAIR */
    td_id culprit;            /* its datum on this side, or that of an op before it that the other side lacks */
    double noise;             /* the error that rounding would explain there */
    bool by_inputs;           /* that is the error of its inputs, and not of the pairs before it */
    size_t worst;             /* the pair before the suspect with the largest error that counts, or TD_NO_PAIR */
    double largest;           /* of all errors there, also those that are set aside */
    double roundoff;          /* of the coarsest format so far */
    size_t doubts[TD_DOUBTS]; /* the pair that raises each, or TD_NO_PAIR */
};

struct td_diff {
    uint64_t compared, different, not_compared, unreadable;
    TD_LIST(struct td_pair) pairs;             /* run by run, in the order in which they were computed */
    TD_LIST(struct td_difference) differences; /* in this side's order; with `only`, whatever their verdicts */
    TD_LIST(struct td_oddity) oddities;
    TD_LIST(struct td_fork) forks;
    td_ids unpaired[2];
    size_t first;       /* of the differences, the first whose inputs agree */
    bool in_name_order; /* and so not in that of their making */
    struct td_judgement judgement;
    bool has_cause;
    struct td_fork cause; /* how the two calls of the suspect differ */
    struct td_map shapes, transforms, fork_sites;
};

/* NULL unless the suspect is such only by breaking a pattern. */
static inline const struct td_oddity *td_oddity_of_suspect(const struct td_diff *diff)
{
    const struct td_pair *pair =
        diff->judgement.suspect == TD_NO_PAIR ? NULL : &diff->pairs.items[diff->judgement.suspect];
    for (size_t i = 0; pair && i < diff->oddities.count; i++)
        if (diff->oddities.items[i].found.a == pair->a && diff->oddities.items[i].found.b == pair->b)
            return &diff->oddities.items[i];
    return NULL;
}
