/* Tensors of a dump that is not the open one. */
#pragma once

#include "core/dump/dump.h"

/* Like td_datum_tensor(), but the tensor keeps its dump open, as a later page may go on showing it. */
struct td_tensor *td_tensor_of_other_dump(struct td_dump *dump, td_id id, struct td_error *err);
