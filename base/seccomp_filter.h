/* The seccomp filters, which make_seccomp_filter.c writes during the build. */
#pragma once
#include <linux/filter.h>

extern const struct sock_fprog seccomp_filter_default;
/* The same, but a process may fork and trace. */
extern const struct sock_fprog seccomp_filter_traced;
/* Allows only memory, reading stdin, writing stdout and stderr, and exiting. */
extern const struct sock_fprog seccomp_filter_computing;
