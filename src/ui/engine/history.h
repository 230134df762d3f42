/* The commands that were typed, kept from one use to the next. */
#pragma once

#include "core/base/error.h"

/* Oldest first. Fails for a damaged file, which is then never written to. */
bool td_history_load(td_strings *commands, struct td_error *err);
/* Appends to the file as it is now, which another instance may have added to. */
bool td_history_save(const td_strings *commands, struct td_error *err);
