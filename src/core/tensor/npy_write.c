#include "core/tensor/npy_write.h"

#include "core/base/job.h"
#include "core/base/text.h"
#include "core/tensor/chunks.h"

enum { PREAMBLE = 10, HEADER_ALIGNMENT = 64, UTF32_UNIT = 4 };

struct writer {
    const struct td_tensor *tensor;
    const struct td_dtype *written;
    struct td_output *output;
    struct td_buffer text; /* the string at hand */
    size_t string_width;   /* in bytes */
};

static const struct td_dtype *numpy_dtype_for(const struct td_dtype *dtype)
{
    const struct td_dtype *half = TD_DTYPE(TD_FLOAT16);
    if (dtype->npy)
        return td_dtype_find(TD_BY_NPY, dtype->npy); /* a quantised type becomes its plain integer */
    switch (dtype->kind) {
    case TD_FLOAT:
        return td_dtype_highest(dtype) <= td_dtype_highest(half) ? half : TD_DTYPE(TD_FLOAT32);
    case TD_COMPLEX:
        return TD_DTYPE(TD_COMPLEX64);
    case TD_SIGNED:
        return TD_DTYPE(TD_INT8);
    case TD_UNSIGNED:
        return TD_DTYPE(TD_UINT8);
    default:
        return dtype;
    }
}

static void write_header(const struct writer *writer)
{
    const struct td_dtype *dtype = writer->written;
    struct td_buffer header = { 0 }, *out = &writer->output->pending;
    td_buffer_puts(&header, "{'descr': '");
    if (dtype == TD_DTYPE(TD_UNICODE))
        td_buffer_printf(&header, "<U%zu", writer->string_width / UTF32_UNIT);
    else if (dtype == TD_DTYPE(TD_BYTES))
        td_buffer_printf(&header, "|S%zu", writer->string_width);
    else
        td_buffer_printf(&header, "%c%s", dtype->size == 1 ? '|' : '<', dtype->npy);
    td_buffer_puts(&header, "', 'fortran_order': False, 'shape': ");
    td_shape_print(&header, writer->tensor->shape.dims, writer->tensor->shape.rank);
    td_buffer_puts(&header, ", }");
    td_buffer_fill(&header, ' ', HEADER_ALIGNMENT - 1 - (PREAMBLE + header.length) % HEADER_ALIGNMENT);
    td_buffer_putc(&header, '\n');
    td_buffer_add(out, "\x93NUMPY\1\0", PREAMBLE - sizeof(uint16_t));
    td_buffer_add(out, &(uint16_t){ header.length }, sizeof(uint16_t));
    td_buffer_add(out, header.data, header.length);
    td_buffer_free(&header);
}

static bool write_numbers(struct td_chunk *chunk, struct td_error *err)
{
    const struct writer *writer = chunk->context;
    const struct td_dtype *from = writer->tensor->dtype, *to = writer->written;
    char *out = td_buffer_extend(&writer->output->pending, chunk->count * to->size);
    if (from->npy)
        memcpy(out, chunk->elements, chunk->count * to->size);
    else
        for (size_t i = 0; i < chunk->count; i++)
            td_encode(to, td_decode(from, (const char *)chunk->elements + i * from->size), out + i * to->size);
    return td_output_drain(writer->output, err);
}

/* Appends one string as NumPy stores it, without its padding. */
static bool encode_string(struct writer *writer, uint64_t flat, struct td_buffer *out, struct td_error *err)
{
    const struct td_buffer *text = &writer->text;
    if (!td_job_poll(err) || !td_tensor_string(writer->tensor, flat, SIZE_MAX, &writer->text, err))
        return false;
    if (writer->written == TD_DTYPE(TD_BYTES)) {
        td_buffer_add(out, text->data, text->length);
        return true;
    }
    for (size_t at = 0; at < text->length;) {
        uint32_t code;
        size_t length = td_utf8_decode(text->data + at, text->length - at, &code);
        td_buffer_add(out, &(uint32_t){ length ? code : 0xfffd }, UTF32_UNIT);
        at += TD_MAX(length, 1);
    }
    return true;
}

static bool measure_strings(struct writer *writer, struct td_error *err)
{
    struct td_buffer encoded = { 0 };
    bool ok = true;
    writer->string_width = writer->written == TD_DTYPE(TD_UNICODE) ? UTF32_UNIT : 1;
    for (uint64_t flat = 0; ok && flat < writer->tensor->count; flat++) {
        td_buffer_truncate(&encoded, 0);
        ok = encode_string(writer, flat, &encoded, err);
        writer->string_width = TD_MAX(writer->string_width, encoded.length);
    }
    td_buffer_free(&encoded);
    return ok;
}

static bool write_strings(struct writer *writer, struct td_error *err)
{
    struct td_buffer *out = &writer->output->pending;
    if (!measure_strings(writer, err))
        return false;
    write_header(writer);
    for (uint64_t flat = 0; flat < writer->tensor->count; flat++) {
        size_t end = out->length + writer->string_width;
        if (!encode_string(writer, flat, out, err))
            return false;
        if (out->length > end)
            return td_fail(err, "the strings changed while they were being written");
        td_buffer_fill(out, '\0', end - out->length);
        if (!td_output_drain(writer->output, err))
            return false;
    }
    return true;
}

bool td_npy_write(const struct td_tensor *tensor, struct td_output *output, const struct td_dtype **written,
                  struct td_error *err)
{
    struct writer writer = { .tensor = tensor, .written = numpy_dtype_for(tensor->dtype), .output = output };
    *written = writer.written;
    if (tensor->dtype->kind == TD_OPAQUE)
        return td_fail(err, "a tensor of dtype %s has no values to write", tensor->dtype->name);
    if (tensor->dtype->kind == TD_STRING) {
        bool ok = write_strings(&writer, err);
        td_buffer_free(&writer.text);
        return ok;
    }
    write_header(&writer);
    struct td_chunk_pass pass = { .tensor = tensor, .in_order = true, .visit = write_numbers, .context = &writer };
    return td_for_each_chunk(&pass, err);
}
