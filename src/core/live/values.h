/* Tensors whose values lie in the memory of a held process, and are fetched range by range. */
#pragma once

#include "core/dump/dump.h"

struct td_live_values;

struct td_live_values *td_live_values_new(void);
void td_live_values_free(struct td_live_values *values);
/* Takes over the connection on which that process serves its values. */
void td_live_values_add(struct td_live_values *values, const char *process, int fd);
void td_live_values_drop(struct td_live_values *values, const char *process);
/* `context` is the struct td_live_values, which must outlive the tensor. */
struct td_tensor *td_live_values_find(void *context, struct td_dump *dump, td_id id, const struct td_record *record,
                                      struct td_error *err);
