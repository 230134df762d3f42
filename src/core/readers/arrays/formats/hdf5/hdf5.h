/* HDF5 files, and Keras's archives, which hold one. */
#pragma once

#include "core/readers/arrays/file_contents.h"

bool td_hdf5_recognise(const struct td_file_head *head);
bool td_hdf5_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err);

bool td_keras_recognise(const struct td_file_head *head);
bool td_keras_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err);
