/* A stream over the stdin and stdout of a child process, such as `podman exec` or `ssh`. */
#pragma once
#include "base/spawner.h"
#include "vm/driver.h"

/* Closing the stream kills the child and its process group. */
struct stream *pipe_stream_open(const struct spawn *child, struct error *err);
/* Returns the child's stderr, which does not block. Using the stream discards what is there. */
int pipe_stream_errors(const struct stream *stream);
/* Starts the child, which must connect to a shell on the VM, and starts the guest through it. An
 * error quotes the child's stderr. */
struct stream *pipe_stream_connect_guest(const struct vm_spec *spec, const struct spawn *child,
                                         const struct guest_options *options,
                                         struct guest_welcome *welcome, struct error *err);
