/* A server job's events, each once and in order, however often the connection is lost. */
#pragma once
#include "cli/remote/job.h"

struct follower {
    int64_t seq; /* of the last event that has been seen */
    /* The first gets {"seq", "time", "type", "data"}, and gives false once it
     * wants no more. The second may be NULL; it gets "text" and "trouble" while a reply streams. */
    bool (*on_event)(void *context, const cJSON *event);
    void (*on_news)(void *context, const char *type, const cJSON *data);
    void *context;
    int64_t reply_seq; /* of the last reply among the events */
};

/* The events that there are now. */
int remote_read_events(struct remote_job *job, struct follower *follower, struct error *err);
/* Goes on until the job is neither queued nor running, and leaves job->now as it is then. */
int remote_follow(struct remote_job *job, struct follower *follower, struct error *err);

/* How long the server has been away. A zeroed one means that it is there. */
struct outage {
    double since, pause;
};

/* Whether the error is that of a server that is away or busy, and not one of this machine. */
bool outage_is_the_cause(const struct client *client, const struct error *err);
/* After a failed request: true, after a pause, if it is worth another try. It warns once. */
bool outage_is_borne(struct outage *outage, const struct client *client, const struct error *err);
