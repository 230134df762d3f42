/* What only a recorder's trace can tell, as its reader gives it. */
#include "core/dump/dump_private.h"

void td_dump_journal(struct td_dump *dump, uint32_t rank, struct td_journal *out)
{
    td_journal_free(out);
    dump->reader->journal->journal(dump->reader_state, rank, out);
}

void td_journal_free(struct td_journal *journal)
{
    free(journal->harms.items);
    free(journal->notes.items);
    free(journal->steps.items);
    free(journal->command.items);
    *journal = (struct td_journal){ 0 };
}

bool td_dump_harm_datums(struct td_dump *dump, const struct td_harm *harm, struct td_harm_datums *out,
                         struct td_error *err)
{
    *out = (struct td_harm_datums){ .overflow = TD_NO_ID, .absorber = TD_NO_ID };
    return dump->reader->journal->harm_datums(dump->reader_state, harm, out, err);
}

bool td_datum_provenance(struct td_dump *dump, td_id id, bool whole, struct td_provenance *out)
{
    out->edges.count = 0;
    *out = (struct td_provenance){ .edges = out->edges, .forward = TD_NO_ID };
    return dump->reader->journal->provenance(dump->reader_state, td_datum(dump, id), whole, out);
}

bool td_datum_fingerprint(struct td_dump *dump, td_id id, struct td_fingerprint *out, struct td_error *err)
{
    return dump->reader->journal->fingerprint(dump->reader_state, td_datum(dump, id), out, err);
}

bool td_run_watch_record(struct td_dump *dump, uint32_t rank, uint32_t run, td_watch_record *out, struct td_error *err)
{
    out->count = 0;
    return dump->reader->journal->watch_record(dump->reader_state, rank, run, out, err);
}

bool td_series_history(struct td_dump *dump, const struct td_series *series, td_ids *out, struct td_error *err)
{
    return dump->reader->journal->history(dump->reader_state, series, out, err);
}

bool td_dump_verify(struct td_dump *dump, struct td_error *err)
{
    return dump->reader->journal->verify(dump->reader_state, err);
}

const struct td_graph *td_timeline_call_graph(const struct td_timeline *timeline, struct td_error *err)
{
    return timeline->dump->reader->journal->call_graph(timeline->dump->reader_state, timeline, err);
}

bool td_dump_rank_status(struct td_dump *dump, uint32_t rank, struct td_rank_status *out, struct td_error *err)
{
    *out = (struct td_rank_status){ TD_PROCESS_MISSING };
    return dump->reader->journal->rank_status(dump->reader_state, rank, out, err);
}

bool td_dump_collectives(struct td_dump *dump, uint32_t rank, uint32_t first_run, td_collectives *out,
                         struct td_error *err)
{
    return dump->reader->journal->collectives(dump->reader_state, rank, first_run, out, err);
}

struct td_datum_address td_datum_address(struct td_dump *dump, td_id id)
{
    return dump->reader->journal->address(dump->reader_state, td_datum(dump, id));
}

td_id td_dump_datum_at(struct td_dump *dump, struct td_datum_address address)
{
    return dump->reader->journal->datum_at(dump->reader_state, address);
}
