/* What the server and the guest say to each other, over any byte stream.
 *
 * A frame is a header and a body of fields: a number is 8 bytes, and bytes have their size before
 * them; all little-endian. The work is a series of calls, one at a time, each under its own stream
 * id: FILEs down, then CALL; OUTPUT and FILEs up, then DONE. The guest keeps the answer until a
 * call with another id arrives, which says that the server has committed it. Channels run beside
 * the calls, under ids of their own; channel.h has their rules. */
#pragma once
#include "base/strlist.h"

/* Before the frames, lines that begin like this are ours, and the others are the login's. */
#define GUEST_MARK "reins-guest: "

#define PROTOCOL_VERSION 1
#define FRAME_HEADER 16
#define MAX_FRAME (4 * MIB)
#define FRAME_CHUNK (128 * KIB)
/* How many bytes of FILE and OUTPUT the guest may send ahead of the server's CREDIT. */
#define CREDIT_WINDOW (2 * MIB)
/* The guest keeps this much of each end of a command's output, and a log of it up to a cap. */
#define OUTPUT_EDGE_BYTES (128 * KIB)
#define MAX_OUTPUT_LOG (64 * MIB)
#define MAX_LEFT_OUT 200
#define MAX_MEMORY_SYNC_ITEMS 2500
#define MAX_MEMORY_SYNC_PATH 1024

enum frame_type {
    /* To the guest. */
    FRAME_HELLO = 1, /* version, seconds to outlive a lost server */
    FRAME_CONFIGURE, /* variables, shell_init, paths that are not the job's, the start folder */
    /* call_kind, call_flags, timeout in ms, process id, script, patterns to fetch; and after how
     * many ms a CALL_RUN goes on in the background, or 0; a file request */
    FRAME_CALL,
    FRAME_ATTACH, /* answered by UNKNOWN, or by the call's answer once more */
    FRAME_KILL,
    FRAME_CREDIT, /* bytes */
    FRAME_PING,
    FRAME_DESTROY,
    /* Both ways. */
    FRAME_FILE, /* path, mode (0: deleted), file_flags, bytes */
    /* To the server. */
    FRAME_WELCOME, /* instance, workspace, the folder that has memories and skills */
    FRAME_UNKNOWN,
    FRAME_OUTPUT, /* descriptor, bytes */
    /* status, done_flags, head, omitted, tail, log's path, left-out paths, and a bit for each
     * offered file that the host had. Then, except from a guest that was started before an upgrade:
     * newly left-out paths, each after its left_out_reason; and paths that are being written */
    FRAME_DONE,
    FRAME_FAULT, /* text, and maybe whether a disk is full */
    FRAME_PONG,
    /* Asks the guest to stop the job's processes; the next call or channel wakes them. */
    FRAME_SLEEP,
    FRAME_ASLEEP,
    FRAME_AWAKE, /* a refusal: a command runs in the background */
    FRAME_CLEAR, /* ends the processes and empties the workspace, for another job */
    /* Channels, both ways. */
    FRAME_OPEN,   /* channel_kind */
    FRAME_DATA,   /* bytes */
    FRAME_WINDOW, /* how many more bytes may be sent */
    FRAME_EOF,    /* no more data from this side */
    FRAME_CLOSE,
    /* Inside a terminal's channel, along with DATA, SHUT, OUTPUT, DONE (status) and FAULT. */
    FRAME_TERMINAL, /* TERM ("" for no terminal), rows, columns, command ("" for a shell) */
    FRAME_RESIZE,   /* rows, columns */
    /* Memories and skills: the first two go down before a CALL, and the third up before DONE. */
    FRAME_MEMORY_FILE, /* path, version, mode (0: remove it), bytes */
    FRAME_MEMORY_END,  /* whether all files were sent, the folders that must exist */
    /* whether there is more, a count, and that often: path, version, memory_file_flags, mode (0:
     * deleted; a link's: it cannot be stored), bytes */
    FRAME_MEMORY_REPORT,
    /* To the guest: the proxy's "user:password", variables, certificates to trust. */
    FRAME_PROXY,
    /* To the server, under the id of the call that began a background command: status, done_flags.
     * Each CONFIGURE has them all sent again. */
    FRAME_EXITED,
};

enum memory_file_flags { MEMORY_FILE_READ = 1, MEMORY_FILE_CHANGED = 2 };

/* The server opens a terminal's channel, and the guest one for each connection to the proxy. */
enum channel_kind { CHANNEL_TERMINAL, CHANNEL_PROXY };
/* The ids of the channels that the guest opens begin here. */
#define CHANNEL_ID_GUEST 0x40000000U
#define MAX_PROXY_CHANNELS 64
/* A header with "user:password", on a CONNECT made for a program that knows of no proxy. */
#define PROXY_DIRECT "Reins-Direct"

enum call_kind {
    CALL_RUN,
    CALL_START,   /* runs in the background, under the call's id */
    CALL_WAIT,    /* for a background process; with no time, it only takes the output */
    CALL_STOP,    /* kills a background process */
    CALL_COLLECT, /* runs nothing, and scans the whole workspace */
};

enum call_flags {
    CALL_CLEAN_SHELL = 1, /* neither uses nor keeps the folder and variables of earlier commands */
    CALL_NO_INIT = 2,     /* without shell_init */
    CALL_STREAM = 4,      /* output goes up as it comes */
    CALL_SETUP = 8,       /* new files are not the job's work */
    CALL_FETCH = 16,      /* sends the files that match the patterns, in place of the changes */
    CALL_MAYBE_UNCOMMITTED =
        32,            /* if the last call was a scan, its answer may not have been committed */
    CALL_VERIFY = 128, /* the script's $OFFERED is a list for sha256sum, of what the host had */
    /* Sends the files that the script puts in the folder $PATCHES, in place of the changes. */
    CALL_FETCH_PATCHES = 256,
    CALL_FIND_WRITERS = 512, /* a scan also reports the files that processes are still writing */
    /* In place of a script: see file_requests.h. The first scans nothing. */
    CALL_READ_FILES = 1024,
    CALL_WRITE_FILES = 2048,
};

enum left_out_reason {
    LEFT_OUT_IGNORED = 'i',
    LEFT_OUT_TOO_LARGE = 'l',
    LEFT_OUT_UNREADABLE = 'u',
    LEFT_OUT_PATH_TOO_LONG = 'p',
    LEFT_OUT_NOT_WORK = 'n', /* a virtual environment, or a further git worktree */
    /* The server finds these. */
    LEFT_OUT_UNTRACKED = 't',
    LEFT_OUT_RESERVED = 'r',
};

enum file_flags {
    FILE_FIRST = 1,
    FILE_LAST = 2,
    FILE_BASE = 4,        /* all such files get one time, so that make sees no order among them */
    FILE_UNTRACKED = 8,   /* git's own */
    FILE_FROM_CACHE = 16, /* the bytes are its hash in hex: take it from the host's cache */
    FILE_PRESENT = 32,    /* there are no bytes: it is part of the base, if it is there */
    /* A file that has changed on the VM is left as it is, and the next scan reports it. */
    FILE_UNLESS_CHANGED = 64,
    FILE_AS_IN_BASE = 128, /* from the guest, with no mode and no bytes: git sees no change to it */
    FILE_KEEP = 256,       /* it is the job's work, although a .gitignore names it */
};

enum done_flags {
    DONE_TIMED_OUT = 1,
    DONE_KILLED = 2,
    DONE_RUNNING = 4,
    DONE_NO_PROCESS = 8,
    DONE_BUSY = 32,     /* processes that commands left behind are still there */
    DONE_GIT_USED = 64, /* git may hold work that is not in the workspace */
};

struct frame {
    uint32_t type, stream, epoch;
    const char *at, *end; /* the fields not yet read */
    bool broken;          /* a field was not there; it read as zero or empty */
};

/* Gives a mark for frame_end. */
size_t frame_begin(struct buf *out, enum frame_type type, uint32_t stream, uint32_t epoch);
void frame_put_number(struct buf *out, uint64_t number);
void frame_put_bytes(struct buf *out, const void *bytes, size_t size);
void frame_put_text(struct buf *out, const char *text);
void frame_put_list(struct buf *out, const struct list *list);
void frame_end(struct buf *out, size_t mark);
void frame_put_file(struct buf *out, const char *path, uint32_t mode, unsigned flags,
                    const void *bytes, size_t size);

/* The size of the whole frame at `bytes`; 0 if more must come, -1 if it is too large. */
long frame_parse(const char *bytes, size_t size, struct frame *frame);
uint64_t frame_number(struct frame *frame);
/* Points into the frame. */
const char *frame_bytes(struct frame *frame, size_t *size);
/* A copy; a NUL in it breaks the frame. */
char *frame_text(struct frame *frame);
void frame_list(struct frame *frame, struct list *list, size_t max);
