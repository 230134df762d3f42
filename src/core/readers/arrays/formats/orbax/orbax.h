/* An Orbax checkpoint: a folder of Zarr arrays, which lie in an OCDBT database or in files of their own. Plain Zarr
 * folders and databases are read in the same way. */
#pragma once

#include "core/readers/arrays/file_contents.h"

/* Each knows one file that marks such a folder: _METADATA, manifest.ocdbt, .zarray and zarr.json. */
bool td_orbax_recognise(const struct td_file_head *head);
bool td_ocdbt_recognise(const struct td_file_head *head);
bool td_zarr2_recognise(const struct td_file_head *head);
bool td_zarr3_recognise(const struct td_file_head *head);

/* Lists the folder of any of those files. */
bool td_orbax_list(struct td_bytes *marker, struct td_file_contents *contents, struct td_error *err);
