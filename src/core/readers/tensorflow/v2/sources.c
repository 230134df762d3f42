/* Stacks, their frames, and the source files that those name. Any of them may reach the disk before the others, so
 * they are joined only when a stack is asked for. */
#include "core/base/text.h"
#include "core/readers/tensorflow/v2/tf2.h"

enum { SOURCE_PATH = 1, SOURCE_LINES = 3 };
enum { FRAME_ID = 1, FRAME_PLACE = 2, PLACE_SOURCE = 1, PLACE_LINE = 2, PLACE_FUNCTION = 4 };
enum { LOCATION_FRAMES = 2 };
enum { MOST_FRAMES = 1 << 16, MOST_LINES = 1 << 20 };

/* As in lib/python3.12/os.py. */
static bool is_standard_library(const char *path)
{
    for (const char *at = path; (at = strstr(at, "python")); at++) {
        const char *version = at + strlen("python");
        bool in_lib = at == path || (at - path >= 4 && td_starts(at - 4, "lib/")) ||
                      (at - path >= 6 && td_starts(at - 6, "lib64/"));
        if (in_lib && td_is_digit(*version) && version[strspn(version, "0123456789.t")] == '/')
            return true;
    }
    return false;
}

static bool is_library(const char *path)
{
    static const char *const signs[] = {
        "site-packages", "dist-packages", "tensorflow/python/", "__autograph_generated_file", "<frozen ", "\\Lib\\",
    };
    for (size_t i = 0; i < TD_COUNT(signs); i++)
        if (strstr(path, signs[i]))
            return true;
    return is_standard_library(path);
}

bool td_tf2_read_source(struct tf2_pass *pass, const struct tf2_event *event)
{
    struct tf2 *tf2 = pass->tf2;
    const struct tf2_message *body = &event->body;
    char path[TD_MAX_NAME + 1];
    if (!td_wire_name(body->text[SOURCE_PATH], path))
        return false;
    struct tf2_source found = { td_dump_intern(tf2->dump, path), pass->set->index, body->whole.at, body->whole.end };
    found.library = is_library(path);
    found.has_text = body->text[SOURCE_LINES].end > body->whole.at;
    pthread_mutex_lock(&tf2->lock);
    struct tf2_source *source = td_map_get(&tf2->sources_by_path, path);
    if (!source) {
        source = td_memdup(&found, sizeof found);
        td_map_put(&tf2->sources_by_path, path, source);
        TD_PUSH(tf2->sources, source);
    } else if (!source->has_text) {
        *source = found;
    }
    if (!pass->set->sources_miscounted)
        TD_PUSH(pass->set->sources, source);
    pthread_mutex_unlock(&tf2->lock);
    return true;
}

void td_tf2_skip_source(struct tf2_pass *pass, bool exactly_one)
{
    pass->set->sources_miscounted |= !exactly_one;
    pthread_mutex_lock(&pass->tf2->lock);
    TD_PUSH(pass->set->sources, NULL);
    pthread_mutex_unlock(&pass->tf2->lock);
}

/* Finds or adds the frame with that id. */
static bool frame_index(struct tf2_pass *pass, struct td_wire id, uint32_t *index)
{
    struct tf2 *tf2 = pass->tf2;
    char text[TD_MAX_NAME + 1];
    if (!td_wire_name(id, text))
        return false;
    struct td_entry *entry = td_map_at(&pass->set->frames, text, tf2_length(id));
    if (!entry->number) {
        pthread_mutex_lock(&tf2->lock);
        TD_PUSH(tf2->frames, (struct tf2_frame){ .set = pass->set->index });
        entry->number = tf2->frames.count;
        pthread_mutex_unlock(&tf2->lock);
    }
    *index = entry->number - 1;
    return true;
}

bool td_tf2_read_frame(struct tf2_pass *pass, const struct tf2_event *event)
{
    struct tf2 *tf2 = pass->tf2;
    struct tf2_message place;
    char function[TD_MAX_NAME + 1];
    uint32_t index;
    if (!td_tf2_parse_message(event->body.text[FRAME_PLACE], &place) ||
        !td_wire_name(place.text[PLACE_FUNCTION], function) || !frame_index(pass, event->body.text[FRAME_ID], &index))
        return false;
    uint64_t line = place.number[PLACE_LINE];
    struct tf2_frame frame = { pass->set->index, line <= INT32_MAX ? line : 0, place.number[PLACE_SOURCE],
                               td_dump_intern(tf2->dump, function) };
    pthread_mutex_lock(&tf2->lock);
    tf2->frames.items[index] = frame;
    pthread_mutex_unlock(&tf2->lock);
    return true;
}

static bool parse_stack(struct tf2_pass *pass, struct td_wire location, uint32_t *stack)
{
    struct tf2 *tf2 = pass->tf2;
    struct td_buffer *frames = &pass->scratch;
    uint32_t index;
    *stack = 0;
    td_buffer_truncate(frames, 0);
    for (struct td_wire id; td_tf2_next_text(&location, LOCATION_FRAMES, &id) && frame_index(pass, id, &index);) {
        if (frames->length == MOST_FRAMES * sizeof index)
            return td_window_fail(location.window, "a stack's frames are past the limit of %d", MOST_FRAMES);
        td_buffer_add(frames, &index, sizeof index);
    }
    if (location.window->failed || !frames->length)
        return !location.window->failed;
    struct td_entry *entry = td_map_at(&tf2->stack_ids, frames->data, frames->length);
    if (!entry->number) {
        pthread_mutex_lock(&tf2->lock);
        TD_PUSH(tf2->stacks, entry);
        entry->number = tf2->stacks.count;
        pthread_mutex_unlock(&tf2->lock);
    }
    *stack = entry->number;
    return true;
}

/* A loop runs the same stacks over and over, so the pass knows the first few by their bytes. */
bool td_tf2_intern_stack(struct tf2_pass *pass, struct td_wire location, uint32_t *stack)
{
    enum { MOST_KNOWN = 1024, LONGEST_KNOWN = 4096 };
    const uint8_t *bytes = tf2_length(location) <= LONGEST_KNOWN ? td_wire_in_view(&location) : NULL;
    const struct td_entry *known = bytes ? td_map_find(&pass->known_stacks, bytes, tf2_length(location)) : NULL;
    if (known) {
        *stack = known->number;
        return true;
    }
    if (!parse_stack(pass, location, stack))
        return false;
    if (bytes && pass->known_stacks.count < MOST_KNOWN)
        td_map_at(&pass->known_stacks, bytes, tf2_length(location))->number = *stack;
    return true;
}

/* A frame that is not on disk, or whose file is not, is left out. */
void td_tf2_frames(void *self, uint32_t stack, td_frames *out)
{
    struct tf2 *tf2 = self;
    pthread_mutex_lock(&tf2->lock);
    const struct td_entry *entry = tf2->stacks.items[stack - 1];
    for (size_t at = 0; at < entry->length; at += sizeof(uint32_t)) {
        uint32_t index;
        memcpy(&index, entry->key + at, sizeof index);
        const struct tf2_frame *frame = &tf2->frames.items[index];
        const struct tf2_set *set = tf2_set_at(tf2, frame->set);
        const struct tf2_source *source = frame->source < set->sources.count ? set->sources.items[frame->source] : NULL;
        if (frame->function && source)
            TD_PUSH(*out, (struct td_frame){ source->path, frame->function, frame->line, source->library });
    }
    pthread_mutex_unlock(&tf2->lock);
}

void td_tf2_source_files(void *self, td_frames *out)
{
    struct tf2 *tf2 = self;
    pthread_mutex_lock(&tf2->lock);
    for (size_t i = 0; i < tf2->sources.count; i++) {
        const struct tf2_source *source = tf2->sources.items[i];
        TD_PUSH(*out, (struct td_frame){ .file = source->path, .library = source->library });
    }
    pthread_mutex_unlock(&tf2->lock);
}

static void read_lines(struct td_wire wire, td_strings *lines)
{
    if (tf2_length(wire) > TD_MAX_HEADER)
        td_window_fail(wire.window, "a source file's size is past the limit of %d MiB", TD_MAX_HEADER >> 20);
    for (struct td_wire text; td_tf2_next_text(&wire, SOURCE_LINES, &text);) {
        size_t length = tf2_length(text);
        char *line = td_calloc(length + 1, 1);
        TD_PUSH(*lines, line);
        td_window_read(wire.window, text.at, line, length);
        for (char *nul = line; (nul = memchr(nul, '\0', line + length - nul));)
            *nul = ' '; /* or the rest of the line would be hidden */
        if (lines->count > MOST_LINES)
            td_window_fail(wire.window, "a source file's lines are past the limit of %d", MOST_LINES);
    }
}

bool td_tf2_source_lines(void *self, const char *file, td_strings *lines, struct td_error *err)
{
    struct tf2 *tf2 = self;
    pthread_mutex_lock(&tf2->lock);
    const struct tf2_source *known = td_map_get(&tf2->sources_by_path, file);
    struct tf2_source source = known ? *known : (struct tf2_source){ 0 };
    pthread_mutex_unlock(&tf2->lock);
    if (!known)
        return td_fail(err, "no source file \"%s\" in the dump", file);
    if (!source.has_text)
        return td_fail(err, "%s: the dump names this file, but holds none of its text", file);
    struct td_window window = { td_bytes_open(tf2_set_at(tf2, source.set)->files[TF2_SOURCES_FILE].path, err), err };
    if (!window.bytes)
        return false;
    read_lines((struct td_wire){ &window, source.at, source.end }, lines);
    td_bytes_unref(window.bytes);
    return td_window_close(&window);
}

void td_tf2_free_sources(struct tf2 *tf2)
{
    td_map_free(&tf2->sources_by_path, free);
    td_map_free(&tf2->stack_ids, NULL);
    free(tf2->sources.items);
    free(tf2->stacks.items);
    free(tf2->frames.items);
}
