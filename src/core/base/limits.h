/* Limits on what is read from a file or typed. docs/limits.md lists them for users. */
#pragma once

enum {
    TD_MAX_RANK = 64,
    TD_MAX_NAME = 4096,        /* bytes in the name of a node or a tensor */
    TD_MAX_NESTING = 100,      /* protobuf, pickle, JSON and expressions */
    TD_MAX_FOLDER_DEPTH = 128, /* below the dump's root */
    TD_MAX_NPY_HEADER = 1 << 20,
    TD_MAX_HEADER = 64 << 20,    /* a safetensors header, a pickle, or one metadata record */
    TD_LONGEST_STRING = 1 << 20, /* the bytes of one string element that are shown */
    TD_MAX_COMMAND = 1 << 16,
    TD_MAX_THREADS = 256,
};
