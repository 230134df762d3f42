/* Walking a file of records on several threads.
 *
 * Each thread reads a part of the file, guesses where its first record starts, and verifies the batch of records from
 * there. The walk itself goes on in order. It relies on a batch only if it arrives at its very start, and leaves all
 * else to td_records_next(), so neither a wrong guess nor the number of threads can change what it finds. */
#include "core/readers/tensorflow/v2/parallel_records.h"

#include "core/base/job.h"
#include "core/base/pipeline.h"

enum {
    PART_SIZE = 256 << 10,
    OVERLAP = 4 << 10, /* read past a part for its last record, and searched for its first */
    PARTS_IN_ROUND = 256,
};

struct part {
    uint64_t start, length;        /* of `bytes` in the file */
    struct td_records_batch batch; /* what has not been walked of it */
    uint8_t bytes[PART_SIZE + OVERLAP];
};

struct round {
    const struct td_records_walk *walk;
    uint64_t start;
    _Atomic uint64_t reached;
    enum td_framing ending;
};

/* A read that fails leaves the batch empty, and the walk then meets the fault itself. */
static void prepare(void *context, size_t index, void *room)
{
    const struct round *round = context;
    const struct td_records *records = round->walk->records;
    struct part *part = room;
    struct td_error ignored;
    part->batch = (struct td_records_batch){ 0 };
    part->start = round->start + index * PART_SIZE;
    part->length = TD_MIN(sizeof part->bytes, records->end - part->start);
    size_t searched = TD_MIN(OVERLAP, part->length), first = 0;
    if (round->reached >= part->start + PART_SIZE ||
        !td_bytes_read(records->window.bytes, part->start, part->bytes, searched, &ignored))
        return;
    while (first < searched && !td_record_starts(part->bytes + first, searched - first, PART_SIZE))
        first++;
    if (first == searched || !td_bytes_read(records->window.bytes, part->start + searched, part->bytes + searched,
                                            part->length - searched, &ignored))
        return;
    uint32_t count;
    size_t valid = td_records_valid_length(part->bytes + first, part->length - first, PART_SIZE - first, &count);
    if (round->walk->expect)
        round->walk->expect(round->walk->context, count);
    part->batch = (struct td_records_batch){ part->bytes + first, part->start + first, part->start + first + valid };
}

static bool visit_first_of_batch(const struct td_records_walk *walk, struct part *part)
{
    struct td_records *records = walk->records;
    records->start = part->batch.at;
    td_records_batch_step(&part->batch);
    records->mark.offset = part->batch.at;
    records->window.failed = false;
    records->window.data = part->bytes;
    records->window.start = part->start;
    records->window.length = part->length;
    struct td_wire payload = { &records->window, records->start + TD_RECORD_HEAD, part->batch.at - TD_RECORD_TAIL };
    return walk->visit(walk->context, TD_RECORD_GOOD, &payload);
}

static enum td_framing walk_batch(const struct td_records_walk *walk, struct part *part)
{
    walk->records->mark.lost = false;
    while (part->batch.at < part->batch.end) {
        uint64_t before = part->batch.at;
        if (walk->visit_batch && !walk->visit_batch(walk->context, &part->batch))
            return TD_RECORDS_STOPPED;
        if (part->batch.at == before && !visit_first_of_batch(walk, part))
            return TD_RECORDS_STOPPED;
    }
    walk->records->mark.offset = part->batch.end;
    return TD_RECORD_GOOD;
}

static enum td_framing walk_one(const struct td_records_walk *walk)
{
    struct td_wire payload;
    enum td_framing outcome = td_records_next(walk->records, &payload);
    return outcome >= TD_RECORDS_END || walk->visit(walk->context, outcome, &payload) ? outcome : TD_RECORDS_STOPPED;
}

static bool finish(void *context, size_t index, void *room)
{
    struct round *round = context;
    struct td_records *records = round->walk->records;
    struct part *part = room;
    enum td_framing outcome = TD_RECORD_GOOD;
    while (outcome < TD_RECORDS_END && records->mark.offset < part->start + PART_SIZE) {
        bool at_batch = records->mark.offset == part->batch.at && part->batch.at < part->batch.end;
        outcome = at_batch ? walk_batch(round->walk, part) : walk_one(round->walk);
    }
    records->window.length = 0; /* it may show the part, which is about to be reused */
    round->reached = records->mark.offset;
    if (outcome >= TD_RECORDS_END)
        round->ending = outcome;
    return outcome < TD_RECORDS_END;
}

/* These two return TD_RECORD_GOOD if the walk goes on. */
static enum td_framing walk_round(const struct td_records_walk *walk)
{
    struct td_records *records = walk->records;
    struct round round = { walk, records->mark.offset, records->mark.offset, TD_RECORD_GOOD };
    size_t parts = TD_MIN(TD_CEIL_DIV(records->end - round.start, PART_SIZE), PARTS_IN_ROUND);
    struct td_pipeline pipeline = { parts, &round, sizeof(struct part), prepare, finish };
    return td_pipeline_run(&pipeline, records->window.err) ? round.ending : TD_RECORDS_STOPPED;
}

/* Walks a part's worth on this thread. Long records form no batches, so for them a round would only read twice. */
static enum td_framing walk_sample(const struct td_records_walk *walk, bool *records_are_short)
{
    uint64_t start = walk->records->mark.offset, count = 0;
    for (; walk->records->mark.offset < start + PART_SIZE; count++) {
        enum td_framing outcome = walk_one(walk);
        if (outcome >= TD_RECORDS_END)
            return outcome;
    }
    *records_are_short = walk->records->mark.offset - start <= count * (OVERLAP / 2);
    return TD_RECORD_GOOD;
}

enum td_framing td_records_walk(const struct td_records_walk *walk)
{
    struct td_records *records = walk->records;
    uint64_t start = records->mark.offset;
    bool round_is_next = records->end <= start + PART_SIZE;
    enum td_framing outcome = TD_RECORD_GOOD;
    while (outcome == TD_RECORD_GOOD && records->mark.offset < records->end) {
        bool is_round = round_is_next;
        round_is_next = false;
        outcome = is_round ? walk_round(walk) : walk_sample(walk, &round_is_next);
        td_job_progress(walk->bytes_done + (records->mark.offset - start), walk->bytes_due);
    }
    return outcome == TD_RECORD_GOOD ? TD_RECORDS_END : outcome;
}
