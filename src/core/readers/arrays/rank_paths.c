/* A path is taken apart into words, each with the number that follows it. */
#include "core/readers/arrays/rank_paths.h"

#include "core/base/text.h"
#include "core/readers/arrays/stored_file.h"

#include <ctype.h>
#include <inttypes.h>

static const char RANK_WORDS[] = "rank globalrank localrank gpu cuda device worker proc process";
static const char STEP_WORDS[] = "step steps globalstep iter iteration it epoch ep checkpoint ckpt batch update";
static const char SEPARATORS[] = "_-.=: ", SLASH[] = "/";

struct numbered_word {
    char word[16]; /* in lower case; empty if there is none or it is long */
    const char *start, *end;
    uint64_t number;
};

/* The next number in [at, end), with the word before it. */
static bool next_number(const char *at, const char *end, struct numbered_word *found)
{
    const char *digits = at + strcspn(at, "0123456789"), *word_end = digits;
    if (digits >= end)
        return false;
    *found = (struct numbered_word){ .end = digits + strspn(digits, "0123456789") };
    if (!td_parse_unsigned(digits, found->end - digits, &found->number) || found->number > INT64_MAX)
        found->number = INT64_MAX;
    word_end -= word_end > at && strchr(SEPARATORS, word_end[-1]);
    for (found->start = word_end; found->start > at && isalpha((unsigned char)found->start[-1]);)
        if (isupper((unsigned char)*--found->start) && islower((unsigned char)found->start[1]))
            break; /* as in lossRank0 */
    for (ptrdiff_t i = 0; word_end - found->start < (ptrdiff_t)sizeof found->word && found->start + i < word_end; i++)
        found->word[i] = (char)tolower((unsigned char)found->start[i]);
    size_t prefix = strlen("global_"); /* DeepSpeed's folders are global_step500 */
    if (td_equal(found->word, "step") && (size_t)(found->start - at) >= prefix &&
        td_starts(found->start - prefix, "global_"))
        found->start -= prefix;
    return true;
}

/* Only beside a step does a bare "r" mean a rank. */
static bool names_a_step(const char *at, const char *end)
{
    for (struct numbered_word found; next_number(at, end, &found); at = found.end)
        if (td_word_in(found.word, STEP_WORDS))
            return true;
    return false;
}

/* Appends [from, to), without separators or slashes that would be doubled or lie at the ends of a part. */
static void add_rest(struct td_buffer *rest, const char *from, const char *to)
{
    for (; from < to; from++) {
        while (*from == '/' && rest->length && strchr(SEPARATORS, rest->data[rest->length - 1]))
            td_buffer_truncate(rest, rest->length - 1);
        char last = rest->length ? rest->data[rest->length - 1] : '/';
        if (*from == '/' ? last != '/' : !strchr(SEPARATORS, *from) || (last != '/' && !strchr(SEPARATORS, last)))
            td_buffer_putc(rest, *from);
    }
}

static void add_step(struct td_rank_path *parsed, const struct numbered_word *found)
{
    bool repeats = parsed->step == (int64_t)found->number && td_starts(td_buffer_text(&parsed->label), "checkpoint");
    if (repeats) /* checkpoint-500/global_step500 */
        return;
    td_buffer_printf(&parsed->label, "%s%.*s", parsed->label.length ? "_" : "", (int)(found->end - found->start),
                     found->start);
    td_buffer_printf(&parsed->order, "%" PRIu64 " ", found->number);
    parsed->step = (int64_t)found->number;
}

void td_rank_path_parse(const char *path, bool any_number, struct td_rank_path *parsed)
{
    const char *at = path, *end = path + td_stem_length(path), *steps_end = NULL;
    if (td_is_digit(end[*end == '.'])) /* that is no extension */
        end += strlen(end);
    parsed->rank = TD_NO_RANK_IN_PATH;
    parsed->step = -1;
    td_buffer_truncate(&parsed->label, 0);
    td_buffer_truncate(&parsed->order, 0);
    td_buffer_truncate(&parsed->rest, 0);
    for (struct numbered_word found; next_number(at, end, &found); at = found.end) {
        bool is_rank = parsed->rank == TD_NO_RANK_IN_PATH &&
                       (td_word_in(found.word, RANK_WORDS) || (td_equal(found.word, "r") && names_a_step(path, end))) &&
                       !memmem(at, found.start - at, "lora", strlen("lora"));
        bool is_step =
            !is_rank && (any_number ? !steps_end || found.end <= steps_end : td_word_in(found.word, STEP_WORDS));
        add_rest(&parsed->rest, at, is_rank || is_step ? found.start : found.end);
        if (is_rank)
            parsed->rank = (int64_t)found.number;
        if (is_step) {
            add_step(parsed, &found);
            steps_end = strchrnul(found.end, '/');
            parsed->step_part_end = steps_end + (*steps_end == '/') - path;
        }
    }
    add_rest(&parsed->rest, at, end);
    add_rest(&parsed->rest, SLASH, SLASH + 1);
    td_buffer_truncate(&parsed->rest, parsed->rest.length ? parsed->rest.length - 1 : 0);
}

void td_rank_path_free(struct td_rank_path *parsed)
{
    td_buffer_free(&parsed->label);
    td_buffer_free(&parsed->order);
    td_buffer_free(&parsed->rest);
}
