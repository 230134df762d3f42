/* The dump's list of damage and warnings. */
#include "core/base/sort.h"
#include "core/base/text.h"
#include "core/dump/dump_private.h"

#include <sys/stat.h>
#include <time.h>

enum { MOST_KEPT = 10000, WRITER_PATIENCE_SECONDS = 60 };

static void note(struct td_dump *dump, struct td_problem problem, const char *topic, const char *format, va_list args)
{
    struct td_buffer text = { 0 };
    td_buffer_vprintf(&text, format, args);
    pthread_mutex_lock(&dump->lock);
    struct td_entry *entry = td_map_at(&dump->problems, topic, strlen(topic));
    if (!entry->pointer) {
        problem.serial = ++dump->problem_serial;
        entry->pointer = td_memdup(&problem, sizeof problem);
        dump->problem_counts[problem.damage]++;
    }
    struct td_problem *kept = entry->pointer;
    if (kept->text || dump->problem_counts[kept->damage] <= MOST_KEPT) {
        free(kept->text);
        kept->text = td_buffer_take(&text);
    }
    pthread_mutex_unlock(&dump->lock);
    td_buffer_free(&text);
}

#define NOTE(...) \
    va_list args; \
    va_start(args, format); \
    note(dump, (struct td_problem){ __VA_ARGS__ }, topic, format, args); \
    va_end(args)

void td_dump_damage(struct td_dump *dump, const char *topic, const char *format, ...)
{
    NOTE(.damage = true);
}

void td_dump_warn(struct td_dump *dump, const char *topic, const char *format, ...)
{
    NOTE(.damage = false);
}

static void free_problem(void *problem)
{
    free(((struct td_problem *)problem)->text);
    free(problem);
}

void td_dump_retract(struct td_dump *dump, const char *topic)
{
    pthread_mutex_lock(&dump->lock);
    struct td_entry *entry = td_map_find(&dump->problems, topic, strlen(topic));
    if (entry && entry->pointer) {
        dump->problem_counts[((struct td_problem *)entry->pointer)->damage]--;
        free_problem(entry->pointer);
        entry->pointer = NULL;
    }
    pthread_mutex_unlock(&dump->lock);
}

bool td_dump_awaits(const struct td_dump *dump, const char *path, const struct td_error *err)
{
    struct stat status;
    return dump->follow && err->kind == TD_CUT && stat(path, &status) == 0 &&
           time(NULL) - status.st_mtime < WRITER_PATIENCE_SECONDS;
}

static int compare_problems(const void *left, const void *right)
{
    const struct td_problem *a = left, *b = right;
    return a->damage == b->damage ? td_natural_order(a->text, b->text) : b->damage - a->damage;
}

void td_dump_problems(struct td_dump *dump, td_problems *out)
{
    pthread_mutex_lock(&dump->lock);
    for (size_t i = 0; i < dump->problems.capacity; i++) {
        const struct td_problem *problem = dump->problems.slots[i] ? dump->problems.slots[i]->pointer : NULL;
        if (problem && problem->text) {
            TD_PUSH(*out, *problem);
            TD_LAST(*out).text = td_strdup(problem->text);
        }
    }
    pthread_mutex_unlock(&dump->lock);
    TD_SORT_LIST(*out, compare_problems);
}

void td_problems_free(td_problems *problems)
{
    for (size_t i = 0; i < problems->count; i++)
        free(problems->items[i].text);
    free(problems->items);
}

size_t td_problem_file_length(const struct td_dump *dump, const struct td_problem *problem)
{
    const char *text = problem->text;
    const char *end = strstr(text + (td_starts(text, dump->path) ? strlen(dump->path) : 0), ": ");
    /* The longest start that is the name of a file wins. */
    for (const char *later = end; later && (later = strstr(later + 1, ": "));) {
        struct stat status;
        char *path = td_strndup(text, later - text);
        end = lstat(path, &status) == 0 ? later : end;
        free(path);
    }
    return end ? (size_t)(end - text) : 0;
}

uint64_t td_dump_damage_count(const struct td_dump *dump)
{
    return dump->problem_counts[true];
}

uint64_t td_dump_warning_count(const struct td_dump *dump)
{
    return dump->problem_counts[false];
}

void td_dump_free_problems(struct td_dump *dump)
{
    td_map_free(&dump->problems, free_problem);
}
