/* Finding names by a few of their letters. */
#pragma once

#include "core/dump/dump.h"

/* Replaces `out` by the positions of the names that hold the query's letters in order, in any case, best first.
 * Runs of letters, the starts of words, and short names count as better. Blanks in the query are ignored. */
void td_fuzzy_rank(const char *const *names, size_t count, const char *query, td_ids *out);
