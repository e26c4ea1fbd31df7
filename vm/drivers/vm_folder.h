/* A VM on this machine keeps all that belongs to it in one folder of the state. Its first process
 * listens on a socket there: that is how a later reins finds it, and knows that it lives.
 * `kind` names the folder that holds all of one driver's. */
#pragma once
#include "vm/driver.h"

#define VM_FOLDER_SOCKET "vm.sock"

struct vm_folder {
    char *path;
    int fd;   /* -1 if there is no such folder */
    int lock; /* keeps the sweeper away from one that does not listen yet */
};

struct vm_folder vm_folder_open(const char *state, const char *kind, const char *name);
/* The one that a record names. */
struct vm_folder vm_folder_of(const struct vm_spec *spec, const char *kind, const cJSON *record);
/* Makes it unless it is there, and holds the lock until it is released. */
int vm_folder_make(const struct vm_spec *spec, struct vm_folder *folder, struct error *err);
/* Marks it as one that the sweeper leaves, whether its VM runs or not. */
int vm_folder_keep(const struct vm_folder *folder, struct error *err);
int vm_folder_write(const struct vm_folder *folder, const char *name, mode_t mode, const char *text,
                    struct error *err);
int vm_folder_write_guest(const struct vm_folder *folder, const char *name, struct error *err);
int vm_folder_remove(const struct vm_folder *folder, struct error *err);
void vm_folder_release(struct vm_folder *folder);

/* Each makes a pair of keys, and gives the half that the VM needs. */
int vm_folder_make_host_key(const struct vm_folder *folder, struct buf *host_key,
                            struct error *err);
int vm_folder_make_client_key(const struct vm_folder *folder, struct buf *authorized_keys,
                              struct error *err);
/* Takes a socket with the VM's sshd at its other end. It uses the client key if there is one. */
struct stream *vm_folder_log_in(const struct vm_spec *spec, const struct vm_folder *folder,
                                int socket, const char *user, struct error *err);

/* Starts the first process in the folder, with the socket as its descriptor 3. Gives a pipe with
 * what it prints. */
int vm_folder_start(const struct vm_folder *folder, const struct list *argv, struct error *err);
/* Reads that pipe until `mark`, and keeps the last of it in `said`. ERR_GONE if it ends first. */
int vm_folder_await(int pipe, const char *mark, const struct timeout *timeout, struct buf *said,
                    struct error *err);
/* Connects to the first process. ERR_GONE if there is none. */
int vm_folder_dial(const struct vm_folder *folder, struct error *err);
/* A handle on the first process, and its id, or -1. */
int vm_folder_process(const struct vm_folder *folder, pid_t *id);
/* Signals the first process, if there is one, and waits for its end. */
int vm_folder_stop(const struct vm_spec *spec, const struct vm_folder *folder, int signal,
                   struct error *err);

int vm_folders_list(const char *state, const char *kind, cJSON *records, struct error *err);
/* Calls `remove` for each whose VM has ended and is not kept. */
void vm_folders_sweep(const char *state, const char *kind,
                      int (*remove)(const struct vm_folder *folder, struct error *err));
