/* The names of a tfdbg dump's files, which are all that indexing reads. */
#pragma once

#include "core/base/buffer.h"

#define TD_DEVICE_PREFIX "_tfdbg_device_"

/* <node>_<slot>_<debug op>_<microseconds>[-<repeat>] */
struct td_file_name {
    size_t node_length;
    uint32_t slot;
    char debug_op[64];
    int64_t time;
    uint64_t repeat; /* 0 if there is none */
};

/* False if the name is not a tensor file's. */
bool td_parse_file_name(const char *name, struct td_file_name *out);
/* The device that a folder's name, which starts with TD_DEVICE_PREFIX, stands for. The caller frees it. */
char *td_device_from_folder(const char *name);
