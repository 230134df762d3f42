/* The menu: the commands that apply to this dump, as links that act on the selection. */
#include "format/labels.h"
#include "ui/curses/state.h"

struct item {
    const char *name;
    const char *alias; /* or NULL */
    int shortened_at;  /* the level of tightness from which the alias shows */
    bool applies;
    char *command; /* NULL while the selection does not allow it */
};

enum { NO_BARS = 1, TIGHTEST = 5 };

static const char *label_of(const struct item *item, int tightness)
{
    return item->alias && tightness >= item->shortened_at ? item->alias : item->name;
}

static size_t menu_width(const struct item *items, size_t count, int tightness)
{
    size_t width = tightness < NO_BARS ? strlen(" |") : 0;
    for (size_t i = 0; i < count; i++)
        width +=
            items[i].applies ? strlen(tightness < NO_BARS ? " | " : " ") + strlen(label_of(&items[i], tightness)) : 0;
    return width;
}

static void add_page_turners(const struct td_screen *s, struct td_line *line)
{
    for (int forward = 0; forward < 2; forward++) {
        bool possible = td_screen_can_turn(s, forward);
        const char *command = forward ? "next" : "prev";
        td_line_put(line, TD_PLAIN, " ");
        td_line_link(line, possible ? TD_ACCENT | TD_BOLD | TD_UNDECORATED : TD_DIM, forward ? ">" : "<",
                     possible ? command : NULL);
    }
}

static bool knows_edges(const struct td_screen *s)
{
    const struct td_answer *listed = s->list.at.page.answer;
    for (size_t i = 0; listed && i < listed->run.timeline->graphs.count; i++)
        if (listed->run.timeline->graphs.items[i])
            return true;
    return td_dump_format(s->context.dump)->has_journal;
}

void td_screen_menu(const struct td_screen *s, struct td_line *line)
{
    struct td_dump *dump = s->context.dump;
    const struct td_datum *selected = s->context.selected == TD_NO_ID ? NULL : td_datum(dump, s->context.selected);
    bool tensors = !td_dump_format(dump)->graph_only, edges = knows_edges(s);
    bool in_graph = s->context.selected_node || (selected && td_dump_format(dump)->has_journal);
    bool runs = td_dump_run_count(dump) > 1;
    struct item items[] = {
        { "why", NULL, 0, tensors, td_strdup("why") },
        { "map", NULL, 0, tensors && (runs || td_dump_rank_count(dump) > 1), td_strdup("map") },
        { "walk", NULL, 0, edges, in_graph || selected ? td_strdup("walk") : NULL },
        { "trend", NULL, 0, tensors && (runs || (selected && selected->number)),
          selected ? td_series_command(dump, "trend", selected->series) : NULL },
        { "list_tensors", "lt", 2, true, td_strdup("list_tensors") },
        { "node_info", "ni", 4, edges, td_screen_on_node(s, "node_info -a -d -t") },
        { "print_tensor", "pt", 5, tensors, td_screen_on_tensor(s, "print_tensor") },
        { "heatmap", NULL, 0, tensors && !edges, td_screen_on_tensor(s, "heatmap") },
        { "histogram", NULL, 0, tensors && !edges, td_screen_on_tensor(s, "histogram") },
        { "list_inputs", "li", 3, edges, in_graph ? td_screen_on_node(s, "list_inputs -c -r") : NULL },
        { "list_outputs", "lo", 3, edges, in_graph ? td_screen_on_node(s, "list_outputs -c -r") : NULL },
        { "run_info", "ri", 2, true, td_strdup("run_info") },
        { "help", NULL, 0, true, td_strdup("help") },
    };
    int tightness = 0;
    add_page_turners(s, line);
    while (tightness < TIGHTEST &&
           td_line_width(line) + menu_width(items, TD_COUNT(items), tightness) > (size_t)s->width)
        tightness++;
    for (struct item *item = items; item < items + TD_COUNT(items); item++) {
        if (item->applies) {
            td_line_put(line, TD_DIM, tightness < NO_BARS ? " | " : " ");
            td_line_link(line, item->command ? TD_ACCENT : TD_DIM, label_of(item, tightness), item->command);
        }
        free(item->command);
    }
    td_line_put(line, TD_DIM, tightness < NO_BARS ? " |" : "");
}
