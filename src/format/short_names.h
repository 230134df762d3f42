/* Shortening the names of a column so that they stay apart: what the rows share goes first. */
#pragma once

#include "core/base/map.h"
#include "format/line.h"

/* How common the words of some names are. A zeroed one is empty; once filled, any thread may read it. */
struct td_name_set {
    struct td_map starts, words;
    uint64_t names;
};

/* Of very many names, a thousand that are spread over them are enough. */
void td_name_set_add(struct td_name_set *set, const char *name);
void td_name_set_free(struct td_name_set *set);

/* Appends `name` in at most `width` columns, as in "..12.self_attn.q_proj..". `command` may be NULL. */
void td_line_short_name(struct td_line *line, unsigned style, const struct td_name_set *set, const char *name,
                        size_t width, const char *command);
