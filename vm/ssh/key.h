/* OpenSSH's key files. */
#pragma once
#include "base/buf.h"
#include "base/error.h"

/* Makes an Ed25519 pair: the private file's text, and the public line. */
int ssh_key_generate(struct buf *private_file, struct buf *public_line, struct error *err);
/* Says why a login with this key file failed, as far as the file tells. Always -1. */
int ssh_key_explain(const char *path, const char *user, struct error *err);
/* Whether this libssh2 signs RSA with SHA-1 alone, which current servers refuse. */
bool ssh_rsa_is_outdated(void);
