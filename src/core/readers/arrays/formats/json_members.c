/* Splitting a JSON object into its members, which cJSON then parses one by one. */
#include "core/readers/arrays/formats/json_members.h"

#include "core/base/job.h"
#include "core/base/limits.h"

enum { MOST_SMALL_PARTS = 4096 };

static bool take(struct td_json_span *text, char wanted)
{
    while (text->at < text->end && *text->at && strchr(" \t\r\n", *text->at))
        text->at++;
    bool found = text->at < text->end && *text->at == wanted;
    text->at += found;
    return found;
}

struct outline {
    struct td_json_span span;
    size_t parts, deepest;
};

/* Moves `text` to the comma, colon or closing bracket that ends its first value. Checking is left to cJSON. */
static struct outline skip_value(struct td_json_span *text)
{
    struct outline outline = { .span.at = text->at };
    bool quoted = false;
    for (size_t depth = 0; text->at < text->end; text->at++) {
        char c = *text->at;
        if (c == '"' || quoted) {
            quoted ^= c == '"';
            text->at += c == '\\' && text->at + 1 < text->end;
        } else if (c == '[' || c == '{') {
            depth++;
            outline.deepest = TD_MAX(outline.deepest, depth);
        } else if (c == ']' || c == '}' || c == ',' || c == ':') {
            if (!depth)
                break;
            depth -= c == ']' || c == '}';
            outline.parts++;
        }
    }
    outline.span.end = text->at;
    return outline;
}

static bool is_blank(struct td_json_span text)
{
    return !take(&text, ' ') && text.at == text.end;
}

cJSON *td_json_parse_small(struct td_json_span value)
{
    struct td_json_span rest = value;
    if (skip_value(&rest).parts > MOST_SMALL_PARTS)
        return NULL;
    cJSON *tree = cJSON_ParseWithLengthOpts(value.at, value.end - value.at, &rest.at, false);
    if (tree && is_blank(rest))
        return tree;
    cJSON_Delete(tree);
    return NULL;
}

static bool malformed(struct td_error *err)
{
    return td_fail(err, "its JSON is malformed");
}

static bool visit_member(struct td_json_span *text, td_json_visit *visit, void *context, struct td_error *err)
{
    cJSON *key = td_json_parse_small(skip_value(text).span);
    bool ok = (cJSON_IsString(key) && take(text, ':')) || malformed(err);
    struct outline value = skip_value(text);
    if (ok && value.deepest >= TD_MAX_NESTING)
        ok = td_fail(err, "its JSON is nested past the limit of %d levels", TD_MAX_NESTING);
    ok = ok && td_job_poll(err) && visit(context, cJSON_GetStringValue(key), value.span, err);
    cJSON_Delete(key);
    return ok;
}

bool td_json_each_member(struct td_json_span object, td_json_visit *visit, void *context, struct td_error *err)
{
    if (!take(&object, '{'))
        return malformed(err);
    for (bool first = true; !take(&object, '}'); first = false) {
        if (!first && !take(&object, ','))
            return malformed(err);
        if (!visit_member(&object, visit, context, err))
            return false;
    }
    return is_blank(object) || malformed(err);
}
