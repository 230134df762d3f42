/* The damage and the warnings that reading a dump has met so far. */
#pragma once

#include "core/base/alloc.h"

struct td_dump;

struct td_problem {
    bool damage; /* else a warning */
    uint64_t serial;
    char *text; /* "file: cause" */
};
typedef TD_LIST(struct td_problem) td_problems;

/* Copies the problems, damage first and then by file. Only the first 10,000 of each kind are kept. */
void td_dump_problems(struct td_dump *dump, td_problems *out);
void td_problems_free(td_problems *problems);
uint64_t td_dump_damage_count(const struct td_dump *dump);
uint64_t td_dump_warning_count(const struct td_dump *dump);
