/* The stack machine that a pickle is a program for. */
#include "core/readers/arrays/formats/pickle/pickle.h"

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/readers/arrays/unread_formats.h"

#include <inttypes.h>

enum { MOST_MEMORY = 2 * TD_MAX_HEADER, HIGHEST_PROTOCOL = 5, WIDEST_MEMO_GAP = 256 };
enum { KEPT_OF_TEXT = TD_MAX_NAME + 1, KEPT_OF_BYTES = 256, SHARED_INTS = 256 };

static const char ENDS_EARLY[] = "it ends early";

typedef TD_LIST(uint32_t) numbers;

struct machine {
    struct td_pickle *pickle;
    struct td_window window;
    uint64_t at, size;
    td_py shared_ints[SHARED_INTS], shared_bools[2]; /* a checkpoint is full of these, so each is made once */
    numbers stack, marks, memo;
    const char *fault; /* sticky: operands read as zero from then on */
    bool stopped;
};

/* `operand` is the number that follows the opcode, and `detail` comes from its row of the table. */
typedef void action(struct machine *m, uint64_t operand, int detail);
enum { SINCE_MARK = -1 };

static void fault(struct machine *m, const char *cause)
{
    m->fault = td_or(m->fault, cause);
}

static bool skip(struct machine *m, uint64_t length)
{
    if (length > m->size - m->at)
        fault(m, ENDS_EARLY);
    m->at += m->fault ? 0 : length;
    return !m->fault;
}

/* Copies the next `length` bytes, without moving past them. */
static void peek(struct machine *m, void *out, size_t length)
{
    if (length && length <= m->size - m->at) {
        td_window_byte(&m->window, m->at);
        td_window_read(&m->window, m->at, out, length);
    }
}

static td_py add_value(struct machine *m, struct td_py_value value)
{
    TD_PUSH(m->pickle->values, value);
    return m->pickle->values.count - 1;
}

static void push(struct machine *m, struct td_py_value value)
{
    TD_PUSH(m->stack, add_value(m, value));
}

/* Where the top `count` values start on the stack, or those since the last mark, which it removes. */
static size_t start_of(struct machine *m, int count)
{
    size_t floor = m->marks.count ? TD_LAST(m->marks) : 0;
    if (count == SINCE_MARK && m->marks.count)
        return TD_POP(m->marks);
    if (count != SINCE_MARK && m->stack.count >= floor + count)
        return m->stack.count - count;
    fault(m, "an opcode lacks its arguments");
    return m->stack.count;
}

static td_py top(struct machine *m)
{
    size_t at = start_of(m, 1);
    return at < m->stack.count ? m->stack.items[at] : 0;
}

static td_py pop(struct machine *m)
{
    td_py value = top(m);
    m->stack.count -= !m->fault;
    return value;
}

static void move_items(struct machine *m, size_t start, size_t end, td_py container)
{
    struct td_pickle *pickle = m->pickle;
    struct td_py_value *into = td_py_at(pickle, container);
    for (size_t i = start; i < end; i++) {
        uint32_t cell = pickle->cells.count;
        TD_PUSH(pickle->cells, (struct td_py_cell){ m->stack.items[i] });
        *(into->last ? &pickle->cells.items[into->last].next : &into->first) = cell;
        into->last = cell;
    }
}

static void ignore(struct machine *m, uint64_t operand, int detail)
{
}

static void check_protocol(struct machine *m, uint64_t protocol, int detail)
{
    if (protocol > HIGHEST_PROTOCOL)
        fault(m, "its protocol is newer than 5");
}

static void stop(struct machine *m, uint64_t operand, int detail)
{
    m->pickle->root = pop(m);
    m->stopped = true;
}

static void mark(struct machine *m, uint64_t operand, int detail)
{
    TD_PUSH(m->marks, m->stack.count);
}

static void drop(struct machine *m, uint64_t operand, int count)
{
    bool mark_on_top = m->marks.count && TD_LAST(m->marks) == m->stack.count;
    m->stack.count = start_of(m, mark_on_top ? SINCE_MARK : count);
}

static void duplicate(struct machine *m, uint64_t operand, int detail)
{
    TD_PUSH(m->stack, top(m));
}

static void push_empty(struct machine *m, uint64_t operand, int kind)
{
    TD_PUSH(m->stack, kind == TD_PY_NONE ? 0 : add_value(m, (struct td_py_value){ .kind = kind }));
}

static void push_shared(struct machine *m, td_py *shared, struct td_py_value value)
{
    *shared = *shared ? *shared : add_value(m, value);
    TD_PUSH(m->stack, *shared);
}

static void push_bool(struct machine *m, uint64_t operand, int truth)
{
    push_shared(m, &m->shared_bools[truth], (struct td_py_value){ .kind = TD_PY_BOOL, .integer = truth });
}

static void push_int(struct machine *m, uint64_t operand, int detail)
{
    struct td_py_value value = { .kind = TD_PY_INT, .integer = (int32_t)operand };
    push_shared(m, operand < SHARED_INTS ? &m->shared_ints[operand] : &(td_py){ 0 }, value);
}

static void push_long(struct machine *m, uint64_t length, int detail)
{
    uint8_t digits[sizeof(int64_t)] = { 0 };
    size_t kept = TD_MIN(length, sizeof digits);
    peek(m, digits, kept);
    if (!skip(m, length))
        return;
    int64_t integer = kept && digits[kept - 1] & 0x80 ? -1 : 0;
    memcpy(&integer, digits, kept);
    push(m, (struct td_py_value){ .kind = length <= sizeof integer ? TD_PY_INT : TD_PY_OPAQUE, .integer = integer });
}

static void push_float(struct machine *m, uint64_t big_endian_bits, int detail)
{
    push(m, (struct td_py_value){ .kind = TD_PY_FLOAT, .integer = (int64_t)__builtin_bswap64(big_endian_bits) });
}

static void push_string(struct machine *m, uint64_t length, int kind)
{
    struct td_buffer *strings = &m->pickle->strings;
    size_t kept = TD_MIN(length, kind == TD_PY_TEXT ? KEPT_OF_TEXT : KEPT_OF_BYTES);
    td_buffer_add(strings, (uint64_t[]){ m->at, length }, 2 * sizeof(uint64_t));
    push(m, (struct td_py_value){ .kind = kind, .at = strings->length, .length = kept });
    td_buffer_fill(strings, '\0', kept + 1);
    peek(m, strings->data + TD_LAST(m->pickle->values).at, kept);
    skip(m, length);
}

static void push_line(struct machine *m)
{
    uint64_t end = m->at;
    while (end < m->size && !m->window.failed && td_window_byte(&m->window, end) != '\n')
        end++;
    push_string(m, end - m->at, TD_PY_TEXT);
    skip(m, 1);
}

/* Python 2 writes an integer past 32 bits in decimal. */
static void push_decimal(struct machine *m, uint64_t operand, int detail)
{
    push_line(m);
    struct td_py_value *value = &TD_LAST(m->pickle->values);
    *value =
        (struct td_py_value){ .kind = TD_PY_INT, .integer = strtoll(m->pickle->strings.data + value->at, NULL, 10) };
}

static void push_tuple(struct machine *m, uint64_t operand, int count)
{
    size_t start = start_of(m, count);
    td_py tuple = add_value(m, (struct td_py_value){ .kind = TD_PY_TUPLE });
    move_items(m, start, m->stack.count, tuple);
    m->stack.count = start;
    TD_PUSH(m->stack, tuple);
}

static void add_to_top(struct machine *m, int count, bool keyed)
{
    size_t start = start_of(m, count), end = m->stack.count;
    m->stack.count = start;
    td_py container = top(m);
    struct td_py_value *into = td_py_at(m->pickle, container);
    if (into->kind < TD_PY_LIST || (keyed && (end - start) % 2))
        fault(m, "items are added to what cannot hold them");
    if (m->fault || start == end)
        return;
    into->keyed = keyed;
    move_items(m, start, end, container);
}

static void append(struct machine *m, uint64_t operand, int count)
{
    add_to_top(m, count, false);
}

static void set_items(struct machine *m, uint64_t operand, int count)
{
    add_to_top(m, count, true);
}

static void push_filled(struct machine *m, uint64_t operand, int kind)
{
    push_tuple(m, 0, SINCE_MARK);
    TD_LAST(m->pickle->values).kind = kind;
    TD_LAST(m->pickle->values).keyed = kind == TD_PY_DICT;
}

static void push_pair(struct machine *m, uint64_t operand, int kind)
{
    td_py tail = kind == TD_PY_PERSISTENT ? 0 : pop(m), head = pop(m);
    push(m, (struct td_py_value){ .kind = kind, .head = head, .tail = tail });
}

static void push_instance_with_keywords(struct machine *m, uint64_t operand, int detail)
{
    pop(m);
    push_pair(m, 0, TD_PY_INSTANCE);
}

static void push_global_lines(struct machine *m, uint64_t operand, int detail)
{
    push_line(m);
    push_line(m);
    push_pair(m, 0, TD_PY_GLOBAL);
}

/* Python 2's old classes: the class and its arguments come after a mark. */
static void push_old_instance(struct machine *m, uint64_t operand, int detail)
{
    push_tuple(m, 0, SINCE_MARK);
    td_py arguments = pop(m), class = td_py_next(m->pickle, &td_py_at(m->pickle, arguments)->first);
    push(m, (struct td_py_value){ .kind = TD_PY_INSTANCE, .head = class, .tail = arguments });
}

static void set_state(struct machine *m, uint64_t operand, int detail)
{
    td_py state = pop(m);
    struct td_py_value *object = td_py_at(m->pickle, top(m));
    if (object->kind >= TD_PY_LIST)
        object->state = state;
}

static void remember(struct machine *m, uint64_t index, int next_free)
{
    index = next_free ? m->memo.count : index;
    if (index > m->memo.count + WIDEST_MEMO_GAP) {
        fault(m, "its memo is numbered out of order");
        return;
    }
    while (m->memo.count <= index)
        TD_PUSH(m->memo, UINT32_MAX);
    m->memo.items[index] = top(m);
}

static void recall(struct machine *m, uint64_t index, int detail)
{
    if (index < m->memo.count && m->memo.items[index] != UINT32_MAX)
        TD_PUSH(m->stack, m->memo.items[index]);
    else
        fault(m, "it refers to a value that it never made");
}

static const struct {
    action *act;
    uint8_t operand_size;
    int detail;
} opcodes[256] = {
    [0x80] = { check_protocol, 1 },             /* PROTO */
    [0x95] = { ignore, 8 },                     /* FRAME */
    ['.'] = { stop },                           /* STOP */
    ['('] = { mark },                           /* MARK */
    ['0'] = { drop, 0, 1 },                     /* POP */
    ['1'] = { drop, 0, SINCE_MARK },            /* POP_MARK */
    ['2'] = { duplicate },                      /* DUP */
    ['N'] = { push_empty, 0, TD_PY_NONE },      /* NONE */
    [0x88] = { push_bool, 0, true },            /* NEWTRUE */
    [0x89] = { push_bool, 0, false },           /* NEWFALSE */
    ['K'] = { push_int, 1 },                    /* BININT1 */
    ['M'] = { push_int, 2 },                    /* BININT2 */
    ['J'] = { push_int, 4 },                    /* BININT */
    ['I'] = { push_decimal },                   /* INT */
    [0x8a] = { push_long, 1 },                  /* LONG1 */
    [0x8b] = { push_long, 4 },                  /* LONG4 */
    ['G'] = { push_float, 8 },                  /* BINFLOAT */
    [0x8c] = { push_string, 1, TD_PY_TEXT },    /* SHORT_BINUNICODE */
    ['X'] = { push_string, 4, TD_PY_TEXT },     /* BINUNICODE */
    [0x8d] = { push_string, 8, TD_PY_TEXT },    /* BINUNICODE8 */
    ['U'] = { push_string, 1, TD_PY_TEXT },     /* SHORT_BINSTRING */
    ['T'] = { push_string, 4, TD_PY_TEXT },     /* BINSTRING */
    ['C'] = { push_string, 1, TD_PY_BYTES },    /* SHORT_BINBYTES */
    ['B'] = { push_string, 4, TD_PY_BYTES },    /* BINBYTES */
    [0x8e] = { push_string, 8, TD_PY_BYTES },   /* BINBYTES8 */
    [0x96] = { push_string, 8, TD_PY_BYTES },   /* BYTEARRAY8 */
    [0x97] = { push_empty, 0, TD_PY_OPAQUE },   /* NEXT_BUFFER */
    [0x98] = { ignore },                        /* READONLY_BUFFER */
    [0x82] = { push_empty, 1, TD_PY_OPAQUE },   /* EXT1 */
    [0x83] = { push_empty, 2, TD_PY_OPAQUE },   /* EXT2 */
    [0x84] = { push_empty, 4, TD_PY_OPAQUE },   /* EXT4 */
    [')'] = { push_tuple, 0, 0 },               /* EMPTY_TUPLE */
    [0x85] = { push_tuple, 0, 1 },              /* TUPLE1 */
    [0x86] = { push_tuple, 0, 2 },              /* TUPLE2 */
    [0x87] = { push_tuple, 0, 3 },              /* TUPLE3 */
    ['t'] = { push_tuple, 0, SINCE_MARK },      /* TUPLE */
    [']'] = { push_empty, 0, TD_PY_LIST },      /* EMPTY_LIST */
    [0x8f] = { push_empty, 0, TD_PY_LIST },     /* EMPTY_SET */
    ['}'] = { push_empty, 0, TD_PY_DICT },      /* EMPTY_DICT */
    ['l'] = { push_filled, 0, TD_PY_LIST },     /* LIST */
    [0x91] = { push_filled, 0, TD_PY_LIST },    /* FROZENSET */
    ['d'] = { push_filled, 0, TD_PY_DICT },     /* DICT */
    ['a'] = { append, 0, 1 },                   /* APPEND */
    ['e'] = { append, 0, SINCE_MARK },          /* APPENDS */
    [0x90] = { append, 0, SINCE_MARK },         /* ADDITEMS */
    ['s'] = { set_items, 0, 2 },                /* SETITEM */
    ['u'] = { set_items, 0, SINCE_MARK },       /* SETITEMS */
    ['c'] = { push_global_lines },              /* GLOBAL */
    [0x93] = { push_pair, 0, TD_PY_GLOBAL },    /* STACK_GLOBAL */
    ['R'] = { push_pair, 0, TD_PY_CALL },       /* REDUCE */
    [0x81] = { push_pair, 0, TD_PY_INSTANCE },  /* NEWOBJ */
    [0x92] = { push_instance_with_keywords },   /* NEWOBJ_EX */
    ['o'] = { push_old_instance },              /* OBJ */
    ['Q'] = { push_pair, 0, TD_PY_PERSISTENT }, /* BINPERSID */
    ['b'] = { set_state },                      /* BUILD */
    ['q'] = { remember, 1 },                    /* BINPUT */
    ['r'] = { remember, 4 },                    /* LONG_BINPUT */
    [0x94] = { remember, 0, true },             /* MEMOIZE */
    ['h'] = { recall, 1 },                      /* BINGET */
    ['j'] = { recall, 4 },                      /* LONG_BINGET */
};

static void step(struct machine *m)
{
    uint64_t operand = 0;
    if (!skip(m, 1))
        return;
    __typeof__(*opcodes) *opcode = &opcodes[td_window_byte(&m->window, m->at - 1)];
    peek(m, &operand, opcode->operand_size);
    if (!skip(m, opcode->operand_size))
        return;
    if (opcode->act)
        opcode->act(m, operand, opcode->detail);
    else
        fault(m, "it has an opcode that protocols 2 to 5 do not use");
}

static size_t memory_of(const struct machine *m)
{
    return m->pickle->strings.length + m->pickle->values.count * sizeof(struct td_py_value) +
           m->pickle->cells.count * sizeof(struct td_py_cell) +
           (m->stack.count + m->marks.count + m->memo.count) * sizeof(uint32_t);
}

bool td_pickle_parse(struct td_bytes *bytes, uint64_t *at, struct td_pickle *pickle, struct td_error *err)
{
    struct machine m = { .pickle = pickle, .window = { .bytes = bytes, .err = err }, .at = *at, .size = bytes->size };
    add_value(&m, (struct td_py_value){ .kind = TD_PY_NONE });
    TD_PUSH(pickle->cells, (struct td_py_cell){ 0 });
    bool ok = true;
    while (ok && !m.stopped) {
        uint64_t start = m.at;
        step(&m);
        if (m.window.failed)
            ok = false;
        else if (m.fault)
            ok = td_fail_as(err, m.fault == ENDS_EARLY ? TD_CUT : TD_FAILED,
                            "%s: the pickle is malformed at its byte %" PRIu64 ": %s", bytes->path, start, m.fault);
        else if (memory_of(&m) > MOST_MEMORY)
            ok = td_fail(err, "%s: the pickle's objects are past the limit of %d MiB", bytes->path, MOST_MEMORY >> 20);
    }
    /* joblib breaks off its pickle for the bytes of each array. */
    if (m.fault && !m.window.failed && pickle->strings.data &&
        memmem(pickle->strings.data, pickle->strings.length, "joblib.", strlen("joblib.")))
        td_error_set(err, TD_FAILED, "%s: %s", bytes->path, TD_JOBLIB_REFUSAL);
    *at = m.at;
    td_window_close(&m.window);
    free(m.stack.items);
    free(m.marks.items);
    free(m.memo.items);
    return ok;
}

void td_pickle_free(struct td_pickle *pickle)
{
    td_buffer_free(&pickle->strings);
    free(pickle->values.items);
    free(pickle->cells.items);
}
