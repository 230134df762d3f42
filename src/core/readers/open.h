/* Opening a path as a dump. */
#pragma once

#include "core/dump/dump.h"

/* Recognises the format by content. Indexing is left to td_dump_run(). A dump that is followed may still be empty. */
struct td_dump *td_dump_open(const char *path, bool follow, struct td_error *err);
