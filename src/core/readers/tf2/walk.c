/* Walking a file of records on several threads.
 *
 * Each thread reads a part of the file, guesses where its first record starts, and verifies the row of records from
 * there. The walk itself goes on in order. It relies on a row only if it arrives at its very start, and leaves all else
 * to td_records_next(), so neither a wrong guess nor the number of threads can change what it finds. */
#include "core/readers/tf2/walk.h"

#include "core/job.h"
#include "core/relay.h"

enum {
    PART_SIZE = 128 << 10,
    OVERLAP = 4 << 10, /* read past a part for its last record, and searched for its first */
    PARTS_IN_ROUND = 512,
};

struct part {
    uint64_t start, length; /* of `bytes` in the file */
    uint64_t row, row_end;  /* the verified records that have not been walked */
    uint8_t bytes[PART_SIZE + OVERLAP];
};

struct round {
    const struct td_records_walk *walk;
    uint64_t start;
    _Atomic uint64_t reached;
    enum td_framing ending;
};

/* A read that fails leaves the row empty, and the walk then meets the fault itself. */
static void prepare(void *context, size_t index, void *room)
{
    const struct round *round = context;
    const struct td_records *records = round->walk->records;
    struct part *part = room;
    struct td_error ignored;
    part->row = part->row_end = part->start = round->start + index * PART_SIZE;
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
    part->row += first;
    part->row_end = part->row + td_records_sound_length(part->bytes + first, part->length - first, PART_SIZE - first);
}

static struct td_wire take_from_row(struct td_records *records, struct part *part)
{
    uint64_t length, payload = part->row + TD_RECORD_HEAD;
    memcpy(&length, part->bytes + (part->row - part->start), sizeof length);
    records->start = part->row;
    records->mark.offset = part->row = payload + length + TD_RECORD_TAIL;
    records->mark.lost = records->window.failed = false;
    records->window.data = part->bytes;
    records->window.start = part->start;
    records->window.length = part->length;
    return (struct td_wire){ &records->window, payload, payload + length };
}

static bool finish(void *context, size_t index, void *room)
{
    struct round *round = context;
    const struct td_records_walk *walk = round->walk;
    struct td_records *records = walk->records;
    struct part *part = room;
    enum td_framing outcome = TD_RECORD_GOOD;
    while (outcome < TD_RECORDS_END && records->mark.offset < part->start + PART_SIZE) {
        struct td_wire payload;
        if (records->mark.offset == part->row && part->row < part->row_end) {
            payload = take_from_row(records, part);
            outcome = TD_RECORD_GOOD;
        } else {
            outcome = td_records_next(records, &payload);
        }
        if (outcome < TD_RECORDS_END && !walk->visit(walk->context, outcome, &payload))
            outcome = TD_RECORDS_STOPPED;
    }
    records->window.length = 0; /* it may show the part, which is about to be reused */
    round->reached = records->mark.offset;
    if (outcome >= TD_RECORDS_END)
        round->ending = outcome;
    return outcome < TD_RECORDS_END;
}

enum td_framing td_records_walk(const struct td_records_walk *walk)
{
    struct td_records *records = walk->records;
    uint64_t begun_at = records->mark.offset;
    enum td_framing ending = TD_RECORD_GOOD;
    while (ending == TD_RECORD_GOOD && records->mark.offset < records->end) {
        struct round round = { walk, records->mark.offset, records->mark.offset, TD_RECORD_GOOD };
        size_t parts = TD_MIN(TD_CEIL_DIV(records->end - round.start, PART_SIZE), PARTS_IN_ROUND);
        struct td_relay relay = { parts, &round, sizeof(struct part), prepare, finish };
        ending = td_relay_run(&relay, records->window.err) ? round.ending : TD_RECORDS_STOPPED;
        td_job_progress(walk->bytes_done + (records->mark.offset - begun_at), walk->bytes_due);
    }
    return ending == TD_RECORD_GOOD ? TD_RECORDS_END : ending;
}
