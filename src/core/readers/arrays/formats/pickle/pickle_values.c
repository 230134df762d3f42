/* Looking into the values of a parsed pickle. */
#include "core/base/byte_order.h"
#include "core/base/text.h"
#include "core/readers/arrays/formats/pickle/pickle.h"

#include <stdio.h>

enum { MOST_KEYS_SEARCHED = 256 };

td_py td_py_item(const struct td_pickle *pickle, td_py sequence, size_t index)
{
    uint32_t cell = td_py_at(pickle, sequence)->first;
    while (index--)
        td_py_next(pickle, &cell);
    return td_py_next(pickle, &cell);
}

td_py td_py_argument(const struct td_pickle *pickle, td_py call, size_t index)
{
    const struct td_py_value *made = td_py_at(pickle, call);
    return made->kind >= TD_PY_CALL ? td_py_item(pickle, made->tail, index) : 0;
}

bool td_py_count(const struct td_pickle *pickle, td_py value, uint64_t *count)
{
    const struct td_py_value *number = td_py_at(pickle, value);
    *count = (uint64_t)number->integer;
    return number->kind == TD_PY_INT && number->integer >= 0;
}

const char *td_py_text(const struct td_pickle *pickle, td_py value)
{
    const struct td_py_value *text = td_py_at(pickle, value);
    return text->kind == TD_PY_TEXT ? pickle->strings.data + text->at : "";
}

/* Protocol 2 has no bytes, and spells them as a call that encodes text. Python 2's text is bytes as it stands. */
static const struct td_py_value *find_bytes(const struct td_pickle *pickle, td_py value, bool *is_text)
{
    *is_text = td_equal(td_py_maker(pickle, value).text, "_codecs.encode");
    const struct td_py_value *bytes = td_py_at(pickle, *is_text ? td_py_argument(pickle, value, 0) : value);
    return bytes->kind == TD_PY_TEXT || bytes->kind == TD_PY_BYTES ? bytes : NULL;
}

bool td_py_payload(const struct td_pickle *pickle, td_py value, struct td_payload *payload)
{
    bool is_text;
    const struct td_py_value *bytes = find_bytes(pickle, value, &is_text);
    if (!bytes)
        return false;
    const char *place = pickle->strings.data + bytes->at - 2 * sizeof(uint64_t);
    payload->offset = td_load_le(place, sizeof(uint64_t));
    payload->length = td_load_le(place + sizeof(uint64_t), sizeof(uint64_t));
    payload->is_text = is_text;
    return true;
}

void td_py_short_bytes(const struct td_pickle *pickle, td_py value, struct td_buffer *out)
{
    bool is_text;
    const struct td_py_value *bytes = find_bytes(pickle, value, &is_text);
    for (size_t at = 0, taken = 1; bytes && taken && at < bytes->length; at += taken) {
        const char *next = pickle->strings.data + bytes->at + at;
        uint32_t code = (uint8_t)*next;
        taken = is_text ? td_utf8_decode(next, bytes->length - at, &code) : 1;
        td_buffer_putc(out, (char)code);
    }
}

td_py td_py_get(const struct td_pickle *pickle, td_py dict, const char *key)
{
    uint32_t cell = td_py_at(pickle, dict)->keyed ? td_py_at(pickle, dict)->first : 0;
    for (size_t searched = 0; cell && searched < MOST_KEYS_SEARCHED; searched++) {
        td_py found = td_py_next(pickle, &cell), value = td_py_next(pickle, &cell);
        if (td_equal(td_py_text(pickle, found), key))
            return value;
    }
    return 0;
}

struct td_py_word td_py_word(const struct td_pickle *pickle, td_py value)
{
    const struct td_py_value *found = td_py_at(pickle, value);
    struct td_py_word word = { "" };
    if (found->kind == TD_PY_TEXT && found->length < sizeof word.text)
        memcpy(word.text, td_py_text(pickle, value), found->length);
    if (found->kind == TD_PY_GLOBAL)
        snprintf(word.text, sizeof word.text, "%.47s.%.47s", td_py_text(pickle, found->head),
                 td_py_text(pickle, found->tail));
    return word;
}

struct td_py_word td_py_maker(const struct td_pickle *pickle, td_py value)
{
    const struct td_py_value *made = td_py_at(pickle, value);
    bool by_global = made->kind >= TD_PY_CALL && td_py_at(pickle, made->head)->kind == TD_PY_GLOBAL;
    return td_py_word(pickle, by_global ? made->head : 0);
}
