/* Regular expressions, through PCRE2 and its JIT. */
#pragma once

#include "core/base/error.h"

struct td_pattern; /* immutable: any thread may match with it */

enum td_anchor { TD_ANYWHERE, TD_AT_START };

struct td_pattern *td_pattern_new(const char *source, enum td_anchor anchor, struct td_error *err);
/* Leaves `*out` NULL, without failing, if `source` is NULL or empty. */
bool td_pattern_optional(const char *source, enum td_anchor anchor, struct td_pattern **out, struct td_error *err);
void td_pattern_free(struct td_pattern *pattern);

enum td_match { TD_MATCH_TOO_COSTLY = -1, TD_NO_MATCH, TD_MATCH };

/* Finds the first match at or after `from`, as the bytes [span[0], span[1]). */
enum td_match td_pattern_find(const struct td_pattern *pattern, const char *text, size_t length, size_t from,
                              size_t span[2]);
/* A NULL text is empty. After a match that is too costly, all are false on this thread until the next function is
 * called, so that a loop over many names needs one check at its end. Running a command makes that check. */
bool td_pattern_matches(const struct td_pattern *pattern, const char *text);
/* Fails if td_pattern_matches() has given up on this thread since the last call. */
bool td_patterns_kept_up(struct td_error *err);
/* `text` with every match replaced; $1 and \1 are the first group. The caller frees it. */
char *td_pattern_replace(const struct td_pattern *pattern, const char *text, const char *replacement,
                         struct td_error *err);
