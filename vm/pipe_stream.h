/* A stream over the stdin and stdout of a child process, such as `podman exec` or `kubectl
 * exec`. */
#pragma once
#include "base/spawner.h"
#include "vm/driver.h"

/* Starts the child, which must connect to a shell on the VM, and starts the guest through it. An
 * error quotes the child's stderr. Closing the stream kills the child. */
struct stream *pipe_stream_connect_guest(const struct vm_spec *spec, const struct spawn *child,
                                         const struct guest_options *options,
                                         struct guest_welcome *welcome, struct error *err);
