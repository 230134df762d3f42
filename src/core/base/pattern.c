#include "core/base/pattern.h"

#include "core/base/limits.h"
#include "core/base/text.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <pthread.h>
#include <stdio.h>

enum { GROUPS_KEPT = 16, MATCH_STEPS = 2000000 };

struct td_pattern {
    char *source;
    pcre2_code *code;
    pcre2_match_context *limits;
    bool jit;
};

/* The start of the pattern that td_pattern_matches() gave up on in this thread, or empty. */
static _Thread_local char given_up[80];

static pthread_key_t match_data_key;
static pthread_once_t match_data_once = PTHREAD_ONCE_INIT;

static void free_match_data(void *data)
{
    pcre2_match_data_free(data);
}

static void make_key(void)
{
    pthread_key_create(&match_data_key, free_match_data);
}

static pcre2_match_data *this_threads_match_data(void)
{
    static _Thread_local pcre2_match_data *data;
    if (!data) {
        pthread_once(&match_data_once, make_key);
        data = pcre2_match_data_create(GROUPS_KEPT, NULL);
        if (!data)
            td_out_of_memory();
        pthread_setspecific(match_data_key, data);
    }
    return data;
}

struct td_pattern *td_pattern_new(const char *source, enum td_anchor anchor, struct td_error *err)
{
    int problem;
    PCRE2_SIZE offset;
    uint32_t options = PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | (anchor == TD_AT_START ? PCRE2_ANCHORED : 0);
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)source, PCRE2_ZERO_TERMINATED, options, &problem, &offset, NULL);
    if (!code) {
        PCRE2_UCHAR cause[200];
        pcre2_get_error_message(problem, cause, sizeof cause);
        return td_fail_null(err, "bad pattern \"%s\": %s", source, (const char *)cause);
    }
    struct td_pattern *pattern = TD_NEW(struct td_pattern, .source = td_strdup(source), .code = code,
                                        .limits = pcre2_match_context_create(NULL));
    if (!pattern->limits)
        td_out_of_memory();
    pcre2_set_match_limit(pattern->limits, MATCH_STEPS);
    pattern->jit = pcre2_jit_compile(code, PCRE2_JIT_COMPLETE) == 0;
    return pattern;
}

bool td_pattern_optional(const char *source, enum td_anchor anchor, struct td_pattern **out, struct td_error *err)
{
    *out = NULL;
    if (!source || !*source)
        return true;
    *out = td_pattern_new(source, anchor, err);
    return *out;
}

void td_pattern_free(struct td_pattern *pattern)
{
    if (!pattern)
        return;
    pcre2_match_context_free(pattern->limits);
    pcre2_code_free(pattern->code);
    free(pattern->source);
    free(pattern);
}

enum td_match td_pattern_find(const struct td_pattern *pattern, const char *text, size_t length, size_t from,
                              size_t span[2])
{
    if (from > length)
        return TD_NO_MATCH;
    pcre2_match_data *data = this_threads_match_data();
    int result = (pattern->jit ? pcre2_jit_match : pcre2_match)(pattern->code, (PCRE2_SPTR)text, length, from, 0, data,
                                                                pattern->limits);
    if (result < 0)
        return result == PCRE2_ERROR_NOMATCH ? TD_NO_MATCH : TD_MATCH_TOO_COSTLY;
    const PCRE2_SIZE *found = pcre2_get_ovector_pointer(data);
    span[0] = found[0];
    span[1] = found[1];
    return TD_MATCH;
}

bool td_pattern_matches(const struct td_pattern *pattern, const char *text)
{
    size_t span[2];
    text = td_or(text, "");
    enum td_match match = *given_up ? TD_NO_MATCH : td_pattern_find(pattern, text, strlen(text), 0, span);
    if (match == TD_MATCH_TOO_COSTLY)
        snprintf(given_up, sizeof given_up, "%s", pattern->source);
    return match == TD_MATCH;
}

bool td_patterns_kept_up(struct td_error *err)
{
    bool ok = !*given_up || td_fail(err, "the pattern \"%s\" takes too long to match; make it simpler", given_up);
    *given_up = '\0';
    return ok;
}

char *td_pattern_replace(const struct td_pattern *pattern, const char *text, const char *replacement,
                         struct td_error *err)
{
    char *dollars = td_strdup(replacement);
    for (char *at = dollars; *at; at++)
        if (*at == '\\' && td_is_digit(at[1]))
            *at = '$';
    PCRE2_UCHAR result[2 * TD_MAX_NAME];
    PCRE2_SIZE length = sizeof result;
    int status = pcre2_substitute(pattern->code, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0,
                                  PCRE2_SUBSTITUTE_GLOBAL | PCRE2_SUBSTITUTE_UNSET_EMPTY, NULL, pattern->limits,
                                  (PCRE2_SPTR)dollars, PCRE2_ZERO_TERMINATED, result, &length);
    free(dollars);
    if (status >= 0)
        return td_strndup((const char *)result, length);
    pcre2_get_error_message(status, result, sizeof result);
    return td_fail_null(err, "bad replacement \"%s\": %s", replacement, (const char *)result);
}
