/* What the build writes from the tables of options, commands and keys. Each goes to standard output. */
#pragma once

void td_write_man_page(void);
void td_write_commands_markdown(void);
void td_write_keys_markdown(void);
void td_write_bash_completion(void);
void td_write_zsh_completion(void);
void td_write_fish_completion(void);
