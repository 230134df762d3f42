/* Writing JSON as a stream, with exact 64-bit integers and doubles. Each `key` is NULL inside an array. */
#pragma once

#include "core/dump/timeline.h"
#include "core/io/output.h"

struct td_json {
    struct td_output *output;
    bool needs_comma;
};

/* `bracket` is '{' or '[', then '}' or ']'. */
void td_json_open(struct td_json *json, const char *key, char bracket);
void td_json_close(struct td_json *json, char bracket);
void td_json_null(struct td_json *json, const char *key);
void td_json_bool(struct td_json *json, const char *key, bool value);
void td_json_uint(struct td_json *json, const char *key, uint64_t value);
void td_json_uint_if(struct td_json *json, const char *key, bool known, uint64_t value);
/* Values that are not finite become "nan", "inf" and "-inf". */
void td_json_real(struct td_json *json, const char *key, double value);
void td_json_real_if(struct td_json *json, const char *key, bool known, double value);
/* NULL is null. Bytes that are not UTF-8 become U+FFFD. */
void td_json_string(struct td_json *json, const char *key, const char *text);
void td_json_uints(struct td_json *json, const char *key, const uint64_t *values, size_t count);
void td_json_value(struct td_json *json, const char *key, const struct td_dtype *dtype, struct td_value value);
/* The index of a row-major position; null for TD_NOWHERE. */
void td_json_index(struct td_json *json, const char *key, const struct td_shape *shape, uint64_t flat);
bool td_json_element(struct td_json *json, const char *key, const struct td_tensor *tensor, uint64_t flat,
                     struct td_error *err);
/* All the values, flat; null without a tensor. */
bool td_json_values(struct td_json *json, const char *key, const struct td_tensor *tensor, struct td_error *err);

/* These add keys to the object that is open. */
void td_json_stats_keys(struct td_json *json, const struct td_stats *stats);
void td_json_datum_keys(struct td_json *json, const struct td_timeline *timeline, td_id id);
/* The key "source". */
void td_json_source(struct td_json *json, struct td_dump *dump, uint32_t stack);

/* A datum as an object, null for TD_NO_ID. If `with_stats` it is measured first, and a damaged one has nulls. */
bool td_json_datum(struct td_json *json, const char *key, struct td_dump *dump, td_id id, bool with_stats,
                   struct td_error *err);
bool td_json_datums(struct td_json *json, const char *key, struct td_dump *dump, const td_id *ids, size_t count,
                    bool with_stats, struct td_error *err);
/* {"key": ..., "value": ...}, for keys that come from a dump. */
void td_json_pair(struct td_json *json, const char *key, const char *value);
void td_json_edge_keys(struct td_json *json, const struct td_edge *edge, bool control);
