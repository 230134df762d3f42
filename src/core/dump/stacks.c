/* Stacks and source text, as the dump's reader gives them. */
#include "core/dump/dump_private.h"

void td_dump_frames(struct td_dump *dump, uint32_t stack, td_frames *out)
{
    out->count = 0;
    if (stack && TD_OPTIONAL(dump, frames))
        dump->reader->frames(dump->reader_state, stack, out);
}

bool td_dump_user_frame(struct td_dump *dump, uint32_t stack, struct td_frame *frame)
{
    td_frames frames = { 0 };
    td_dump_frames(dump, stack, &frames);
    for (size_t i = 0; i < frames.count; i++)
        if (i == 0 || !frames.items[i].library || frame->library)
            *frame = frames.items[i];
    free(frames.items);
    return frames.count > 0;
}

bool td_dump_source_frame(struct td_dump *dump, uint32_t stack, struct td_frame *frame)
{
    if (!td_dump_format(dump)->has_journal)
        return td_dump_user_frame(dump, stack, frame);
    td_frames frames = { 0 };
    td_dump_frames(dump, stack, &frames);
    if (frames.count)
        *frame = TD_LAST(frames);
    free(frames.items);
    return frames.count > 0;
}

void td_dump_source_files(struct td_dump *dump, td_frames *out)
{
    out->count = 0;
    if (TD_OPTIONAL(dump, source_files))
        dump->reader->source_files(dump->reader_state, out);
}

bool td_dump_source_lines(struct td_dump *dump, const char *file, td_strings *lines, struct td_error *err)
{
    if (!TD_OPTIONAL(dump, source_lines))
        return td_fail(err, "%s holds no source code", dump->path);
    return dump->reader->source_lines(dump->reader_state, file, lines, err);
}
