/* The files that hold a process's datums: opening them, and walking a segment. */
#include "core/readers/trace/trace.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

char *td_trace_path(const struct trace_process *process, const char *name, uint32_t number)
{
    return td_sprintf(number == TRACE_UNNUMBERED ? "%s/%s" : "%s/%s-%" PRIu32, process->folder, name, number);
}

char *td_trace_segment_path(const struct trace_segment *segment)
{
    return segment->is_watch ? td_trace_path(segment->process, "watch", TRACE_UNNUMBERED)
                             : td_trace_path(segment->process, "ops", segment->number);
}

struct td_bytes *td_trace_open(struct trace *trace, char *path, uint64_t size, struct td_error *err)
{
    struct td_bytes **kept = &trace->open_files[td_hash(path, strlen(path), 0) % TRACE_OPEN_FILES];
    struct td_bytes *file = td_bytes_open_kept(kept, &trace->lock, path, size, err);
    free(path);
    return file;
}

struct trace_segment_facts td_trace_check_segment(struct trace_segment *segment)
{
    struct trace *trace = segment->process->trace;
    struct trace_segment_facts facts = td_trace_facts(segment);
    if ((facts.flags & (TRACE_CLOSED | TRACE_DROPPED)) != TRACE_CLOSED || !facts.datums)
        return facts;
    struct stat status;
    char *path = td_trace_segment_path(segment);
    bool found = stat(path, &status) == 0;
    if (!found && errno == ENOENT && !segment->is_watch) {
        pthread_mutex_lock(&trace->lock);
        facts.flags = segment->facts.flags |= TRACE_DROPPED;
        pthread_mutex_unlock(&trace->lock);
    } else if (!found || (uint64_t)status.st_size < facts.offset + facts.length) {
        td_dump_damage(trace->dump, path, "%s: the file is %s", path, found ? "cut short" : "missing or unreadable");
    }
    free(path);
    return facts;
}

struct walking {
    struct trace_segment *segment;
    struct trace_segment_walk *walk;
    struct trace_visit visit;
};

/* A stop can only come from reading the sites. The datums before it have been visited, and are skipped next time. */
static bool visit_block(void *context, const struct trace_block *block, struct td_error *err)
{
    struct walking *walking = context;
    struct trace_segment_walk *walk = walking->walk;
    struct trace_process *process = walking->segment->process;
    struct trace_visit *visit = &walking->visit;
    if (walk->visit_other && !walk->visit_other(walk->context, block, err))
        return false;
    for (; block->kind == 'D' && walk->into_block < block->size; walk->into_block += visit->entry.size) {
        visit->offset = block->start + TRACE_BLOCK_HEAD + walk->into_block;
        if (walk->position >> TRACE_POSITION_BITS || visit->offset >> TRACE_OFFSET_BITS)
            return td_fail(err, "its segment is past the limit of %d datums", 1 << TRACE_POSITION_BITS);
        if (!td_trace_parse_entry(block->payload + walk->into_block, block->size - walk->into_block, &visit->entry,
                                  err) ||
            !(visit->site = td_trace_site(process, visit->entry.site, err)))
            return false;
        visit->entry.stats.dtype = process->dtypes[visit->entry.dtype_code];
        visit->position = walk->position++;
        walk->visit(walk->context, visit);
    }
    walk->into_block = 0;
    return true;
}

/* An open segment's file may be yet to come, and a closed one's may have been dropped just now. */
static void note_unopened(struct trace_segment *segment, const struct td_error *err)
{
    char *path = td_trace_segment_path(segment);
    struct stat status;
    if (stat(path, &status) == 0)
        td_dump_damage(segment->process->trace->dump, path, "%s", err->message);
    else
        td_trace_check_segment(segment);
    free(path);
}

bool td_trace_walk_segment(struct trace_segment *segment, struct trace_segment_walk *walk, struct td_error *err)
{
    struct trace *trace = segment->process->trace;
    struct trace_segment_facts facts = td_trace_facts(segment);
    uint64_t end = segment->is_watch ? facts.offset + facts.length : 0;
    if (facts.flags & TRACE_DROPPED || (segment->is_watch && !facts.length))
        return true;
    struct td_bytes *file = td_trace_open(trace, td_trace_segment_path(segment), end ? end : UINT64_MAX, err);
    if (!file && !td_error_is_stop(err))
        note_unopened(segment, err);
    if (!file)
        return !td_error_is_stop(err);
    struct walking walking = { segment, walk, .visit.segment = segment };
    walk->mark.offset = segment->is_watch ? TD_MAX(walk->mark.offset, facts.offset) : walk->mark.offset;
    bool ok =
        td_trace_walk(&(struct trace_walk){ trace->dump, file, &walk->mark, end, true, visit_block, &walking }, err);
    if (ok && facts.flags & TRACE_CLOSED && walk->position < facts.datums && !walk->mark.broken)
        td_dump_damage(trace->dump, file->path, "%s: the file is cut short: step %" PRIu32 " lacks %" PRIu32 " datums",
                       file->path, segment->run, facts.datums - walk->position);
    td_bytes_unref(file);
    return ok;
}

bool td_trace_read_entry(struct trace *trace, const struct td_datum *datum, struct trace_entry *entry, char **bytes,
                         struct td_error *err)
{
    struct trace_segment *segment = trace_segment_of(trace, datum);
    uint64_t offset = datum->offset & ((1ULL << TRACE_OFFSET_BITS) - 1), size = datum->bytes;
    struct td_bytes *file = td_trace_open(trace, td_trace_segment_path(segment), offset + size, err);
    *bytes = file ? td_bytes_load(file, offset, size, err) : NULL;
    bool ok = *bytes && ((td_trace_parse_entry((const uint8_t *)*bytes, size, entry, err) && entry->size == size) ||
                         td_fail(err, "%s: the file has changed since it was indexed", file->path));
    if (ok)
        entry->stats.dtype = segment->process->dtypes[entry->dtype_code];
    td_bytes_unref(file);
    return ok;
}

bool td_trace_was_dropped(struct trace *trace, const struct td_datum *datum)
{
    return td_trace_check_segment(trace_segment_of(trace, datum)).flags & TRACE_DROPPED;
}
