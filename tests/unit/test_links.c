/* A link is a command, so a name inside one must stay a name, whatever it holds. */
#include "core/base/text.h"
#include "core/readers/open.h"
#include "support/samples.h"
#include "ui/engine/execute.h"

#include <math.h>

static const char *const nodes[] = {
    "plain", "two words",     "it's \"both\"", "x > stolen",  "-a",
    "x[0]",  "\x1b[2Jescape", "bad\xff",       "back\\slash", "a\nb",
};

static struct td_error err;

static td_strings links_of(const struct td_context *context, const char *command)
{
    td_strings links = { 0 };
    struct td_line line = { 0 };
    struct td_page page = td_page_of(td_execute(context, command, &err), &context->layout);
    assert_ok(page.answer && td_page_lay_out(&page, &err), &err);
    for (uint64_t row = 0; row < page.text->rows && !line.past_end; row++) {
        assert_ok(rich_text_render(page.text, row, &line, &err), &err);
        assert_null(strpbrk(td_buffer_text(&line.text), "\x1b\xff\n"));
        for (size_t i = 0; i < line.segments.count; i++)
            if (td_segment_link(&line, &line.segments.items[i]))
                TD_PUSH(links, td_strdup(td_segment_link(&line, &line.segments.items[i])));
    }
    td_line_free(&line);
    td_page_free(&page);
    return links;
}

/* Returns a bit for each of the nodes that the command's links lead to. */
static unsigned follow_links(const struct td_context *context, const char *command)
{
    td_strings links = links_of(context, command);
    unsigned reached = 0;
    for (size_t i = 0; i < links.count; i++) {
        struct td_answer *answer = td_execute(context, links.items[i], &err);
        if (!answer || answer->redirect) {
            fail_msg("%s: %s", links.items[i], answer ? "it redirects" : err.message);
            continue;
        }
        const char *name = answer->subject != TD_NO_ID ? td_datum(context->dump, answer->subject)->series->node
                           : answer->node              ? answer->node->name
                                                       : NULL;
        for (size_t k = 0; k < TD_COUNT(nodes); k++)
            reached |= (unsigned)td_equal(name, nodes[k]) << k;
        td_answer_unref(answer);
    }
    td_strings_free(&links);
    return reached;
}

static void links_lead_to_nodes_with_any_name(void **state)
{
    static const char *const commands[] = { "why", "lo -r plain" };
    write_chain_graph(*state, nodes, TD_COUNT(nodes));
    for (size_t i = 0; i < TD_COUNT(nodes); i++)
        write_scalar_dump(*state, nodes[i], i, i ? NAN : 1);
    setenv("XDG_CONFIG_HOME", *state, true);
    struct td_context context = { td_dump_open(*state, false, &err), .layout = { 100, 40 }, .selected = TD_NO_ID };
    assert_ok(context.dump, &err);
    context.settings = td_settings_load(&err);
    for (int screen = 0; screen < 2; screen++)
        for (size_t i = 0; i < TD_COUNT(commands); i++) {
            context.layout.screen = screen;
            assert_int_equal(follow_links(&context, commands[i]) | 1, (1U << TD_COUNT(nodes)) - 1);
        }
    td_settings_free(context.settings);
    td_dump_unref(context.dump);
}

int main(void)
{
    const struct CMUnitTest tests[] = { scratch_test(links_lead_to_nodes_with_any_name) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
