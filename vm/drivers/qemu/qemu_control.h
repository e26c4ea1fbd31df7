/* The two ways to talk to a running QEMU VM: its monitor (QMP), and the virtio ports to its init.
 * Port 1 carries orders, a line each; any other carries one connection at a time. */
#pragma once
#include "vm/drivers/vm_folder.h"

/* Makes what QEMU must find in the folder, and adds its options. */
int qemu_control_plan(const struct vm_folder *folder, struct list *argv, struct error *err);
/* Runs a QMP command that has no arguments. ERR_GONE if QEMU has ended. */
int qemu_command(const struct vm_folder *folder, const char *command, const struct timeout *timeout,
                 struct error *err);
/* Gives a descriptor that keeps the lines until QEMU has started and can. */
int qemu_order(const struct vm_folder *folder, const char *lines, struct error *err);
/* Lets the VM run, sets its clock, and has it do `verb` with a free port. Gives that port. */
int qemu_call(const struct vm_folder *folder, const char *verb, const struct timeout *timeout,
              struct error *err);
