/* The descendants of this process, whatever group or session they have moved to. */
#pragma once

/* Sends the signal to each, and returns how many there were. */
int td_signal_descendants(int number);
/* Freezes them all before it kills any, so that none sees another die, complains of it or restarts it. */
void td_kill_descendants(void);
