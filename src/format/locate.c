/* From an element to its place in a text, and back. The text's layout gives the row; making that row gives the rest. */
#include "core/tensor/slice.h"
#include "format/rich_text.h"

static bool shows_a_tensor(const RichTextLines *text, struct td_error *err)
{
    return text->tensor || td_fail(err, "this text shows no tensor");
}

bool locate_tensor_position(const RichTextLines *text, uint64_t flat, struct td_location *out, struct td_error *err)
{
    struct td_line line = { 0 };
    *out = (struct td_location){ 0 };
    bool ok = shows_a_tensor(text, err) && text->type->find(text, flat, &out->row, &out->omitted, err) &&
              (out->omitted || rich_text_render(text, out->row, &line, err));
    for (size_t i = 0; ok && i < line.cells.count; i++)
        if (line.cells.items[i].flat == flat) {
            out->start = td_text_characters(line.text.data, line.cells.items[i].begin);
            out->end = td_text_characters(line.text.data, line.cells.items[i].end);
        }
    td_line_free(&line);
    return ok;
}

bool locate_tensor_elements(const RichTextLines *text, const int64_t *indices, size_t count, size_t rank,
                            struct td_location *out, struct td_error *err)
{
    if (!shows_a_tensor(text, err))
        return false;
    for (uint64_t i = 0, flat, previous = 0; i < count; i++, previous = flat) {
        if (!td_check_index(&text->tensor->shape, indices + i * rank, rank, &flat, err))
            return false;
        if (flat < previous)
            return td_fail(err, "the indices of a batch must ascend");
        if (!locate_tensor_position(text, flat, &out[i], err))
            return false;
    }
    return true;
}

bool locate_tensor_element(const RichTextLines *text, const int64_t *index, size_t rank, struct td_location *out,
                           struct td_error *err)
{
    return locate_tensor_elements(text, index, 1, rank, out, err);
}

bool tensor_element_at(const RichTextLines *text, uint64_t row, size_t column, uint64_t *flat, struct td_error *err)
{
    struct td_line line = { 0 };
    bool ok = shows_a_tensor(text, err) && (row >= text->rows || rich_text_render(text, row, &line, err));
    *flat = TD_NOWHERE;
    for (size_t i = 0; ok && i < line.cells.count; i++)
        if (column >= td_text_characters(line.text.data, line.cells.items[i].begin) &&
            column < td_text_characters(line.text.data, line.cells.items[i].end))
            *flat = line.cells.items[i].flat;
    td_line_free(&line);
    return ok;
}
