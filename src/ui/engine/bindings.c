#include "ui/engine/bindings.h"

#include "core/base/text.h"

const char td_action_names[] = "up down left right open back top bottom page-up page-down scroll-left scroll-right "
                               "other-pane one-pane previous-page next-page fold group previous-plane next-plane "
                               "stepped-axis row-axis column-axis bits find interrupt redraw quit "
                               "narrow-list widen-list zoom-out zoom-in earlier-steps later-steps next-quantity "
                               "steps-or-ranks";

const struct td_binding *td_binding_for(const char *key, enum td_view view, bool typing, bool has_job)
{
    for (const struct td_binding *row = td_bindings; row->keys; row++)
        if (td_word_in(key, row->keys) && row->when != (typing ? TD_BAR_EMPTY : TD_BAR_TYPING) &&
            (!row->views || row->views >> view & 1) && (!row->for_job || has_job))
            return row;
    return NULL;
}

bool td_binding_applies(const struct td_binding *binding, enum td_view view, bool has_job)
{
    char *first = td_strndup(binding->keys, strcspn(binding->keys, " "));
    bool applies = td_binding_for(first, view, binding->when == TD_BAR_TYPING, has_job) == binding;
    free(first);
    return applies;
}

const char *td_view_name(enum td_view view)
{
    static const char *const names[] = { "text", "list", "tensor", "grid", "heatmap", "tree", "walk", "map" };
    return names[view];
}
