/* The requests with which the file tools read and write files that exist only on the VM. They are
 * encoded like the fields of a frame. A path is absolute, relative to the workspace, or starts with
 * "~".
 *
 * A CALL_READ_FILES request has these fields: the paths; how many levels to descend into folders;
 * whether to send the content of files found there; name patterns; and lower-case strings, of which
 * a file must contain one. An empty list matches everything. The output is a series of entries,
 * each a found_kind, a path and bytes.
 *
 * A CALL_WRITE_FILES request has a count, and then for each file: the path; the mode (0 deletes the
 * file); the checksum of the current content (0 if the file is new); how many bytes to keep at the
 * start and at the end; and the bytes to put between them. The output is FILES_WRITTEN or the
 * reason for the failure. An empty request does nothing. */
#pragma once
#include "base/alloc.h"

#define FETCH_MAX_BYTES (65 * MIB)
#define FETCH_MAX_FILES 200000
#define FETCH_MAX_S 30
#define FILES_WRITTEN "written"

enum found_kind {
    FOUND_FILE = 1, /* the bytes are the content, if it was requested */
    FOUND_EXECUTABLE,
    FOUND_FOLDER,
    FOUND_ERROR,         /* the bytes say why the path cannot be read */
    FOUND_REAL_PATH,     /* the bytes are the path with symlinks resolved, if that differs */
    FOUND_LIMIT_REACHED, /* the search was cut short by one of the limits above */
    FOUND_END,           /* the bytes are the total size of the earlier entries, in decimal */
};
