#include "ui/curses/terminal.h"

#include "core/base/text.h"

#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

/* ncurses' own mouse support loses wide columns and quick clicks, so the modes are set here and input.c decodes. */
#define MOUSE_ON "\x1b[?1000h\x1b[?1002h\x1b[?1006h"
#define MOUSE_OFF "\x1b[?1006l\x1b[?1002l\x1b[?1000l"
#define PASTE_ON "\x1b[?2004h"
#define PASTE_OFF "\x1b[?2004l"
#define LEAVE_SCREEN "\x1b[m\x1b[?25h\x1b[?1049l"

/* For machines with no terminfo files: an entry with cursor addressing, attributes, eight colours and the alternate
 * screen, as "infocmp -0 -q -Q2" prints it. "TERMINFO=<this> infocmp tensordbg" shows its source. */
static const char BUILT_IN_ENTRY[] =
    "b64:GgEgAA8ADwBpAYoAdGVuc29yZGJnfGEgcGxhaW4gQU5TSSB0ZXJtaW5hbAAAAQAAAQAAAAAAAAAAAAEAUAD__xgA______________________"
    "____8IAEAA_____wAA_____wIACgAOAP____8SAP____8jAP____8qAP__________________________MQA2AP__PwD_______9EAP__SQD_____"
    "TgBSAP_______1sA__________________________________________________________________________________________________"
    "__________________________________________________________________________________________________________________"
    "______________________________________________________________________9hAGcA______________________________________"
    "__________________________________________________________________________________________________________________"
    "__________________________________________________________________________________________________________________"
    "__________________________________________________________________________________________________________________"
    "____bQD___________________________________________________________________________________________________________"
    "_______________________________________________________"
    "3YAgAANABtbSBtbMkoAG1tLABtbSgAbWyVpJXAxJWQ7JXAyJWRIABtbPzI1bAAbWz8yNWgAG1sxbQAbWz8xMDQ5aAAbWzJtABtbN20AG1s0bQAbW20"
    "AG1s_MTA0OWwAG1syNG0AG1s_N2gAG1s_N2wAG1szOTs0OW0AG1szJXAxJWRtABtbNCVwMSVkbQA=";

static SCREEN *screen;
static struct termios before;
static int wake[2];
static bool mouse;
static volatile sig_atomic_t active, fatal_signal, resized, stop_asked;

static void emit(const char *text)
{
    for (size_t left = strlen(text); left;) {
        ssize_t wrote = write(STDOUT_FILENO, text, left);
        if (wrote < 0 && errno != EINTR)
            return;
        text += TD_MAX(wrote, 0);
        left -= TD_MAX(wrote, 0);
    }
}

/* Uses only what is safe in a signal handler. */
static void restore_at_once(void)
{
    if (!active)
        return;
    emit(MOUSE_OFF PASTE_OFF LEAVE_SCREEN);
    tcsetattr(STDIN_FILENO, TCSANOW, &before);
}

static void on_crash(int number)
{
    restore_at_once();
    raise(number);
}

static void on_signal(int number)
{
    int saved = errno;
    if (number == SIGTSTP)
        stop_asked = true;
    else if (number == SIGWINCH || number == SIGCONT)
        resized = true;
    else
        fatal_signal = number;
    while (write(wake[1], "", 1) < 0 && errno == EINTR)
        continue;
    errno = saved;
}

/* A signal that is ignored, or that a sanitizer has claimed, is left alone. */
static void catch_signals(const int *numbers, size_t count, void (*handler)(int), int flags)
{
    for (size_t i = 0; i < count; i++) {
        struct sigaction old, action = { .sa_handler = handler, .sa_flags = flags };
        if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(numbers[i], &action, NULL);
    }
}

static const int handled[] = {
    SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGTSTP, SIGCONT, SIGWINCH
};

static SCREEN *open_screen(const char *name)
{
    SCREEN *opened = newterm(name, stdout, stdin);
    if (!opened)
        opened = newterm("xterm-256color", stdout, stdin);
    if (!opened && setenv("TERMINFO", BUILT_IN_ENTRY, true) == 0)
        opened = newterm("tensordbg", stdout, stdin);
    return opened;
}

static void enter(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resize_term(size.ws_row, size.ws_col);
    active = true;
    raw();
    clearok(curscr, true);
    emit(mouse ? PASTE_ON MOUSE_ON : PASTE_ON);
}

static void leave(void)
{
    emit(MOUSE_OFF PASTE_OFF);
    endwin();
    active = false;
}

bool td_terminal_start(void)
{
    static const int crashes[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT };
    const char *name = getenv("TERM");
    if (!name || !*name || tcgetattr(STDIN_FILENO, &before) != 0 || pipe2(wake, O_NONBLOCK | O_CLOEXEC) != 0)
        return false;
    catch_signals(handled, TD_COUNT(handled), on_signal, SA_RESTART); /* first, so that ncurses adds none of its own */
    if (!(screen = open_screen(name))) {
        td_terminal_stop();
        return false;
    }
    catch_signals(crashes, TD_COUNT(crashes), on_crash, SA_RESETHAND | SA_NODEFER);
    signal(SIGPIPE, SIG_IGN);
    td_on_out_of_memory(restore_at_once);
    noecho();
    nonl();
    typeahead(-1);
    enter();
    return true;
}

void td_terminal_stop(void)
{
    if (screen) {
        leave();
        tcflush(STDIN_FILENO, TCIFLUSH); /* mouse reports on their way would land in the shell */
        delscreen(screen);
    }
    screen = NULL;
    for (size_t i = 0; i < TD_COUNT(handled); i++)
        signal(handled[i], SIG_DFL);
}

void td_terminal_suspend(void)
{
    leave();
    void (*handler)(int) = signal(SIGTSTP, SIG_DFL);
    kill(0, SIGTSTP); /* the whole job, as the terminal would: a wrapper script must stop too */
    signal(SIGTSTP, handler);
    enter();
}

void td_terminal_take_mouse(bool take)
{
    if (take != mouse)
        emit(take ? MOUSE_ON : MOUSE_OFF);
    mouse = take;
}

void td_terminal_copy(const char *text)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    struct td_buffer sequence = { 0 };
    td_buffer_puts(&sequence, "\x1b]52;c;");
    for (size_t at = 0, length = strlen(text); at < length; at += 3) {
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (at + i < length ? (uint8_t)text[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            td_buffer_putc(&sequence, at + i <= length ? digits[group >> (18 - 6 * i) & 63] : '=');
    }
    td_buffer_putc(&sequence, '\a');
    emit(sequence.data);
    td_buffer_free(&sequence);
}

int td_terminal_wake_fd(void)
{
    return wake[1];
}

bool td_terminal_wait(int milliseconds)
{
    struct pollfd sources[] = { { STDIN_FILENO, POLLIN }, { wake[0], POLLIN } };
    char drained[256];
    poll(sources, TD_COUNT(sources), milliseconds);
    while (sources[1].revents && read(wake[0], drained, sizeof drained) > 0)
        continue;
    if (stop_asked) {
        stop_asked = false;
        td_terminal_suspend();
        return false;
    }
    if (resized) {
        resized = false;
        enter();
    }
    return sources[0].revents;
}

int td_terminal_fatal_signal(void)
{
    return fatal_signal;
}
