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
/* The length of the file's name at the start of the text, which may itself hold ": "; 0 if it names none. */
size_t td_problem_file_length(const struct td_dump *dump, const struct td_problem *problem);
uint64_t td_dump_damage_count(const struct td_dump *dump);
uint64_t td_dump_warning_count(const struct td_dump *dump);
