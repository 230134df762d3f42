/* A trace of two processes. The input is a row of pieces: a byte that picks the file, two of length, and a block's kind
 * and payload. A piece is framed with a true checksum, so that it is parsed, unless its first byte has RAW set. */
#include "core/analysis/diagnosis/diagnosis.h"
#include "core/analysis/drift.h"
#include "core/analysis/trend.h"
#include "core/analysis/unmatched.h"
#include "core/base/byte_order.h"
#include "core/dump/datum_stats.h"
#include "core/dump/watch.h"
#include "core/tensor/kernels/kernels.h"
#include "fuzz.h"

#include <sys/stat.h>

enum { PIECE_HEAD = 3, RAW = 0x80, PROCESSES = 2, MOST_RUNS = 3, MOST_DATUMS = 64 };

/* make_fixture.py numbers them in the same order. */
static const char *const names[] = { "index", "sites",         "watch",         "values",  "ops-0",
                                     "ops-2", "collectives-0", "collectives-2", "values-2" };

static void add_piece(struct td_buffer *file, uint8_t flags, const uint8_t *block, uint32_t length)
{
    uint32_t frame[] = { length, td_kernels()->crc32c(0, block, length) };
    if (!(flags & RAW))
        td_buffer_add(file, frame, sizeof frame);
    td_buffer_add(file, block, length);
}

static void write_trace(const uint8_t *data, size_t size)
{
    static const char header[] = "TDTRACE\n\1\0\0";
    struct td_buffer files[PROCESSES * TD_COUNT(names)] = { 0 };
    for (size_t i = 0; i < TD_COUNT(files); i++)
        td_buffer_add(&files[i], header, sizeof header);
    for (size_t at = 0, length; size - at >= PIECE_HEAD; at += PIECE_HEAD + length) {
        length = TD_MIN(td_load_le(data + at + 1, 2), size - at - PIECE_HEAD);
        add_piece(&files[(data[at] & ~RAW) % TD_COUNT(files)], data[at], data + at + PIECE_HEAD, length);
    }
    for (size_t i = 0; i < TD_COUNT(files); i++) {
        char *folder = td_sprintf("%s/host-%zu", fuzz_folder(), i / TD_COUNT(names));
        char *name = td_sprintf("%s/%s", td_base_name(folder), names[i % TD_COUNT(names)]);
        mkdir(folder, S_IRWXU);
        fuzz_file(name, files[i].data, files[i].length);
        td_buffer_free(&files[i]);
        free(name);
        free(folder);
    }
}

static void exercise_run(struct td_dump *dump, uint32_t rank, uint32_t number)
{
    struct td_error err;
    struct td_run run;
    td_ids history = { 0 };
    if (!td_dump_run(dump, rank, number, &run, &err))
        return;
    td_timeline_call_graph(run.timeline, &err);
    for (uint32_t i = 0; i < TD_MIN(run.count, MOST_DATUMS); i++) {
        struct td_provenance provenance = { 0 };
        struct td_fingerprint fingerprint;
        struct td_tensor *tensor = td_datum_tensor(dump, run.ids[i], &err);
        exercise_tensor(tensor);
        td_tensor_unref(tensor);
        td_datum_known_stats(dump, run.ids[i]);
        td_datum_fingerprint(dump, run.ids[i], &fingerprint, &err);
        td_datum_provenance(dump, run.ids[i], true, &provenance);
        free(provenance.edges.items);
    }
    if (run.count)
        td_trend_points(dump, td_datum(dump, run.ids[run.count - 1])->series, &history, &err);
    free(history.items);
    td_timeline_unref(run.timeline);
}

static void exercise_job(struct td_dump *dump)
{
    struct td_error err;
    struct td_diagnosis diagnosis;
    struct td_drift drift;
    td_unmatched_list unmatched = { 0 };
    for (uint32_t rank = 0; rank < PROCESSES; rank++) {
        struct td_rank_status status;
        td_dump_rank_status(dump, rank, &status, &err);
        for (uint32_t number = 0; number < MOST_RUNS; number++)
            exercise_run(dump, rank, number);
    }
    td_diagnose(dump, &(struct td_question){ .about = TD_NO_ID, .whole = true }, &diagnosis, &err);
    td_find_drift(dump, &drift, &err);
    td_find_unmatched(dump, &unmatched, &err);
    td_dump_verify(dump, &err);
    td_unmatched_free(&unmatched);
    free(drift.ranks.items);
    td_diagnosis_free(&diagnosis);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct td_error err;
    write_trace(data, size);
    exercise_dump(fuzz_folder());
    struct td_dump *dump = td_dump_open(fuzz_folder(), false, &err);
    if (dump)
        exercise_job(dump);
    td_dump_unref(dump);
    return 0;
}
