/* What a condition can ask about a datum. */
#include "core/expr/condition.h"

#include <math.h>

static double if_known(const struct td_stats *stats, unsigned known, double value)
{
    return td_stats_know(stats, known) ? value : NAN;
}

/* A summary that only says "healthy" still tells that these counts are zero. */
static double bad_count(const struct td_stats *stats, unsigned known, uint64_t count)
{
    return td_stats_know(stats, TD_KNOW_HEALTH) && !stats->bad ? 0 : if_known(stats, known, (double)count);
}

static const char *health_of(const struct td_stats *stats)
{
    if (td_stats_know(stats, TD_KNOW_NAN) && stats->nan)
        return "nan";
    if (td_stats_know(stats, TD_KNOW_INF) && (stats->neg_inf || stats->pos_inf))
        return "inf";
    return !td_stats_know(stats, TD_KNOW_HEALTH) ? NULL : stats->bad ? "bad" : "ok";
}

#define READER(name, member, value) \
    static struct figure read_##name(const struct td_subject *subject) \
    { \
        __attribute__((unused)) const struct td_stats *stats = &subject->stats; \
        return (struct figure){ .member = (value) }; \
    }

/* clang-format off */
READER(name, text, subject->name)
READER(node, text, subject->node)
READER(op, text, subject->op)
READER(device, text, subject->device)
READER(module, text, subject->module)
READER(phase, text, subject->phase)
READER(process_rank, number, subject->process_rank)
READER(slot, number, subject->slot)
READER(run, number, subject->run)
READER(number, number, subject->number)
READER(dtype, text, stats->dtype ? stats->dtype->name : NULL)
READER(shape, shape, td_stats_know(stats, TD_KNOW_SHAPE) ? stats : NULL)
READER(rank, number, if_known(stats, TD_KNOW_SHAPE, stats->rank))
READER(size, number, if_known(stats, TD_KNOW_SIZE, stats->size))
READER(nan, number, bad_count(stats, TD_KNOW_NAN, stats->nan))
READER(inf, number, bad_count(stats, TD_KNOW_INF, stats->neg_inf + stats->pos_inf))
READER(neg_inf, number, bad_count(stats, TD_KNOW_INF, stats->neg_inf))
READER(pos_inf, number, bad_count(stats, TD_KNOW_INF, stats->pos_inf))
READER(bad, number, if_known(stats, TD_KNOW_HEALTH, stats->bad))
READER(health, text, health_of(stats))
READER(zero, number, if_known(stats, TD_KNOW_SIGNS, stats->zero))
READER(min, number, if_known(stats, TD_KNOW_MOMENTS, stats->min))
READER(max, number, if_known(stats, TD_KNOW_MOMENTS, stats->max))
READER(mean, number, if_known(stats, TD_KNOW_MOMENTS, stats->mean))
READER(std, number, if_known(stats, TD_KNOW_MOMENTS, stats->std))

const struct variable expr_variables[] = {
    { "name",    TERM_TEXT,     0,               read_name },
    { "node",    TERM_TEXT,     0,               read_node },
    { "op",      TERM_TEXT,     0,               read_op },
    { "device",  TERM_TEXT,     0,               read_device },
    { "module",  TERM_TEXT,     0,               read_module },
    { "phase",   TERM_TEXT,     0,               read_phase },
    { "slot",    TERM_NUMBER,   0,               read_slot },
    { "run",     TERM_NUMBER,   0,               read_run },
    { "number",  TERM_NUMBER,   0,               read_number },
    { "process_rank", TERM_NUMBER, 0,            read_process_rank },
    { "dtype",   TERM_TEXT,     TD_DEPTH_HEALTH, read_dtype },
    { "shape",   TERM_SEQUENCE, TD_DEPTH_HEALTH, read_shape },
    { "rank",    TERM_NUMBER,   TD_DEPTH_HEALTH, read_rank },
    { "ndim",    TERM_NUMBER,   TD_DEPTH_HEALTH, read_rank },
    { "size",    TERM_NUMBER,   TD_DEPTH_HEALTH, read_size },
    { "nan",     TERM_NUMBER,   TD_DEPTH_HEALTH, read_nan },
    { "inf",     TERM_NUMBER,   TD_DEPTH_HEALTH, read_inf },
    { "neg_inf", TERM_NUMBER,   TD_DEPTH_HEALTH, read_neg_inf },
    { "pos_inf", TERM_NUMBER,   TD_DEPTH_HEALTH, read_pos_inf },
    { "bad",     TERM_TRUTH,    TD_DEPTH_HEALTH, read_bad },
    { "health",  TERM_TEXT,     TD_DEPTH_HEALTH, read_health },
    { "zero",    TERM_NUMBER,   TD_DEPTH_FULL,   read_zero },
    { "min",     TERM_NUMBER,   TD_DEPTH_FULL,   read_min },
    { "max",     TERM_NUMBER,   TD_DEPTH_FULL,   read_max },
    { "mean",    TERM_NUMBER,   TD_DEPTH_FULL,   read_mean },
    { "std",     TERM_NUMBER,   TD_DEPTH_FULL,   read_std },
    { NULL },
};
/* clang-format on */
