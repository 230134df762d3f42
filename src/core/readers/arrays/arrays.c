#include "core/readers/reader.h"

static bool recognise(const struct td_probe *probe)
{
    return false;
}

const struct td_reader td_arrays_reader = { .format = { .name = "tensor files" }, .recognise = recognise };
