/* Writing, copying and opening TensorFlow 2 dumps, for the tests of their reader. */
#pragma once

#include "core/base/buffer.h"
#include "core/dump/dump.h"
#include "core/dump/timeline.h"
#include "support/support.h"

#define TRACES "graph_execution_traces"

enum mode { NO_TENSOR = 1, CURT_HEALTH, CONCISE_HEALTH, FULL_HEALTH, SHAPE, FULL_TENSOR = 7 };

/* A summary's vector, as a pointer and a length. */
#define SUMMARY(...) (const double[]){ __VA_ARGS__ }, TD_COUNT(((const double[]){ __VA_ARGS__ }))

/* Appends to one file set. Each event is a microsecond later than the last, unless the clock is stopped. */
struct writer {
    const char *folder, *name;
    int64_t time;
    bool clock_stopped;
};

void put_number(struct td_buffer *message, uint32_t field, uint64_t number);
void put_text(struct td_buffer *message, uint32_t field, const char *text);
void put_doubles(struct td_buffer *message, uint32_t field, const double *values, size_t count);
void put_record(struct td_buffer *file, const void *payload, size_t length);

/* `name` is "SECONDS.HOST". The set has an outermost graph with the id "root". */
struct writer start_set(const char *folder, const char *name, const char *run_id);
void write_bytes(const struct writer *writer, const char *suffix, const void *bytes, size_t length);
/* Frees `body`. */
void write_event(struct writer *writer, const char *suffix, uint32_t kind, struct td_buffer *body);
/* `ops` and `traces` are names between spaces. The trace of a name that begins with "bad" says that it is. */
void write_graph(struct writer *writer, const char *id, const char *name, const char *outer, const char *ops);
void write_traces(struct writer *writer, const char *graph, const char *traces);
void write_summary(struct writer *writer, const char *op, enum mode mode, const double *values, size_t count);
/* A call has no outputs, and an eager op has one. */
void write_call(struct writer *writer, const char *graph);
void write_eager(struct writer *writer, const char *op, bool bad);

/* The contents of the file with that suffix in a fixture. */
struct td_buffer read_fixture(const char *fixture, const char *suffix);
/* Copies a fixture as the set "1.host". */
struct writer copy_fixture(const char *fixture, const char *folder);
void replace_file(const struct writer *writer, const char *suffix, const void *bytes, size_t length);
void remove_file(const struct writer *writer, const char *suffix);
/* As if it had last been written to an hour ago. */
void age_file(const struct writer *writer, const char *suffix);
void age_set(const struct writer *writer);
extern const char *const suffixes[6];

/* An open dump and its latest timeline. */
struct view {
    struct td_dump *dump;
    struct td_timeline *timeline;
    struct td_buffer text; /* behind the strings that are returned below */
};

struct view open_view(const char *path, bool follow);
void refresh_view(struct view *view);
void close_view(struct view *view);
td_id dump_of(struct view *view, const char *name, uint32_t number);
/* All of them, a line each. */
const char *problems_of(struct view *view);
/* The names of the nodes in time order, as in "a b | a b". */
const char *runs_of(struct view *view);
