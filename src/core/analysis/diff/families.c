#include "core/analysis/diff/families.h"

#include "core/base/bisect.h"
#include "core/base/map.h"
#include "core/base/sort.h"
#include "core/base/text.h"

#define DIGITS "0123456789"

enum { EVERY_NUMBER = -1, NO_NUMBER = INT32_MAX };

/* The names that differ only in their numbers. */
struct group {
    const char *first;
    int varying; /* the first of the numbers that does */
};

/* Replaces `key` by the name with a NUL for number `which`. Notes the last such number in `kin`. */
static void mask_numbers(const char *name, int which, struct td_buffer *key, struct td_kin *kin)
{
    size_t length = 0;
    td_buffer_truncate(key, 0);
    char *out = td_buffer_extend(key, strlen(name));
    int number = 0;
    for (const char *at = name; *at;) {
        if (!td_is_digit(*at)) {
            out[length++] = *at++;
        } else if (which == number++ || which == EVERY_NUMBER) {
            for (kin->layer = 0; td_is_digit(*at); at++)
                kin->layer = kin->layer * 10 + (*at - '0');
            kin->layer_end = at - name;
            out[length++] = '\0';
        } else {
            while (td_is_digit(*at))
                out[length++] = *at++;
        }
    }
    td_buffer_truncate(key, length);
}

/* Of two names of one group. An output's slot, after a colon, is no layer. */
static int first_varying_number(const char *a, const char *b)
{
    int number = 0;
    for (char before = '\0'; *a; before = *a++, b++) {
        if (!td_is_digit(*a))
            continue;
        size_t length = strspn(a, DIGITS), other = strspn(b, DIGITS);
        if (length != other || memcmp(a, b, length) != 0)
            return before == ':' && !a[length] ? NO_NUMBER : number;
        a += length - 1;
        b += length - 1;
        number++;
    }
    return NO_NUMBER;
}

static int by_family_and_layer(uint32_t a, uint32_t b, const void *context)
{
    const struct td_kin *kin = context;
    return kin[a].family != kin[b].family ? TD_ORDER(kin[a].family, kin[b].family)
                                          : TD_ORDER(kin[a].layer, kin[b].layer);
}

static void list_members(struct td_families *families, uint32_t count)
{
    families->members = td_calloc(count, sizeof(uint32_t));
    families->starts = td_calloc(families->count + 1, sizeof(uint32_t));
    for (uint32_t i = 0; i < count; i++) {
        families->members[i] = i;
        families->starts[families->kin[i].family + 1]++;
    }
    for (uint32_t family = 0; family < families->count; family++)
        families->starts[family + 1] += families->starts[family];
    td_sort(families->members, count, by_family_and_layer, families->kin, false);
    for (uint32_t i = 0; i < count; i++) {
        struct td_kin *kin = &families->kin[families->members[i]];
        kin->ordinal = i - families->starts[kin->family];
    }
}

struct td_families td_find_families(const char *const *names, uint32_t count)
{
    struct td_families families = { .kin = td_calloc(count, sizeof(struct td_kin)) };
    struct td_map groups = { 0 }, numbers = { 0 };
    struct td_buffer key = { 0 };
    struct group **group_of = td_calloc(count, sizeof(struct group *));
    for (uint32_t i = 0; i < count; i++) {
        mask_numbers(names[i], EVERY_NUMBER, &key, &(struct td_kin){ 0 });
        struct td_entry *entry = td_map_at(&groups, key.data, key.length);
        entry->pointer = group_of[i] = entry->pointer ? entry->pointer : TD_NEW(struct group, names[i], NO_NUMBER);
        int varying = group_of[i]->varying ? first_varying_number(group_of[i]->first, names[i]) : 0;
        group_of[i]->varying = TD_MIN(group_of[i]->varying, varying);
    }
    for (uint32_t i = 0; i < count; i++) {
        mask_numbers(names[i], group_of[i]->varying, &key, &families.kin[i]);
        uint64_t *number = &td_map_at(&numbers, key.data, key.length)->number;
        *number = *number ? *number : ++families.count;
        families.kin[i].family = *number - 1;
    }
    list_members(&families, count);
    free(group_of);
    td_buffer_free(&key);
    td_map_free(&groups, free);
    td_map_free(&numbers, NULL);
    return families;
}

void td_families_free(struct td_families *families)
{
    free(families->kin);
    free(families->members);
    free(families->starts);
}

uint32_t td_family_member(const struct td_families *families, uint32_t family, uint32_t ordinal)
{
    return ordinal < td_family_size(families, family) ? families->members[families->starts[family] + ordinal]
                                                      : TD_NO_MEMBER;
}

uint32_t td_family_layer(const struct td_families *families, uint32_t family, int64_t layer)
{
    uint32_t ordinal = TD_BISECT(i, 0, td_family_size(families, family),
                                 families->kin[td_family_member(families, family, i)].layer < layer);
    uint32_t member = td_family_member(families, family, ordinal);
    return member != TD_NO_MEMBER && families->kin[member].layer == layer ? member : TD_NO_MEMBER;
}
