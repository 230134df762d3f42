/* Opening a path as a dump. */
#pragma once

#include "core/dump/dump.h"

/* Makes the file at `path` a bare array, and so too others of no format that have its extension, .bin or .raw. Call it
 * before any dump is opened. The texts are as the user typed them; without `shape` the array is flat. */
bool td_describe_raw_files(const char *path, const char *dtype, const char *shape, struct td_error *err);
/* Recognises the format by content. Indexing is left to td_dump_run(). A dump that is followed may still be empty. */
struct td_dump *td_dump_open(const char *path, bool follow, struct td_error *err);
