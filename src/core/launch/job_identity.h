/* Telling the launchers of one job from those of another, which must never share a trace. */
#pragma once

#include "core/base/alloc.h"

struct td_job_identity {
    char job[17];      /* a hash that is the same for all launchers of a job */
    char launcher[17]; /* one that differs between them; empty where they may be alike, as with a rendezvous */
};

/* From the command and the environment. */
struct td_job_identity td_job_identity(char *const *command, const char *host);
