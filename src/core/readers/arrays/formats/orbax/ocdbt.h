/* TensorStore's OCDBT database: a manifest that leads to a B+tree of keys, whose larger values lie in data files. */
#pragma once

#include "core/readers/arrays/formats/orbax/store.h"

#define TD_OCDBT_MANIFEST "manifest.ocdbt"

/* Adds the keys of the latest version of the database in the store's folder. Those found before a fault stay. */
bool td_ocdbt_read(struct td_store *store, struct td_error *err);
