#include "format/search.h"

#include "core/base/job.h"
#include "core/base/text.h"
#include "core/tensor/chunks.h"
#include "core/tensor/kernels/kernels.h"
#include "format/listing.h"
#include "format/numbers.h"
#include "format/tensor_format.h"

enum { ROWS_IN_TASK = 2048, TASKS_IN_ROUND = 32 };

struct search {
    const RichTextLines *text;
    const struct td_pattern *pattern;
    const char *regex;
    struct td_hit from;
    bool backward;
    bool only_special;    /* no finite number can match */
    uint64_t start, rows; /* of this round, counted in the direction of the search */
    struct td_hit hits[TASKS_IN_ROUND];
    atomic_size_t last_needed; /* the first task with a hit */
    atomic_bool ended;         /* a streamed text has run out */
};

enum td_match td_line_find(const struct td_line *line, const struct td_pattern *pattern, size_t from, size_t span[2])
{
    size_t length = TD_MIN(line->text.length, line->extras_from);
    enum td_match match;
    while ((match = td_pattern_find(pattern, td_buffer_text(&line->text), length, from, span)) == TD_MATCH &&
           span[1] <= span[0])
        from = TD_MAX(from, span[0]) + 1;
    return match;
}

static bool too_costly(const struct search *search, struct td_error *err)
{
    return td_fail(err, "the pattern \"%s\" takes too long to match", search->regex);
}

static bool search_line(const struct search *search, const struct td_line *line, uint64_t row, struct td_hit *hit,
                        struct td_error *err)
{
    const struct td_hit *from = &search->from;
    size_t span[2] = { 0, 0 };
    enum td_match match;
    while ((match = td_line_find(line, search->pattern, span[1], span)) == TD_MATCH) {
        struct td_hit candidate = { true, false, row, span[0], span[1], TD_NOWHERE };
        for (size_t i = line->cells.count; i--;)
            if (line->cells.items[i].end > span[0] && line->cells.items[i].begin < span[1])
                candidate.flat = line->cells.items[i].flat;
        int order = from->omitted ? TD_ORDER(candidate.flat, from->flat) : TD_ORDER(candidate.begin, from->begin);
        if (from->found && row == from->row && (search->backward ? order >= 0 : order <= 0))
            continue;
        *hit = candidate;
        if (!search->backward)
            break;
    }
    return match != TD_MATCH_TOO_COSTLY || too_costly(search, err);
}

static bool search_some_rows(void *context, size_t task, struct td_error *err)
{
    struct search *search = context;
    struct td_hit *hit = &search->hits[task];
    struct td_line line = { 0 };
    bool ok = true;
    uint64_t end = TD_MIN((task + 1) * ROWS_IN_TASK, search->rows);
    for (uint64_t i = task * ROWS_IN_TASK;
         ok && i < end && !hit->found && task <= search->last_needed && !search->ended; i++) {
        uint64_t row = search->backward ? search->start - i : search->start + i;
        ok = td_job_poll(err) && rich_text_render(search->text, row, &line, err) &&
             search_line(search, &line, row, hit, err);
        if (line.past_end)
            search->ended = true;
    }
    if (hit->found && task < search->last_needed)
        search->last_needed = task;
    td_line_free(&line);
    return ok;
}

static bool search_rows(struct search *search, struct td_hit *hit, struct td_error *err)
{
    const RichTextLines *text = search->text;
    bool one_thread = text->rows == TD_ROWS_UNKNOWN || (text->tensor && text->tensor->source->sequential);
    search->start = search->from.found ? TD_MIN(search->from.row, text->rows - 1)
                    : search->backward ? text->rows - 1
                                       : 0;
    uint64_t total = !text->rows ? 0 : search->backward ? search->start + 1 : text->rows - search->start;
    for (uint64_t done = 0; done < total && !hit->found && !search->ended; done += search->rows) {
        search->rows = TD_MIN(total - done, (uint64_t)ROWS_IN_TASK * (one_thread || !done ? 1 : TASKS_IN_ROUND));
        search->last_needed = TASKS_IN_ROUND;
        memset(search->hits, 0, sizeof search->hits);
        if (!td_parallel_quietly(TD_CEIL_DIV(search->rows, ROWS_IN_TASK), search_some_rows, search, err))
            return false;
        for (size_t task = TASKS_IN_ROUND; task--;)
            if (search->hits[task].found)
                *hit = search->hits[task];
        search->start += search->backward ? -search->rows : search->rows;
        td_job_progress(done, total);
    }
    return true;
}

static bool is_in_text(const RichTextLines *text, uint64_t flat)
{
    uint64_t row;
    bool omitted = false;
    struct td_error ignored;
    if (text->view == TD_VIEW_TENSOR)
        return !td_element_is_elided(&text->tensor->shape, flat);
    return text->type->find(text, flat, &row, &omitted, &ignored) && !omitted;
}

/* A part's result is the position plus one. */
static bool search_chunk(struct td_chunk *chunk, struct td_error *err)
{
    const struct search *search = chunk->context;
    const struct td_tensor *tensor = search->text->tensor;
    if (search->only_special && td_all_finite(tensor->dtype, chunk->elements, chunk->count))
        return true;
    struct td_buffer string = { 0 };
    bool ok = true;
    for (size_t k = 0; ok && k < chunk->count && !chunk->enough; k++) {
        size_t i = search->backward ? chunk->count - 1 - k : k, span[2];
        enum td_match match = TD_NO_MATCH;
        if (chunk->elements) {
            const char *element = (const char *)chunk->elements + i * tensor->dtype->size;
            struct td_word word;
            td_number_into(tensor->dtype, element, &word);
            match = td_pattern_find(search->pattern, word.text, word.length, 0, span);
        } else if ((ok = td_element_text(tensor, chunk->first + i, TD_LONGEST_STRING, &string, err))) {
            match = td_pattern_find(search->pattern, string.data, string.length, 0, span);
        }
        if (match == TD_MATCH_TOO_COSTLY)
            ok = too_costly(search, err);
        chunk->enough = match == TD_MATCH && span[1] > span[0] && !is_in_text(search->text, chunk->first + i);
        if (chunk->enough)
            *(uint64_t *)chunk->result = chunk->first + i + 1;
    }
    td_buffer_free(&string);
    return ok;
}

/* How many elements come before a hit. One that lies in none is before or after them all. */
static uint64_t elements_before(const RichTextLines *text, struct td_hit hit)
{
    if (hit.flat != TD_NOWHERE)
        return hit.flat;
    return hit.row + 1 < text->rows || (hit.row == text->first_value_row && hit.begin < strlen("array("))
               ? 0
               : text->tensor->count;
}

/* Replaces `hit` by an elided element between the start of the search and it, if one matches. */
static bool search_elided(struct search *search, struct td_hit *hit, struct td_error *err)
{
    const RichTextLines *text = search->text;
    struct td_hit low = search->backward ? *hit : search->from, high = search->backward ? search->from : *hit;
    uint64_t after = 0;
    struct td_chunk_pass pass = {
        .tensor = text->tensor, .backward = search->backward, .visit = search_chunk, .context = search
    };
    pass.first = low.found ? elements_before(text, low) + (low.flat != TD_NOWHERE) : 0;
    pass.end = high.found ? elements_before(text, high) : text->tensor->count;
    pass.result_size = sizeof after;
    pass.merge = td_merge_counts;
    pass.total = &after;
    search->only_special =
        td_is_inexact(text->tensor->dtype) && td_word_in(search->regex, "nan inf -inf nan|inf inf|nan");
    if (pass.first < pass.end && !td_for_each_chunk(&pass, err))
        return false;
    if (after)
        *hit = (struct td_hit){ .found = true, .flat = after - 1 };
    return !after || text->type->find(text, hit->flat, &hit->row, &hit->omitted, err);
}

/* A list's rows may be folded away and its names shortened, so the names themselves are searched. */
static bool search_names(const struct search *search, struct td_hit *hit, struct td_error *err)
{
    td_id from = search->from.found ? (td_id)search->from.flat : TD_NO_ID, found;
    if (!td_listing_search(search->text, search->pattern, from, search->backward, &found, err))
        return false;
    if (found != TD_NO_ID)
        *hit = (struct td_hit){ .found = true, .omitted = true, .flat = found };
    return true;
}

bool td_search(const RichTextLines *text, const char *regex, struct td_hit from, bool backward, struct td_hit *hit,
               struct td_error *err)
{
    struct td_pattern *pattern = td_pattern_new(regex, TD_ANYWHERE, err);
    struct search search = { .text = text, .pattern = pattern, .regex = regex, .from = from, .backward = backward };
    *hit = (struct td_hit){ .flat = TD_NOWHERE };
    td_job_label("searching");
    bool ok = pattern &&
              (text->view == TD_VIEW_LIST ? search_names(&search, hit, err) : search_rows(&search, hit, err)) &&
              (!text->elided || search_elided(&search, hit, err));
    td_pattern_free(pattern);
    return ok;
}
