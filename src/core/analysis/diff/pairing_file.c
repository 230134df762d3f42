#include "core/analysis/diff/pairing_file.h"

#include "core/dump/dump.h"
#include "core/dump/names.h"

struct given_pair {
    size_t line;
    const char *names[2];
    struct td_transform transform;
};

struct td_given_pairing {
    char *path;
    char *text; /* cut into the strings of the pairs */
    TD_LIST(struct given_pair) pairs;
};

/* Cuts the text in place. */
static bool parse_line(char *text, struct given_pair *pair, struct td_error *err)
{
    for (int side = 0; side < 2; side++) {
        pair->transform.before[side] = td_skip_blanks(strsep(&text, "`"));
        pair->names[side] = strsep(&text, "`");
        char *after = strsep(&text, side ? "#" : "=");
        if (!after || (!side && !text) || strchr(after, '`'))
            return td_fail(err, "expected `this` = `other`, with one name in backquotes on each side");
        for (size_t length = strlen(after); length && strchr(" \t", after[length - 1]);)
            after[--length] = '\0';
        pair->transform.after[side] = after;
    }
    return true;
}

struct td_given_pairing *td_given_pairing_read(const char *path, struct td_error *err)
{
    char *rest = td_file_load_text(path, err);
    struct td_given_pairing *given = TD_NEW(struct td_given_pairing, td_strdup(path), rest);
    bool ok = rest;
    for (size_t number = 1; ok && rest; number++) {
        char *line = td_clean_line(strsep(&rest, "\n"));
        if (!line)
            continue;
        TD_PUSH(given->pairs, (struct given_pair){ number });
        ok = parse_line(line, &TD_LAST(given->pairs), err) || td_fail_in(err, "%s:%zu", path, number);
    }
    if (ok && (given->pairs.count || td_fail(err, "%s: it holds no pairs", path)))
        return given;
    td_given_pairing_free(given);
    return NULL;
}

void td_given_pairing_free(struct td_given_pairing *given)
{
    if (!given)
        return;
    free(given->path);
    free(given->text);
    free(given->pairs.items);
    free(given);
}

/* So that a mistake is reported with its line. A tensor without values is left to the comparison. */
static bool try_transform(struct td_dump *dump, td_id id, const struct td_transform *transform, int side,
                          struct td_error *err)
{
    struct td_tensor *tensor = transform ? td_datum_tensor(dump, id, err) : NULL;
    if (!tensor)
        return true;
    tensor = td_transform_apply(transform, side, tensor, err);
    bool ok = tensor != NULL;
    td_tensor_unref(tensor);
    return ok;
}

/* `members` maps each side's series to their members. A pair of names that only other runs have is passed over. */
static bool link_given(struct td_pairing *pairing, const struct td_map members[2], const struct given_pair *pair,
                       struct td_error *err)
{
    struct td_link link = { .basis = TD_BY_FILE,
                            .transform = td_transform_intern(&pairing->diff->transforms, pair->transform) };
    for (int side = 0; side < 2; side++) {
        struct td_dump *dump = td_pairing_dump(pairing, side);
        const struct td_series *series = td_find_series(pairing->runs[side]->timeline, pair->names[side], NULL, err);
        if (!series && td_dump_run_count(dump) == 1)
            return td_fail_in(err, "%s", td_dump_path(dump));
        const struct td_entry *member = td_map_find(&members[side], &series, sizeof series);
        if (!member)
            return true;
        link.members[side] = member->number;
        if (!try_transform(dump, *pairing->members[side].items[member->number].dumps.ids, link.transform, side, err))
            return td_fail_in(err, "%s", pair->names[side]);
    }
    td_pairing_link(pairing, link);
    return true;
}

bool td_pair_as_given(struct td_pairing *pairing, const struct td_given_pairing *given, struct td_error *err)
{
    struct td_map members[2] = { 0 };
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; i < pairing->members[side].count; i++)
            td_map_at(&members[side], &pairing->members[side].items[i].series, sizeof(void *))->number = i;
    bool ok = true;
    for (size_t i = 0; ok && i < given->pairs.count; i++)
        ok = link_given(pairing, members, &given->pairs.items[i], err) ||
             td_fail_in(err, "%s:%zu", given->path, given->pairs.items[i].line);
    td_map_free(&members[0], NULL);
    td_map_free(&members[1], NULL);
    return ok;
}

void td_pair_print(struct td_dump *const dumps[2], const struct td_pair *pair, struct td_buffer *out)
{
    for (int side = 0; side < 2; side++) {
        struct td_buffer name = { 0 };
        td_series_name(dumps[side], td_datum(dumps[side], side ? pair->b : pair->a)->series, &name);
        td_buffer_puts(out, side ? " = " : "");
        td_transform_print(pair->transform, side, td_buffer_text(&name), out);
        td_buffer_free(&name);
    }
}

const char *td_basis_name(enum td_basis basis)
{
    static const char *const names[] = {
        [TD_BY_SAME_NAME] = "name",
        [TD_BY_CALL_SITE] = "call site",
        [TD_BY_FILE] = "file",
        [TD_BY_VALUES] = "values",
        [TD_BY_SIBLINGS] = "siblings",
        [TD_BY_ORDER] = "order",
        [TD_BY_COMMON_VALUES] = "common values",
        [TD_BY_ONE_SIBLING] = "one sibling",
        [TD_BY_SHAPE] = "shape",
    };
    return names[basis];
}

static bool write_pair(struct td_dump *const dumps[2], const struct td_pair *pair, const struct td_oddity *oddity,
                       struct td_buffer *out, struct td_error *err)
{
    for (int side = 0; side < 2; side++) {
        const char *name = td_datum(dumps[side], side ? pair->b : pair->a)->series->name;
        if (strpbrk(name, "`\n"))
            return td_fail(err, "a pairing cannot hold the name \"%s\", which has a backquote or a line break", name);
    }
    if (oddity) {
        td_buffer_puts(out, "# The next line is what the other layers imply. The values match as ");
        td_pair_print(dumps, pair, out);
        td_buffer_putc(out, '\n');
    }
    td_pair_print(dumps, oddity ? &oddity->expected : pair, out);
    if (pair->basis >= TD_BY_COMMON_VALUES)
        td_buffer_printf(out, "  # a guess, by %s", td_basis_name(pair->basis));
    td_buffer_putc(out, '\n');
    return true;
}

bool td_pairing_write(struct td_dump *const dumps[2], const struct td_diff *diff, struct td_output *output,
                      struct td_error *err)
{
    struct td_map oddities = { 0 }, written = { 0 };
    for (size_t i = 0; i < diff->oddities.count; i++) {
        const struct td_pair *found = &diff->oddities.items[i].found;
        td_map_at(&oddities, (td_id[]){ found->a, found->b }, 2 * sizeof(td_id))->pointer = &diff->oddities.items[i];
    }
    td_buffer_puts(&output->pending,
                   "# For `diff --pairing`: a tensor of this dump = one of the other, as in `eval`.\n");
    bool ok = true;
    for (size_t i = 0; ok && i < diff->pairs.count; i++) {
        const struct td_pair *pair = &diff->pairs.items[i];
        const void *key[] = { td_datum(dumps[0], pair->a)->series, td_datum(dumps[1], pair->b)->series,
                              pair->transform };
        const struct td_entry *oddity = td_map_find(&oddities, (td_id[]){ pair->a, pair->b }, 2 * sizeof(td_id));
        if (pair->basis != TD_BY_CALL_SITE && !td_map_at(&written, key, sizeof key)->number++)
            ok = write_pair(dumps, pair, oddity ? oddity->pointer : NULL, &output->pending, err) &&
                 td_output_drain(output, err);
    }
    td_map_free(&oddities, NULL);
    td_map_free(&written, NULL);
    return ok;
}
