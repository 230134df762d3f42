/* The framing of a TFRecord file: a length and a payload, each followed by its checksum. */
#pragma once

#include "core/base/byte_order.h"
#include "core/readers/protobuf/wire.h"

enum { TD_RECORD_HEAD = 12, TD_RECORD_TAIL = 4 };

/* How far a file has been read. Keep it between walks, and only new bytes are read. A zeroed one is at the start. */
struct td_records_mark {
    uint64_t offset;
    uint64_t searched_to; /* a damaged record that starts before this is skipped whole, which keeps the work linear */
    bool lost;            /* looking for the next record after damage */
};

/* One walk. Set the first four fields and zero the rest. */
struct td_records {
    struct td_window window; /* its `bytes` and `err` */
    struct td_records_mark mark;
    uint64_t end;   /* read no further; at most the size of the bytes */
    bool growing;   /* the file is being written, so what follows an unfinished record's start is part of it */
    uint64_t start; /* of the record or the damage last returned */
    uint8_t *chunk;
    uint64_t chunk_start, chunk_length;
};

enum td_framing {
    TD_RECORD_GOOD,
    TD_RECORD_BAD,      /* exactly one record was skipped */
    TD_RECORDS_LOST,    /* any number may have been */
    TD_RECORDS_END,     /* this and the next two end the walk */
    TD_RECORDS_CUT,     /* the mark stays at the unfinished record */
    TD_RECORDS_STOPPED, /* by a cancel or a failed read */
};

/* Steps to the next record, and verifies it through a buffer of fixed size. `payload` is set for a good one; every
 * other outcome but the end fills the error. A fault left in the window is forgotten. */
enum td_framing td_records_next(struct td_records *records, struct td_wire *payload);
void td_records_close(struct td_records *records);

/* Of the payload. */
static inline uint64_t td_record_length(const uint8_t *head)
{
    return td_load_le(head, sizeof(uint64_t));
}

/* Verified records in memory: those at [at, end) of the file. */
struct td_records_batch {
    const uint8_t *bytes;
    uint64_t at, end;
};

static inline void td_records_batch_step(struct td_records_batch *batch)
{
    uint64_t size = TD_RECORD_HEAD + td_record_length(batch->bytes) + TD_RECORD_TAIL;
    batch->bytes += size;
    batch->at += size;
}

/* Whether `bytes` begin with the valid head of a record whose payload is at most `longest`. */
bool td_record_starts(const uint8_t *bytes, size_t size, uint64_t longest);
/* The length of the batch of whole, valid records that `bytes` begin with. It ends once it reaches `enough`. */
size_t td_records_valid_length(const uint8_t *bytes, size_t size, size_t enough, uint32_t *records);
/* The checksum as it is stored. */
uint32_t td_record_checksum(const void *bytes, size_t length);
