/* Searching a text, and in a tensor's text also the elements that it leaves out. */
#pragma once

#include "core/base/pattern.h"
#include "format/rich_text.h"

struct td_hit {
    bool found;
    bool omitted; /* the element is not in the text, and `row` is that of its "..." */
    uint64_t row;
    uint32_t begin, end; /* bytes of that row */
    uint64_t flat;       /* the element that it lies in, or TD_NOWHERE */
};

/* The next hit after `from`, or before it if `backward`. If `from` is not found, the first or the last of all. */
bool td_search(const RichTextLines *text, const char *regex, struct td_hit from, bool backward, struct td_hit *hit,
               struct td_error *err);
/* The first match at or after byte `from` that is not empty, outside the line's extras. */
enum td_match td_line_find(const struct td_line *line, const struct td_pattern *pattern, size_t from, size_t span[2]);
