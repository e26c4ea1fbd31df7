/* Passes file descriptors along with a message on a Unix socket. */
#pragma once
#include <sys/types.h>

#define MAX_PASSED_FDS 8

int fds_send(int socket, const void *bytes, size_t size, const int *fds, size_t count);
/* Returns the message's size, or -1. The descriptors arrive with close-on-exec set. */
ssize_t fds_receive(int socket, void *bytes, size_t size, int fds[MAX_PASSED_FDS], size_t *count);
