/* A pairing as a file that a user can edit. Each line is `this` = `other`, with a transform around either name. */
#pragma once

#include "core/analysis/diff/pairing.h"
#include "core/io/output.h"

struct td_given_pairing *td_given_pairing_read(const char *path, struct td_error *err);
void td_given_pairing_free(struct td_given_pairing *given);
/* Links what the file pairs. A name that a dump lacks, or a transform that does not fit, is an error. */
bool td_pair_as_given(struct td_pairing *pairing, const struct td_given_pairing *given, struct td_error *err);

/* Appends "`this` = `other`.T". */
void td_pair_print(struct td_dump *const dumps[2], const struct td_pair *pair, struct td_buffer *out);
/* "values", "siblings" and so on. */
const char *td_basis_name(enum td_basis basis);
/* In place of a pair that breaks its family's pattern it writes the one that would keep it. */
bool td_pairing_write(struct td_dump *const dumps[2], const struct td_diff *diff, struct td_output *output,
                      struct td_error *err);
