/* Lends the readers the spelling of numbers. */
#include "format/attributes.h"

#include "format/numbers.h"

static void write_number(struct td_buffer *out, const struct td_dtype *dtype, const void *element)
{
    td_buffer_puts(out, td_number(dtype, td_decode(dtype, element)).text);
}

bool td_node_attributes(struct td_dump *dump, const struct td_node *node, struct td_attributes *out,
                        struct td_error *err)
{
    out->write_number = write_number;
    return td_dump_attributes(dump, node, out, err);
}
