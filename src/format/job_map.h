/* The map of a job, before it is drawn: the rows of one quantity as a tree, with a peak for each row and column. */
#pragma once

#include "core/analysis/overview.h"
#include "format/folds.h"

/* What is asked for. The strings and the dump must outlive the map. */
struct td_map_request {
    struct td_dump *dump;
    struct td_overview_range range; /* its count of columns is the most that there is room for */
    uint32_t extent;                /* all the runs or ranks that there are */
    uint32_t rank, run;             /* the current ones */
    enum td_quantity quantity;      /* TD_QUANTITIES for whichever the dump has */
    const char *prefix;
    uint32_t depth; /* levels to show; 0 for as many as fit */
};

/* Immutable. The ids of its outline are positions in overview.rows. */
struct td_job_map {
    td_refs refs;
    struct td_map_request request; /* with the quantity and the columns that it has */
    struct td_overview overview;
    struct td_peak quantities[TD_QUANTITIES]; /* all that each of them covers */
    struct td_outline *outline;
    struct td_peak *group_peaks; /* by group, then by column */
    struct td_name_set names;
    bool own_steps;
};

struct td_job_map *td_job_map_new(const struct td_map_request *request, struct td_error *err);
void td_job_map_unref(struct td_job_map *map);

/* `member` is one of the outline's. */
const char *td_job_map_name(const struct td_job_map *map, uint32_t member);
const struct td_peak *td_job_map_peaks(const struct td_job_map *map, uint32_t member);
/* The member itself, or the tensor in that group that gave the column its peak. */
td_id td_job_map_source(const struct td_job_map *map, uint32_t member, uint32_t column);

/* Whether the runs carry step numbers of their own, which rise. */
bool td_runs_have_own_steps(struct td_dump *dump, uint32_t rank);
/* The number that labels a run or a rank of the map. */
uint64_t td_job_map_label(const struct td_job_map *map, uint32_t at);
/* "step", "run" or "rank". */
const char *td_job_map_unit(const struct td_job_map *map);
const char *td_quantity_name(enum td_quantity quantity);
/* The command for this map with another quantity, and only from `first` to `end`. The caller frees it. */
char *td_job_map_command(const struct td_job_map *map, enum td_quantity quantity, uint32_t first, uint32_t end);
/* The command for the same rows across the other axis. */
char *td_job_map_turned_command(const struct td_job_map *map, uint32_t at);
/* The command that lists the tensors of a cell's run, at the one that gave it its peak. */
char *td_job_map_open_command(const struct td_job_map *map, uint32_t member, uint32_t column);
