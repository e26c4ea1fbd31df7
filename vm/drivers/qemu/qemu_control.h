/* The two ways to control a running QEMU VM: QEMU's monitor (QMP), and virtio ports to the VM's
 * init. Port 1 carries commands for init, one per line. Each other port carries one connection at a
 * time. */
#pragma once
#include "vm/drivers/vm_folder.h"

/* Creates the named pipes that QEMU needs in the folder, and appends the options for them. */
int qemu_control_prepare(const struct vm_folder *folder, struct list *argv, struct error *err);
/* Runs a QMP command that has no arguments. Fails with ERR_GONE if QEMU has exited. */
int qemu_monitor_command(const struct vm_folder *folder, const char *command,
                         const struct timeout *timeout, struct error *err);
/* Pauses the VM. Returns a descriptor that keeps anyone from resuming it until that is closed, or
 * -1. */
int qemu_hold_paused(const struct vm_folder *folder, const struct timeout *timeout,
                     struct error *err);
/* Writes commands for the VM's init. Returns a descriptor, or -1. If QEMU has not started yet, keep
 * it open until then, or the commands are lost. */
int qemu_send_to_init(const struct vm_folder *folder, const char *lines, struct error *err);
/* Resumes the VM, sets its clock, and has init run `init_command` on a free port. Returns a socket
 * connected to that port, or -1. */
int qemu_open_port(const struct vm_folder *folder, const char *init_command,
                   const struct timeout *timeout, struct error *err);
