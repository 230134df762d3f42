#include "core/dump/follow.h"

#include "core/base/job.h"

/* So an idle dump takes a fiftieth of a core, until it is so large that the wait would be too long. */
enum { LEAST_WAIT_MS = 200, LONGEST_REST_MS = 10000, REST_FOR_EACH_SECOND = 50 };

bool td_dump_follow(struct td_dump *dump, struct td_error *err)
{
    if (!td_job_sleep(LEAST_WAIT_MS, err))
        return false;
    uint64_t version = td_dump_version(dump);
    double started = td_now(), used = td_cpu_seconds();
    if (!td_dump_refresh(dump, err))
        return false;
    /* Other jobs swell the processor time, and a busy machine the elapsed time. */
    double cost = TD_MIN(td_cpu_seconds() - used, 2 * (td_now() - started));
    int rest = (int)TD_MIN(1000 * REST_FOR_EACH_SECOND * cost, LONGEST_REST_MS) - LEAST_WAIT_MS;
    return td_dump_version(dump) != version || td_job_sleep(rest, err);
}
