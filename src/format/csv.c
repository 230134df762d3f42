#include "format/csv.h"

#include "core/base/job.h"
#include "format/numbers.h"

enum { BATCH = 1024 };

static bool add_text(const struct td_tensor *tensor, uint64_t flat, struct td_buffer *out, struct td_error *err)
{
    struct td_buffer text = { 0 };
    bool ok = td_tensor_string(tensor, flat, SIZE_MAX, &text, err);
    td_buffer_puts(out, text.length && *text.data && strchr("=+-@\t\r", *text.data) ? "\"'" : "\"");
    for (size_t i = 0; i < text.length; i++)
        td_buffer_fill(out, text.data[i], text.data[i] == '"' ? 2 : 1);
    td_buffer_putc(out, '"');
    td_buffer_free(&text);
    return ok;
}

static void add_number(const struct td_dtype *dtype, const void *element, struct td_buffer *out)
{
    struct td_value value = td_decode(dtype, element);
    td_buffer_puts(out, dtype->kind != TD_BOOL ? td_number_exact(dtype, value).text : value.integer ? "1" : "0");
}

bool td_csv_write(const struct td_tensor *tensor, struct td_output *output, struct td_error *err)
{
    const struct td_dtype *dtype = tensor->dtype;
    uint64_t columns = tensor->shape.rank > 1 ? tensor->shape.dims[tensor->shape.rank - 1] : 1;
    _Alignas(TD_LARGEST_ELEMENT) char elements[BATCH * TD_LARGEST_ELEMENT];
    if (dtype->kind == TD_OPAQUE)
        return td_fail(err, "values of the dtype %s cannot be written", dtype->name);
    for (uint64_t flat = 0; flat < tensor->count; flat++) {
        bool numeric = td_is_numeric(dtype);
        if (numeric && flat % BATCH == 0 &&
            !td_tensor_read(tensor, flat, TD_MIN(BATCH, tensor->count - flat), elements, err))
            return false;
        if (numeric)
            add_number(dtype, elements + flat % BATCH * dtype->size, &output->pending);
        else if (!add_text(tensor, flat, &output->pending, err))
            return false;
        td_buffer_putc(&output->pending, (flat + 1) % columns ? ',' : '\n');
        if (flat % BATCH == 0)
            td_job_progress(flat, tensor->count);
        if (!td_output_drain(output, err))
            return false;
    }
    return true;
}
