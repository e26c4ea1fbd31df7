/* Lays out a local box: its folder on this machine, and the bubblewrap command that starts it. */
#pragma once
#include "vm/driver.h"

/* In a box's folder. */
#define BOX_CLIENT_KEY "client_key"
#define BOX_KNOWN_HOSTS "known_hosts"
#define BOX_SOCKET "ssh.sock"

int box_plan(const struct vm_spec *spec, const char *folder, int fd, struct list *argv,
             struct error *err);
