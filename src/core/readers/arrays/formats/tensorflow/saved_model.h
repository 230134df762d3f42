/* A SavedModel: saved_model.pb, which holds the graph and its constants, and the checkpoint of its variables. */
#pragma once

#include "core/readers/arrays/file_contents.h"

#define TD_SAVED_MODEL "saved_model.pb"

bool td_saved_model_recognise(const struct td_file_head *head);
bool td_saved_model_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err);
