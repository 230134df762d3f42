/* The generator: prints the file that its argument names. */
#include "core/base/text.h"
#include "ui/manual/manual.h"

#include <stdio.h>

static const struct {
    const char *name;
    void (*write)(void);
} outputs[] = {
    { "man", td_write_man_page },       { "commands", td_write_commands_markdown },
    { "keys", td_write_keys_markdown }, { "bash", td_write_bash_completion },
    { "zsh", td_write_zsh_completion }, { "fish", td_write_fish_completion },
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 2 && i < TD_COUNT(outputs); i++) {
        if (!td_equal(argv[1], outputs[i].name))
            continue;
        outputs[i].write();
        if (fflush(stdout) == 0 && !ferror(stdout))
            return 0;
        perror("write-manual");
        return 2;
    }
    fputs("write-manual: name one of", stderr);
    for (size_t i = 0; i < TD_COUNT(outputs); i++)
        fprintf(stderr, " %s", outputs[i].name);
    fputc('\n', stderr);
    return 2;
}
