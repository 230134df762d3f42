/* Recorded call stacks and the source text behind them. */
#pragma once

#include "core/base/error.h"
#include "core/base/text.h"

struct td_dump;

/* The strings belong to the dump. */
struct td_frame {
    const char *file, *function;
    uint32_t line;
    bool library;
};
typedef TD_LIST(struct td_frame) td_frames;

/* Replaces `out` by the frames of a node's or a datum's `stack`, outermost first. */
void td_dump_frames(struct td_dump *dump, uint32_t stack, td_frames *out);
/* The innermost frame that is the user's own, or else the innermost. */
bool td_dump_user_frame(struct td_dump *dump, uint32_t stack, struct td_frame *frame);
/* An op's source. That is the same, but a trace leaves the framework's frames out, so there it is the innermost even in
 * a library. */
bool td_dump_source_frame(struct td_dump *dump, uint32_t stack, struct td_frame *frame);
/* One frame, without a line, for each recorded file. */
void td_dump_source_files(struct td_dump *dump, td_frames *out);
bool td_dump_source_lines(struct td_dump *dump, const char *file, td_strings *lines, struct td_error *err);
