/* The error that rounding explains at each pair, as the pairs before it show. docs/comparing.md gives the rule. */
#pragma once

#include "core/analysis/diff/families.h"
#include "core/analysis/diff/pairs.h"

/* An error of more than so many times the noise is no rounding. */
#define TD_JUMP 5

enum { TD_RECENT_PAIRS = 5 };

struct td_noise {
    const struct td_diff *diff;
    struct td_families families; /* its members are the pairs */
    struct td_family_noise {
        float largest;
        uint32_t count;
    } * by_family;
    double roundoff;                /* of the coarsest format so far */
    double largest;                 /* error so far */
    size_t count;                   /* of the pairs so far */
    float growths[TD_RECENT_PAIRS]; /* of the latest pairs' errors over their siblings' */
    size_t growth_count;
    const struct td_pair *last;
};

struct td_noise td_noise_new(struct td_dump *dump, const struct td_diff *diff);
void td_noise_free(struct td_noise *noise);
double td_noise_at(const struct td_noise *noise, size_t pair);
/* Whether the pair holds nothing but rounding errors, as a tensor does that should be zero. */
bool td_noise_drowns(const struct td_noise *noise, size_t pair);
/* Counts the pair's error as rounding. */
void td_noise_add(struct td_noise *noise, size_t pair);
