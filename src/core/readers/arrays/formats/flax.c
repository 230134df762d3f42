/* libmpack reads one token at a time, so the bytes of an array are stepped over and never loaded. */
#include "core/readers/arrays/formats/flax.h"

#include "core/base/text.h"
#include "core/readers/arrays/formats/slices.h"

#include <inttypes.h>
#include <mpack.h>

enum { EXTENSION_ARRAY = 1, EXTENSION_COMPLEX = 2, EXTENSION_SCALAR = 3 };
/* First bytes. An array's payload is a list of three. */
enum { SHORT_MAP = 0x80, SHORT_LIST = 0x90, LIST_OF_THREE = 0x93, LONG_MAP = 0xde };
enum { FACT_DEPTH = 2, LONGEST_TEXT = 2048 /* more than a fact keeps */, TOKENS_TO_RECOGNISE = 4096 };

static const char CHUNKED_MARK[] = "__msgpack_chunked_array__";

struct walk {
    struct td_window window;
    uint64_t at; /* of the next token */
    uint32_t part;
    bool cut_in_array;
    struct td_file_contents *contents;
    struct td_buffer name;
};

static bool is_array(mpack_token_t token)
{
    return token.type == MPACK_TOKEN_EXT &&
           (token.data.ext_type == EXTENSION_ARRAY || token.data.ext_type == EXTENSION_SCALAR);
}

static bool has_payload(mpack_token_t token)
{
    return token.type == MPACK_TOKEN_STR || token.type == MPACK_TOKEN_BIN || token.type == MPACK_TOKEN_EXT;
}

/* Steps over any payload too, which then ends at walk->at. After a fault, every token is nil. */
static mpack_token_t next_token(struct walk *walk)
{
    struct td_window *window = &walk->window;
    mpack_tokbuf_t state = MPACK_TOKBUF_INITIAL_VALUE;
    mpack_token_t token = { MPACK_TOKEN_NIL };
    int status = MPACK_EOF;
    while (status == MPACK_EOF && !window->failed) {
        const char *byte = &(char){ (char)td_window_byte(window, walk->at++) };
        status = mpack_read(&state, &byte, &(size_t){ 1 }, &token);
    }
    if (status != MPACK_OK)
        td_window_fail(window, "corrupt: no msgpack value at byte %" PRIu64, walk->at - 1);
    if (!window->failed && has_payload(token)) {
        window->failed = !td_bytes_holds(window->bytes, walk->at, token.length, window->err);
        uint8_t first = 0;
        walk->cut_in_array |= window->failed && is_array(token) && walk->at < window->bytes->size &&
                              td_bytes_read(window->bytes, walk->at, &first, 1, window->err) && first == LIST_OF_THREE;
        walk->at += token.length;
    }
    return window->failed ? (mpack_token_t){ MPACK_TOKEN_NIL } : token;
}

/* Appends a string or a number, which must be the token just read. False for any other. */
static bool append_text(struct walk *walk, mpack_token_t token, size_t limit, struct td_buffer *out)
{
    if (token.type == MPACK_TOKEN_STR || token.type == MPACK_TOKEN_BIN) {
        size_t kept = TD_MIN(token.length, limit);
        td_window_read(&walk->window, walk->at - token.length, td_buffer_extend(out, kept), kept);
    } else if (token.type == MPACK_TOKEN_UINT) {
        td_buffer_printf(out, "%llu", (unsigned long long)mpack_unpack_uint(token));
    } else if (token.type == MPACK_TOKEN_SINT) {
        td_buffer_printf(out, "%lld", (long long)mpack_unpack_sint(token));
    } else if (token.type == MPACK_TOKEN_FLOAT) {
        td_buffer_printf(out, "%.15g", mpack_unpack_float(token));
    } else if (token.type == MPACK_TOKEN_BOOLEAN) {
        td_buffer_puts(out, mpack_unpack_boolean(token) ? "True" : "False");
    } else {
        return false;
    }
    return true;
}

static bool next_is_text(struct walk *walk, const char *wanted)
{
    struct td_buffer text = { 0 };
    bool same = append_text(walk, next_token(walk), strlen(wanted) + 1, &text) && td_equal(text.data, wanted);
    td_buffer_free(&text);
    return same;
}

static bool take_axis(struct walk *walk, struct td_array *array)
{
    mpack_token_t length = next_token(walk);
    return length.type == MPACK_TOKEN_UINT && td_array_add_axis(array, mpack_unpack_uint(length));
}

/* The payload of the extension just read is a list of the shape, the dtype's name and the bytes. */
static void describe_array(struct walk *walk, mpack_token_t extension, struct td_array *array)
{
    uint64_t end = walk->at, count;
    walk->at -= extension.length;
    mpack_token_t list = next_token(walk), shape = next_token(walk);
    bool sound = list.type == MPACK_TOKEN_ARRAY && list.length == 3 && shape.type == MPACK_TOKEN_ARRAY;
    for (uint32_t i = 0; sound && i < shape.length; i++)
        sound = take_axis(walk, array);
    struct td_buffer dtype = { 0 };
    sound = sound && append_text(walk, next_token(walk), 40, &dtype);
    mpack_token_t values = sound ? next_token(walk) : list;
    array->dtype = td_dtype_find(TD_BY_NAME, dtype.data);
    array->has_shape = values.type == MPACK_TOKEN_BIN && walk->at == end;
    array->part = walk->part;
    if (array->has_shape)
        array->storage = td_plain_extent(end - values.length, values.length);
    if (!array->has_shape)
        td_array_mark(array, TD_ARRAY_BROKEN, "corrupt: it is not a shape, a dtype and bytes");
    else if (!array->dtype || !td_is_numeric(array->dtype))
        td_array_mark(array, TD_ARRAY_REFUSED, "its dtype %s is not read", td_buffer_text(&dtype));
    else if (td_shape_count(&array->shape, &count) && count * array->dtype->size != values.length)
        td_array_mark(array, TD_ARRAY_BROKEN, "its %u bytes do not fit its shape", values.length);
    td_buffer_free(&dtype);
    walk->at = end;
}

static void add_array(struct walk *walk, struct td_array *array)
{
    td_contents_add_parsed(walk->contents, &walk->window, td_buffer_text(&walk->name), array);
}

/* Moves into a tuple, which flax writes as a map from "0", "1" and so on. Returns its length, or -1. */
static int64_t enter_tuple(struct walk *walk, const char *key)
{
    mpack_token_t tuple = next_is_text(walk, key) ? next_token(walk) : (mpack_token_t){ MPACK_TOKEN_NIL };
    return tuple.type == MPACK_TOKEN_MAP ? (int64_t)tuple.length : -1;
}

static bool take_chunk(struct walk *walk, struct td_array *array, struct td_slices *slices, uint64_t *box)
{
    struct td_array chunk = { 0 };
    next_token(walk);
    mpack_token_t extension = next_token(walk);
    if (!is_array(extension))
        return false;
    describe_array(walk, extension, &chunk);
    if (chunk.state || chunk.shape.rank != 1 || (array->dtype && array->dtype != chunk.dtype))
        return false;
    array->dtype = chunk.dtype;
    box[0] += box[1];
    box[1] = chunk.shape.dims[0];
    td_slices_add(slices, array, box, walk->part, chunk.storage);
    return true;
}

/* An array of over 1 GiB is a map of a mark, its shape, and flat chunks. False, without moving, for another map. */
static bool take_chunked_array(struct walk *walk)
{
    uint64_t start = walk->at, box[2] = { 0 };
    struct td_array array = { .has_shape = true };
    struct td_slices slices = { .rank = 1 };
    bool ok = next_is_text(walk, CHUNKED_MARK) && next_token(walk).type == MPACK_TOKEN_BOOLEAN;
    int64_t rank = ok ? enter_tuple(walk, "shape") : -1;
    for (int64_t i = 0; ok && i < rank; i++)
        ok = next_token(walk).type == MPACK_TOKEN_STR && take_axis(walk, &array);
    int64_t chunks = ok && rank >= 0 ? enter_tuple(walk, "chunks") : -1;
    ok = chunks > 0 && chunks <= UINT16_MAX;
    for (int64_t i = 0; ok && i < chunks; i++)
        ok = take_chunk(walk, &array, &slices, box);
    if (ok) {
        td_slices_finish(&slices, &array);
        add_array(walk, &array);
    }
    free(slices.recipe.items);
    walk->at = ok ? walk->at : start;
    return ok;
}

static void walk_value(struct walk *walk, int depth);

static void walk_container(struct walk *walk, mpack_token_t container, int depth)
{
    size_t own_length = walk->name.length;
    if (depth >= TD_MAX_NESTING)
        td_window_fail(&walk->window, "its maps are nested past the limit of %d", TD_MAX_NESTING);
    for (uint32_t i = 0; i < container.length && !walk->window.failed; i++) {
        td_buffer_puts(&walk->name, depth ? "." : "");
        if (container.type == MPACK_TOKEN_ARRAY)
            td_buffer_printf(&walk->name, "%" PRIu32, i);
        else if (!append_text(walk, next_token(walk), TD_MAX_NAME + 1, &walk->name))
            td_window_fail(&walk->window, "the key before byte %" PRIu64 " is no string and no number", walk->at);
        walk_value(walk, depth + 1);
        td_buffer_truncate(&walk->name, own_length);
    }
}

/* Other libraries put arrays into msgpack in their own ways; msgpack-numpy has their bytes under "data". */
static bool may_hide_array(const struct walk *walk, mpack_token_t token)
{
    return (token.type == MPACK_TOKEN_EXT && token.data.ext_type != EXTENSION_COMPLEX) ||
           (token.type == MPACK_TOKEN_BIN && td_ends(td_buffer_text(&walk->name), "data"));
}

static void take_leaf(struct walk *walk, mpack_token_t token, int depth)
{
    struct td_array array = { 0 };
    struct td_buffer text = { 0 };
    if (is_array(token))
        describe_array(walk, token, &array);
    else if (may_hide_array(walk, token))
        td_array_mark(&array, TD_ARRAY_REFUSED, "it is not one of flax's arrays; load it, and save it with numpy.save");
    if (array.has_shape || array.state)
        add_array(walk, &array);
    else if (depth <= FACT_DEPTH && token.type != MPACK_TOKEN_BIN && append_text(walk, token, LONGEST_TEXT, &text))
        td_contents_add_fact(walk->contents, td_buffer_text(&walk->name), text.data, text.length);
    td_buffer_free(&text);
}

static void walk_value(struct walk *walk, int depth)
{
    mpack_token_t token = next_token(walk);
    if (token.type != MPACK_TOKEN_MAP && token.type != MPACK_TOKEN_ARRAY)
        take_leaf(walk, token, depth);
    else if (token.type != MPACK_TOKEN_MAP || token.length != 3 || !take_chunked_array(walk))
        walk_container(walk, token, depth);
}

/* With no magic number, the proof is a map that soon leads to a well-formed array. */
bool td_flax_recognise(const struct td_file_head *head)
{
    struct td_error ignored;
    struct walk walk = { { head->file, &ignored } };
    struct td_array array = { 0 };
    mpack_token_t token = next_token(&walk);
    bool is_tree = token.type == MPACK_TOKEN_MAP && next_token(&walk).type == MPACK_TOKEN_STR;
    bool has_name = td_ends(head->file->path, ".msgpack");
    bool may_hold_arrays = is_tree || (has_name && (token.type == MPACK_TOKEN_ARRAY || token.type == MPACK_TOKEN_MAP));
    for (int i = 0; may_hold_arrays && i < TOKENS_TO_RECOGNISE && !is_array(token) && !walk.window.failed; i++)
        token = next_token(&walk);
    if (is_array(token))
        describe_array(&walk, token, &array);
    td_window_close(&walk.window);
    return array.has_shape || (is_tree && (walk.cut_in_array || has_name));
}

bool td_flax_may_be_cut(const struct td_file_head *head)
{
    struct td_error err = { 0 };
    struct walk walk = { { head->file, &err } };
    uint8_t first = head->data[0];
    bool is_map = (first & 0xf0) == SHORT_MAP || first == LONG_MAP;
    bool is_list = (first & 0xf0) == SHORT_LIST && td_ends(head->file->path, ".msgpack");
    for (uint64_t i = 0, left = is_map || is_list; left && i < TOKENS_TO_RECOGNISE && !walk.window.failed; i++) {
        mpack_token_t token = next_token(&walk);
        if (is_map && i == 1 && token.type != MPACK_TOKEN_STR)
            break;
        left += (token.type == MPACK_TOKEN_MAP ? 2ULL : token.type == MPACK_TOKEN_ARRAY) * token.length - 1;
    }
    return !td_window_close(&walk.window) && err.kind == TD_CUT;
}

bool td_flax_list_part(struct td_bytes *file, uint32_t part, struct td_file_contents *contents, struct td_error *err)
{
    struct walk walk = { { file, err }, .part = part, .contents = contents };
    walk_value(&walk, 0);
    if (walk.at < file->size)
        td_window_fail(&walk.window, "its last %" PRIu64 " bytes lie outside its tree", file->size - walk.at);
    td_buffer_free(&walk.name);
    return td_window_close(&walk.window) || td_contents_keep_partial(contents, file, err);
}

bool td_flax_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err)
{
    return td_flax_list_part(file, 0, contents, err);
}
