#include "ui/curses/screen.h"
int td_screen_run(struct td_context context, bool colour, size_t width, const char *warning)
{
    return TD_NO_SCREEN;
}
