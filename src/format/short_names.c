#include "format/short_names.h"

#include "core/base/text.h"

enum { MOST_WORDS = 48, SHORTEST_STUB = 3 };

/* A word tells little if this share of the names that start like this one go on with it. */
static const double SHARED = 0.8;

struct word {
    size_t begin, end; /* bytes of the name */
    size_t kept;       /* how many of them show */
    uint64_t uses;     /* in the whole set if the word tells little, and else 0 */
};

struct split_name {
    const char *text;
    struct word words[MOST_WORDS];
    size_t count;
};

static void split(const char *name, struct split_name *out)
{
    static const char separators[] = "./_: ";
    out->text = name;
    out->count = 0;
    for (size_t at = strspn(name, separators); name[at]; at += strspn(name + at, separators)) {
        size_t length = out->count + 1 < MOST_WORDS ? strcspn(name + at, separators) : strlen(name + at);
        out->words[out->count++] = (struct word){ at, at + length, length };
        at += length;
    }
}

void td_name_set_add(struct td_name_set *set, const char *name)
{
    struct split_name parts;
    split(name, &parts);
    set->names++;
    for (const struct word *word = parts.words; word < parts.words + parts.count; word++) {
        td_map_at(&set->starts, name, word->end)->number++;
        td_map_at(&set->words, name + word->begin, word->end - word->begin)->number++;
    }
}

void td_name_set_free(struct td_name_set *set)
{
    td_map_free(&set->starts, NULL);
    td_map_free(&set->words, NULL);
}

static uint64_t count_of(const struct td_map *map, const char *key, size_t length)
{
    const struct td_entry *entry = td_map_find(map, key, length);
    return entry ? entry->number : 0;
}

/* Leaves one word at least as telling: the rarest, and of equals the last. */
static void find_shared_words(const struct td_name_set *set, struct split_name *name)
{
    uint64_t before = set->names;
    struct word *rarest = NULL;
    for (struct word *word = name->words; word < name->words + name->count; word++) {
        uint64_t alike = count_of(&set->starts, name->text, word->end);
        bool is_number = td_is_digit(name->text[word->begin]) || name->text[word->begin] == '#';
        bool is_slot = word->begin && name->text[word->begin - 1] == ':';
        bool shared =
            (double)alike >= SHARED * (double)before && (!is_number || is_slot || (alike > 1 && alike == before));
        word->uses = shared ? count_of(&set->words, name->text + word->begin, word->end - word->begin) : 0;
        if (!is_number && (!rarest || word->uses <= rarest->uses))
            rarest = word;
        before = alike;
    }
    if (rarest)
        rarest->uses = 0;
}

/* ".." stands for each stretch of dropped words, with the separators around it, and "~" ends a cut word. */
static size_t join(const struct split_name *name, struct td_buffer *out)
{
    size_t at = 0;
    bool dropping = false;
    td_buffer_truncate(out, 0);
    for (const struct word *word = name->words; word < name->words + name->count; word++) {
        if (!dropping)
            td_buffer_add(out, word->kept ? name->text + at : "..", word->kept ? word->begin - at : 2);
        td_buffer_add(out, name->text + word->begin, word->kept);
        td_buffer_puts(out, word->kept && word->kept < word->end - word->begin ? "~" : "");
        dropping = !word->kept;
        at = word->end;
    }
    td_buffer_puts(out, dropping ? "" : name->text + at);
    return td_text_width(out->data, out->length);
}

static bool drop_commonest_word(struct split_name *name)
{
    struct word *commonest = NULL;
    for (struct word *word = name->words, *end = word + name->count; word < end; word++) {
        bool gains = word->kept > 2 || (word > name->words && !word[-1].kept) || (word + 1 < end && !word[1].kept);
        if (word->kept && gains && word->uses > (commonest ? commonest->uses : 1))
            commonest = word;
    }
    if (commonest)
        commonest->kept = 0;
    return commonest;
}

/* By one letter. Digits stay, as they often are all that differs. */
static bool cut_longest_word(struct split_name *name)
{
    struct word *longest = NULL;
    for (struct word *word = name->words; word < name->words + name->count; word++) {
        char last = word->kept ? name->text[word->begin + word->kept - 1] : '0';
        if (word->end - word->begin > SHORTEST_STUB + 1 && !td_is_digit(last) && !(last & 0x80) &&
            word->kept > (longest ? longest->kept : SHORTEST_STUB))
            longest = word;
    }
    if (longest)
        longest->kept--;
    return longest;
}

void td_line_short_name(struct td_line *line, unsigned style, const struct td_name_set *set, const char *name,
                        size_t width, const char *command)
{
    if (td_text_width(name, strlen(name)) <= width) {
        td_line_fit(line, style, name, width, command);
        return;
    }
    struct split_name parts;
    struct td_buffer text = { 0 };
    split(name, &parts);
    find_shared_words(set, &parts);
    while (join(&parts, &text) > width)
        if (!drop_commonest_word(&parts) && !cut_longest_word(&parts))
            break;
    td_line_fit(line, style, text.data, width, command);
    td_buffer_free(&text);
}
