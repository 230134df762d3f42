/* Following a dump while it is being written. */
#pragma once

#include "core/dump/dump.h"

/* Waits a moment and reads what is new. Where looking is costly and finds nothing, it then rests for longer. */
bool td_dump_follow(struct td_dump *dump, struct td_error *err);
