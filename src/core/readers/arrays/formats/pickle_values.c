/* Looking into the values of a parsed pickle. */
#include "core/base/text.h"
#include "core/readers/arrays/formats/pickle.h"

#include <stdio.h>

enum { MOST_KEYS_SEARCHED = 64 };

td_py td_py_item(const struct td_pickle *pickle, td_py sequence, size_t index)
{
    uint32_t cell = td_py_at(pickle, sequence)->first;
    while (index--)
        td_py_next(pickle, &cell);
    return td_py_next(pickle, &cell);
}

static struct td_py_word text_of(const struct td_pickle *pickle, td_py value)
{
    struct td_py_word word = { "" };
    const struct td_py_value *text = td_py_at(pickle, value);
    if (text->kind == TD_PY_TEXT && text->length < sizeof word.text)
        memcpy(word.text, pickle->data + text->at, text->length);
    return word;
}

td_py td_py_get(const struct td_pickle *pickle, td_py dict, const char *key)
{
    uint32_t cell = td_py_at(pickle, dict)->keyed ? td_py_at(pickle, dict)->first : 0;
    for (size_t searched = 0; cell && searched < MOST_KEYS_SEARCHED; searched++) {
        td_py found = td_py_next(pickle, &cell), value = td_py_next(pickle, &cell);
        if (td_equal(text_of(pickle, found).text, key))
            return value;
    }
    return 0;
}

struct td_py_word td_py_word(const struct td_pickle *pickle, td_py value)
{
    const struct td_py_value *global = td_py_at(pickle, value);
    struct td_py_word word = text_of(pickle, value);
    if (global->kind == TD_PY_GLOBAL)
        snprintf(word.text, sizeof word.text, "%.47s.%.47s", text_of(pickle, global->head).text,
                 text_of(pickle, global->tail).text);
    return word;
}

struct td_py_word td_py_maker(const struct td_pickle *pickle, td_py value)
{
    const struct td_py_value *made = td_py_at(pickle, value);
    bool by_global = made->kind >= TD_PY_CALL && td_py_at(pickle, made->head)->kind == TD_PY_GLOBAL;
    return td_py_word(pickle, by_global ? made->head : 0);
}
