/* What the fuzz targets share. A target may refuse any input; only a crash, a leak or a hang is a finding. */
#pragma once

#include "core/base/text.h"
#include "core/readers/arrays/file_contents.h"
#include "core/readers/open.h"
#include "format/rich_text.h"
#include "support/support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A copy of exactly this size, so that the sanitizer sees a read past its end. */
struct td_bytes *fuzz_bytes(const uint8_t *data, size_t size);
bool fuzz_is_zip(const uint8_t *data, size_t size);
/* A folder of this process, removed when it exits. */
const char *fuzz_folder(void);
/* Replaces a file in that folder. The path lasts until the next call. */
const char *fuzz_file(const char *name, const void *data, size_t size);
/* For work that may rightly take for ever. It is cancelled after a moment, and must then stop. */
void fuzz_briefly(void (*work)(void *), void *argument);

/* These use what was parsed as the commands would, with a bound on the work. */
void exercise_text(const RichTextLines *text);
void exercise_tensor(const struct td_tensor *tensor);
void exercise_contents(const struct td_file_contents *contents, struct td_bytes *file);
void exercise_dump(const char *path);
