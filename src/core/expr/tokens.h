/* Cutting an expression into tokens, and reading its literals. */
#pragma once

#include "core/expr/syntax.h"

struct expr_token {
    enum { TOKEN_END, TOKEN_NUMBER, TOKEN_STRING, TOKEN_BACKQUOTED, TOKEN_WORD, TOKEN_SYMBOL } kind;
    const char *start;
    size_t length;
};

/* The first token at or after `text`. Its `start` is set even on failure. */
bool expr_scan(const char *text, struct expr_token *token, struct td_error *err);
bool expr_token_is(struct expr_token token, const char *spelling);
/* Fills the node's `dtype` and `number`. */
bool expr_token_number(struct expr_token token, struct expr_node *node, struct td_error *err);
/* What stands between the quotes or backquotes. The caller frees it. */
char *expr_token_text(struct expr_token token);
