/* How a command reaches the service. There are two transports: in this process, where the caller is
 * the operator, and HTTP, where the caller is the user whose token is in REINS_TOKEN or was saved
 * by `reins login`. A command is written once against this interface and job.h. Everything here
 * blocks.
 *
 * A reply may come from a server that is not to be trusted, so its text must be escaped on its way
 * to a terminal. */
#pragma once
#include "actors/service/operations.h"
#include "cli/context.h"

struct batch;
struct blob_reader;
struct client_job;

struct client {
    const struct transport *transport;
    const struct arguments *arguments;
    struct context context; /* over HTTP it holds only this machine's config */
    char *server;           /* its URL with no slash at the end, or NULL in this process */
    char *out;              /* the real path of --out, once client_make_out has run */
    /* When the service refuses a request, the error becomes ERR_USAGE, which decides the exit code.
     * This keeps its original kind, such as ERR_NOT_FOUND. Otherwise it is ERR_NONE. */
    enum error_kind refusal;
};

struct client_request {
    enum operation operation;
    struct client_job *job; /* that the operation is about, or NULL */
    cJSON *params;          /* owned by the request; may be NULL */
    const struct buf *data; /* input that is not JSON, or NULL */
    /* Over HTTP, `data` may be followed by `more_size` bytes from this reader. */
    struct blob_reader *more;
    size_t more_size;
    struct buf *bytes; /* receives a file's content, or NULL */
    bool created;      /* out: a server has stored a new job */
};

/* Whether the command goes through a server, whatever this machine holds. */
bool client_names_server(const struct arguments *arguments);
/* Chooses the transport by --server and REINS_SERVER. It opens no store and no connection yet. */
struct client *client_open(const struct arguments *arguments, struct error *err);
void client_close(struct client *client);

/* These two free the parameters, and return the reply or NULL. */
cJSON *client_request(struct client *client, struct client_request *request, struct error *err);
cJSON *client_call(struct client *client, enum operation operation, cJSON *params,
                   struct error *err);
/* Prints a reply as JSON or with `show`, frees it, and returns the exit code. A NULL reply stands
 * for a failed call, and returns -1. */
int client_print(const struct client *client, cJSON *reply, void (*show)(const cJSON *reply));

/* Stays with a submitted batch until its jobs have stopped and their files are in its folder, or
 * until a signal comes. With no server, this process runs the jobs. */
int client_attend_batch(struct client *client, struct batch *batch, struct error *err);

/* Sets *user to the caller's name, which the client owns, or to NULL for the operator. */
int client_user(struct client *client, const char **user, struct error *err);
/* Creates the folder that --out names, if it is given, and sets client->out. */
int client_make_out(struct client *client, struct error *err);
/* Fails if this flag is given and there is no server. */
int client_check_server_flag(const struct client *client, const char *flag, struct error *err);
