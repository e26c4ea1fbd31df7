/* The protocol between the server and the guest, which runs over any byte stream.
 *
 * A frame is a header followed by fields. A number is 8 bytes, a byte string is preceded by its
 * size, and everything is little-endian.
 *
 * The work is a series of calls, one at a time, each with its own stream id. The server sends FILE
 * frames and then CALL; the guest answers with OUTPUT and FILE frames and then DONE. The guest
 * keeps its answer until a call with another id arrives, which shows that the server has committed
 * it. Channels (see channel.h) run alongside the calls, with their own ids.
 *
 * The comment on a frame type lists its fields in order. */
#pragma once
#include "base/strlist.h"

/* Before frames begin, the prefix of the guest's lines. Other lines come from the login shell. */
#define GUEST_MARK "reins-guest: "

#define PROTOCOL_VERSION 1
#define FRAME_HEADER 16
#define MAX_FRAME (4 * MIB)
#define FRAME_CHUNK (128 * KIB)
/* How many bytes of FILE and OUTPUT frames the guest may send before it must wait for a CREDIT. */
#define CREDIT_WINDOW (2 * MIB)
/* The guest keeps this much of the start and of the end of a command's output. It also writes the
 * output to a log file of at most MAX_OUTPUT_LOG bytes. */
#define OUTPUT_EDGE_BYTES (128 * KIB)
#define MAX_OUTPUT_LOG (64 * MIB)
/* LIVE frames carry at most this much at once, and then this much per second. */
#define LIVE_BURST (32 * KIB)
#define LIVE_BYTES_PER_S (64 * KIB)
#define MAX_LIVE_OFFSET ((uint64_t)1 << 48)
#define MAX_LEFT_OUT 200
#define MAX_MEMORY_SYNC_ITEMS 2500
#define MAX_MEMORY_SYNC_PATH 1600

enum frame_type {
    /* From the server to the guest. */
    FRAME_HELLO = 1, /* version, seconds to wait for a lost server */
    FRAME_CONFIGURE, /* variables, shell_init, excluded paths, start folder, has /mnt */
    /* call_kind, call_flags, timeout in ms, process id, script, patterns to fetch, ms after which a
     * CALL_RUN moves to the background (0 for never), file request */
    FRAME_CALL,
    FRAME_ATTACH, /* asks for a call's answer again; answered by UNKNOWN if there is no such call */
    FRAME_KILL,
    FRAME_CREDIT, /* bytes */
    FRAME_PING,
    FRAME_DESTROY,
    /* In both directions. */
    FRAME_FILE, /* path, mode (0: deleted), file_flags, bytes */
    /* From the guest to the server. */
    FRAME_WELCOME, /* instance, workspace, memory root (see struct guest_welcome) */
    FRAME_UNKNOWN,
    FRAME_OUTPUT, /* descriptor, bytes */
    /* status, done_flags, output head, omitted byte count, output tail, log path, left-out paths, a
     * bitmap of cache hits for the FILE_FROM_CACHE files, newly left-out paths (each prefixed by
     * its left_out_reason), paths still being written, the guest's time in seconds. A guest that
     * has been running since before an upgrade may omit the last three. */
    FRAME_DONE,
    FRAME_FAULT, /* an error message, and optionally whether the disk is full */
    FRAME_PONG,
    /* Asks the guest to stop the job's processes until the next call or channel. It answers ASLEEP
     * or AWAKE. */
    FRAME_SLEEP,
    FRAME_ASLEEP,
    FRAME_AWAKE, /* refuses a SLEEP, because a command or a terminal is still running */
    FRAME_CLEAR, /* kills all processes and empties the workspace for the next job */
    /* Channels, in both directions. */
    FRAME_OPEN,   /* channel_kind */
    FRAME_DATA,   /* bytes */
    FRAME_WINDOW, /* how many more bytes may be sent */
    FRAME_EOF,    /* no more data from this side */
    FRAME_CLOSE,
    /* Nested inside a terminal's channel, which also carries DATA, EOF, OUTPUT, DONE (status) and
     * FAULT, PING and PONG, and the connections of forward.h. */
    FRAME_TERMINAL, /* TERM ("" for no terminal), rows, columns, command ("" for a shell) */
    FRAME_RESIZE,   /* rows, columns */
    /* Memories and skills. The server sends the first two before a CALL, and the guest sends the
     * report before DONE. */
    FRAME_MEMORY_FILE, /* path, version, mode (0: remove it), bytes */
    FRAME_MEMORY_END,  /* whether all files were sent, the folders that must exist */
    /* whether more changes remain, a count, and for each item: path, version, memory_file_flags,
     * mode (0 if deleted, MODE_LINK if it cannot be stored), bytes */
    FRAME_MEMORY_REPORT,
    /* To the guest: the proxy's "user:password", variables, certificates to trust. */
    FRAME_PROXY,
    /* To the server, with the id of the call that started a background command: status, done_flags.
     * The guest repeats all of these after each CONFIGURE. */
    FRAME_EXITED,
    /* To the guest, with the stream id 0: a call's id, and the offset in its output from which to
     * send LIVE frames for as long as this connection lasts. */
    FRAME_WATCH,
    FRAME_LIVE, /* to the server: offset, bytes. DONE still has the output. */
};

enum memory_file_flags { MEMORY_FILE_READ = 1, MEMORY_FILE_CHANGED = 2 };

/* The server opens terminal channels. The guest opens a channel for each connection to its
 * proxy. */
enum channel_kind { CHANNEL_TERMINAL, CHANNEL_PROXY };
/* Channels that the guest opens have ids from this one up. */
#define CHANNEL_ID_GUEST 0x40000000U
#define MAX_PROXY_CHANNELS 64
/* The HTTP header that carries "user:password" in a CONNECT that the sandbox makes on behalf of a
 * program that ignores the proxy variables. */
#define PROXY_DIRECT "Reins-Direct"

enum call_kind {
    CALL_RUN,
    CALL_START,   /* runs in the background, under the call's id */
    CALL_WAIT,    /* waits for a background process; a timeout of 0 only fetches its output */
    CALL_STOP,    /* kills a background process */
    CALL_COLLECT, /* runs nothing, and scans the whole workspace */
};

enum call_flags {
    CALL_CLEAN_SHELL = 1, /* neither uses nor saves the working folder and variables */
    CALL_NO_INIT = 2,     /* skips shell_init */
    CALL_STREAM = 4,      /* output is sent as it is produced */
    CALL_SETUP = 8,       /* files that it creates do not count as the job's changes */
    CALL_FETCH = 16,      /* sends the files that match the patterns instead of the changes */
    /* If the previous call was a CALL_COLLECT, its answer may not have been committed. */
    CALL_MAYBE_UNCOMMITTED = 32,
    /* Sets $OFFERED to a file, in sha256sum's format, that lists the files taken from the host's
     * cache. */
    CALL_VERIFY = 128,
    /* Sends the files that the script puts in the folder $PATCHES instead of the changes. */
    CALL_FETCH_PATCHES = 256,
    CALL_FIND_WRITERS = 512, /* a scan also reports the files that processes are still writing */
    /* These run a file request (see file_requests.h) instead of a script. Reading skips the
     * scan. */
    CALL_READ_FILES = 1024,
    CALL_WRITE_FILES = 2048,
    /* The first call on a VM that started from a snapshot, after a FILE_LISTING. It reports every
     * file that may differ from the snapshot's base, except those that setup created. Its script
     * refreshes git's indexes, and runs only if they may be stale. */
    CALL_ADOPT = 4096,
    CALL_NO_SCAN = 8192, /* reports no changes */
};

/* Why a path's changes are not delivered with the job's work. */
enum left_out_reason {
    LEFT_OUT_IGNORED = 'i',
    LEFT_OUT_TOO_LARGE = 'l',
    LEFT_OUT_OVER_LIMIT = 'o', /* it would take the overlay past its size limit */
    LEFT_OUT_UNREADABLE = 'u',
    LEFT_OUT_PATH_TOO_LONG = 'p',
    LEFT_OUT_NOT_WORK = 'n', /* a virtual environment, or an additional git worktree */
    /* Only the server detects these two. */
    LEFT_OUT_UNTRACKED = 't',
    LEFT_OUT_RESERVED = 'r',
};

/* A large file is sent in several frames, from FILE_FIRST to FILE_LAST. */
enum file_flags {
    FILE_FIRST = 1,
    FILE_LAST = 2,
    FILE_BASE = 4,        /* a base file; all get the same mtime, so that make sees none as newer */
    FILE_UNTRACKED = 8,   /* one of git's internal files, whose changes are not tracked */
    FILE_FROM_CACHE = 16, /* the bytes are its hash in hex; copy it from the host's cache */
    FILE_LISTING = 32,    /* not a file, but the entries of listing_entry for a CALL_ADOPT */
    /* Do not overwrite the file if it has changed on the VM. The next scan then reports it. */
    FILE_UNLESS_CHANGED = 64,
    /* From the guest, without a mode or bytes: git considers the file unchanged from the base. */
    FILE_AS_IN_BASE = 128,
    FILE_KEEP = 256,  /* counts as the job's change even though a .gitignore matches it */
    FILE_PRUNE = 512, /* with a deletion: also remove the folders that it leaves empty */
};

/* Each entry of a FILE_LISTING is one of these letters, a text and a NUL. */
enum listing_entry {
    LISTING_BASE = 'b',      /* the path of a file of the snapshot's base; these are sorted */
    LISTING_SUBMODULE = 's', /* the path of a submodule */
    /* A guest that cannot see the snapshot's layers needs these two to tell what a job wrote. */
    LISTING_CHANGED = 'c', /* a path that the job is known to have changed */
    LISTING_TIME = 't',    /* the guest's time in seconds when setup had ended */
    LISTING_SETUP = 'u',   /* has no text; a "setup" script has run on the workspace */
};

enum done_flags {
    DONE_TIMED_OUT = 1,
    DONE_KILLED = 2,
    DONE_RUNNING = 4,
    DONE_NO_PROCESS = 8,
    DONE_BUSY = 32,     /* processes started by earlier commands are still running */
    DONE_GIT_USED = 64, /* git may hold work that is not in the workspace */
};

/* A received frame. The functions below read its fields in order. */
struct frame {
    uint32_t type, stream, epoch;
    const char *at, *end; /* the fields not yet read */
    bool broken;          /* a field was missing or invalid, and was read as zero or empty */
};

/* Appends a frame header, and returns the offset to pass to frame_end after adding the fields. */
size_t frame_begin(struct buf *out, enum frame_type type, uint32_t stream, uint32_t epoch);
void frame_put_number(struct buf *out, uint64_t number);
void frame_put_bytes(struct buf *out, const void *bytes, size_t size);
void frame_put_text(struct buf *out, const char *text);
void frame_put_list(struct buf *out, const struct list *list);
void frame_end(struct buf *out, size_t mark);
void frame_put_file(struct buf *out, const char *path, uint32_t mode, unsigned flags,
                    const void *bytes, size_t size);

/* Returns the size of the frame at `bytes`, 0 if it is incomplete, or -1 if it is too large. */
long frame_parse(const char *bytes, size_t size, struct frame *frame);
uint64_t frame_number(struct frame *frame);
/* Returns a pointer into the frame. */
const char *frame_bytes(struct frame *frame, size_t *size);
/* Returns a copy, which the caller frees. A NUL in the text marks the frame as broken. */
char *frame_text(struct frame *frame);
void frame_list(struct frame *frame, struct list *list, size_t max);
