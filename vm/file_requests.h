/* How the file tools reach files that only the VM has. The fields are those of a frame. A path is
 * absolute, or starts at the workspace or at "~".
 *
 * CALL_READ_FILES takes: paths, how many levels to descend into a folder, whether files found there
 * need their content, patterns for their names, and lower-case texts of which a file must have one.
 * An empty list allows all. Its output is a series of: found_kind, path, bytes.
 *
 * CALL_WRITE_FILES takes a count, and that often: path, mode (0: delete), the checksum of the file
 * (0: there is none), how many bytes stay at its start and at its end, and the bytes between. It
 * prints FILES_WRITTEN, or why it failed. With an empty request it does nothing. */
#pragma once
#include "base/alloc.h"

#define FETCH_MAX_BYTES (65 * MIB)
#define FETCH_MAX_FILES 200000
#define FETCH_MAX_S 30
#define FILES_WRITTEN "written"

enum found_kind {
    FOUND_FILE = 1, /* the bytes are its content, if that was asked for */
    FOUND_EXECUTABLE,
    FOUND_FOLDER,
    FOUND_ERROR,         /* the bytes say why it cannot be read */
    FOUND_REAL_PATH,     /* the bytes are the path without links, if that is another */
    FOUND_LIMIT_REACHED, /* a limit has ended the search */
    FOUND_END,           /* the bytes are the size of all before it, in decimal */
};
