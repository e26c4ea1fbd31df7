/* Recognises files that hold credentials, by name or by content. Nothing here touches the disk. */
#pragma once
#include "base/alloc.h"

/* Whether a file is a credential by its name or a folder above it, in any letter case and with
 * backup suffixes. Examples and templates are not. `path` may be relative or absolute. */
bool credential_path(const char *path);
/* Whether everything in this folder is a credential, as in .ssh. */
bool credential_folder(const char *path);
/* Whether the bytes hold a private key (PEM, OpenSSH, PGP, PuTTY, age, or a service account's
 * JSON) or Composer's logins, anywhere. A marker line with no key after it does not count, but
 * source code that embeds a whole key does. */
bool credential_content(const char *bytes, size_t size);
/* A search in pieces must overlap by this much. It covers a key's marker and the start of its body,
 * and keeps any piece from being taken for a small JSON file. */
#define CREDENTIAL_OVERLAP (16 * KIB)
