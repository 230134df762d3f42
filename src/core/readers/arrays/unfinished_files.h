/* What an interrupted copy leaves: a file that was set aside and never filled, or is too short for its format to show.
 */
#pragma once

#include "core/readers/arrays/file_contents.h"

/* Ask only of a file of no format. Its name must fit too, since so little content proves nothing. */
bool td_is_unfinished(const struct td_file_head *head);
