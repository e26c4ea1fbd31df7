/* The folder of a VM that runs on this machine. It is in the state folder and holds everything that
 * belongs to the VM. The VM's first process listens on a socket in it, which lets a later reins
 * process find the VM and tell whether it is alive.
 *
 * `kind` is the name of the parent folder that holds all VMs of one driver. */
#pragma once
#include "vm/driver.h"

#define VM_FOLDER_SOCKET "vm.sock"

struct vm_folder {
    char *path;
    int fd;   /* -1 if there is no such folder */
    int lock; /* keeps vm_folders_sweep from removing a VM that is not listening yet */
};

struct vm_folder vm_folder_open(const char *state, const char *kind, const char *name);
/* Opens the folder of the VM that a record names. */
struct vm_folder vm_folder_of(const struct vm_spec *spec, const char *kind, const cJSON *record);
/* Creates the folder if necessary, and locks out the sweep until vm_folder_release. */
int vm_folder_make(const struct vm_spec *spec, struct vm_folder *folder, struct error *err);
/* Marks the folder so that the sweep leaves it alone even if its VM is not running. */
int vm_folder_keep(const struct vm_folder *folder, struct error *err);
int vm_folder_write(const struct vm_folder *folder, const char *name, mode_t mode, const char *text,
                    struct error *err);
int vm_folder_write_guest(const struct vm_folder *folder, const char *name, struct error *err);
int vm_folder_remove(const struct vm_folder *folder, struct error *err);
void vm_folder_release(struct vm_folder *folder);

/* Each generates a key pair, stores the half that reins needs in the folder, and appends the half
 * that the VM needs to the buffer. */
int vm_folder_make_host_key(const struct vm_folder *folder, struct buf *host_key,
                            struct error *err);
int vm_folder_make_client_key(const struct vm_folder *folder, struct buf *authorized_keys,
                              struct error *err);
/* Logs in over a socket that is connected to the VM's sshd, with the client key if there is one.
 * Takes ownership of the socket. `command` is as in struct ssh_login. */
struct stream *vm_folder_log_in(const struct vm_spec *spec, const struct vm_folder *folder,
                                int socket, const char *user, const char *command,
                                struct error *err);

/* Starts the VM's first process in the folder, with the folder's socket as descriptor 3. Returns a
 * pipe that carries its stdout and stderr, or -1. */
int vm_folder_start(const struct vm_folder *folder, const struct list *argv, struct error *err);
/* Reads the pipe until `mark` appears, keeping the last few KiB in `output`. Fails with ERR_GONE if
 * the pipe closes first. */
int vm_folder_wait_for_output(int pipe, const char *mark, const struct timeout *timeout,
                              struct buf *output, struct error *err);
/* Returns a socket connected to the first process. Fails with ERR_GONE if there is none. */
int vm_folder_connect(const struct vm_folder *folder, struct error *err);
/* Returns a pidfd for the first process and sets `*id` to its pid, or returns -1. */
int vm_folder_process(const struct vm_folder *folder, pid_t *id);
/* Sends a signal to the first process, if there is one, and waits for it to exit. */
int vm_folder_stop(const struct vm_spec *spec, const struct vm_folder *folder, int signal,
                   struct error *err);

int vm_folders_list(const char *state, const char *kind, cJSON *records, struct error *err);
/* Calls `remove` for each folder whose VM has exited and is not marked as kept, unless `spared`,
 * which may be NULL, has its name. */
void vm_folders_sweep(const char *state, const char *kind, const struct list *spared,
                      int (*remove)(const struct vm_folder *folder, struct error *err));
