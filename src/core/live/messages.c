#include "core/live/messages.h"

#include <sys/socket.h>

uint64_t td_message_number(const cJSON *item)
{
    double number = cJSON_GetNumberValue(item);
    return number >= 0 && number <= 0x1p53 ? (uint64_t)number : 0;
}

uint64_t td_message_count(const cJSON *message, const char *key)
{
    return td_message_number(td_json_member(message, key));
}

bool td_message_send(int fd, cJSON *message)
{
    char *text = cJSON_PrintUnformatted(message);
    if (!text)
        td_out_of_memory();
    ssize_t length = (ssize_t)strlen(text) + 1;
    text[length - 1] = '\n';
    bool sent = send(fd, text, length, MSG_NOSIGNAL | MSG_DONTWAIT) == length;
    if (!sent)
        shutdown(fd, SHUT_RDWR);
    free(text);
    cJSON_Delete(message);
    return sent;
}
