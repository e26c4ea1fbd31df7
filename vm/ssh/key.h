/* Generates and diagnoses key files in OpenSSH's format. */
#pragma once
#include "base/buf.h"
#include "base/error.h"

/* sshd tells the client nothing about why it refuses a key. */
#define SSH_OTHER_REFUSALS                                                                         \
    " If it is there, see sshd's log, AllowUsers and PubkeyAcceptedAlgorithms."

/* Generates an Ed25519 key pair: the text of the private key file, and the public key's line. */
int ssh_key_generate(struct buf *private_file, struct buf *public_line, struct error *err);
/* Fills `err` with the likely reason why a login with this key file failed. Always returns -1. */
int ssh_key_explain(const char *path, const char *user, struct error *err);
