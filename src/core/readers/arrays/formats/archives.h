/* Looking into archives of any kind of file, to tell those that may hold tensors from clutter. */
#pragma once

#include "core/readers/arrays/file_contents.h"

#define TD_COMPRESSED_EXTENSIONS ".gz .bz2 .xz .zst .lz4 .7z"

/* Whether a member counts. Its path ends in its name. */
typedef bool td_member_test(struct td_bytes *member);

bool td_is_named_like_tar(const char *path);

/* These two are true if one of the first members passes the test, and for an archive that is cut or cannot be looked
 * into. Only the first count, since a data set's archive may have millions. A tar archive may be compressed. */
bool td_zip_may_hold(const struct td_file_head *head, td_member_test *test);
bool td_tar_may_hold(const struct td_file_head *head, td_member_test *test);
/* Whether it is gzip of one file that passes the test. */
bool td_gzip_holds(const struct td_file_head *head, td_member_test *test);
