#include "ui/engine/options.h"

const char td_version[] = TD_VERSION;

const struct td_command td_program = {
    .name = "tensordbg",
    .summary = "a terminal debugger for tensors",
    .details = "Opens a trace, a TensorFlow debug dump, a graph or profile, or files of tensors, and "
               "finds the op that made a NaN or the tensor at which two runs part. Without a terminal, commands are "
               "read from standard input. The exit status is 0 if all is well, 1 for a finding, and 2 for an error.",
    .params = {
        [TD_OPT_COMMAND] = { "--command", "-c", TD_ARG_COMMAND, "CMD", "Run CMD and print its answer; may be repeated" },
        [TD_OPT_JSON] = { "--json", NULL, TD_ARG_FLAG, NULL, "Print each answer as one line of JSON" },
        [TD_OPT_WIDTH] = { "--width", NULL, TD_ARG_COUNT, "N", "Lay text out for N columns" },
        [TD_OPT_COLOR] = { "--color", NULL, TD_ARG_CHOICE, "auto always never", "When to use colour" },
        [TD_OPT_THREADS] = { "--threads", NULL, TD_ARG_COUNT, "N", "Work on at most N threads" },
        [TD_OPT_FOLLOW] = { "--follow", NULL, TD_ARG_FLAG, NULL, "Keep reading a dump that is being written" },
        [TD_OPT_DTYPE] = { "--dtype", NULL, TD_ARG_TEXT, "DTYPE", "Read PATH as raw elements of this dtype", .newer = true },
        [TD_OPT_SHAPE] = { "--shape", NULL, TD_ARG_TEXT, "SHAPE", "Their shape, such as 2,3 or -1,768", .newer = true },
        [TD_OPT_DEMO] = { "--demo", NULL, TD_ARG_FLAG, NULL, "Open the bundled dump of a TensorFlow job" },
        [TD_OPT_PYTORCH_DEMO] = { "--pytorch-demo", NULL, TD_ARG_FLAG, NULL, "Open the bundled trace of a PyTorch job", .newer = true },
        [TD_OPT_DUMP_DIR] = { "--dump_dir", NULL, TD_ARG_PATH, "PATH", "PATH, as tfdbg spells it" },
        [TD_OPT_UI_TYPE] = { "--ui_type", NULL, TD_ARG_CHOICE, "curses readline", "The full screen, or a prompt" },
        [TD_OPT_HELP] = { "--help", "-h", TD_ARG_FLAG, NULL, "Print this help" },
        [TD_OPT_VERSION] = { "--version", NULL, TD_ARG_FLAG, NULL, "Print the version" },
        [TD_OPT_PATH] = { "PATH", NULL, TD_ARG_PATH, NULL, "The folder or file to open; or several, each a machine's part of one trace", .optional = true },
    },
};
