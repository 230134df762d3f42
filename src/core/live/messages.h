/* The lines of JSON that a debugged job and the debugger exchange. What a message lacks reads as NULL, 0 or false. */
#pragma once

#include "core/base/alloc.h"
#include "core/base/json_tree.h"

uint64_t td_message_count(const cJSON *message, const char *key);
uint64_t td_message_number(const cJSON *item);
/* Takes over the message. It never waits: a process that does not read is cut off. */
bool td_message_send(int fd, cJSON *message);
