/* Open files sent along with a message on a Unix socket. */
#pragma once
#include <sys/types.h>

#define MAX_PASSED_FDS 8

int fds_send(int socket, const void *bytes, size_t size, const int *fds, size_t count);
/* Gives the message's size. The files arrive with close-on-exec set. */
ssize_t fds_receive(int socket, void *bytes, size_t size, int fds[MAX_PASSED_FDS], size_t *count);
