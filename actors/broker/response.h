/* Passes a server's reply on to the VM, with the server's own secrets blanked. */
#pragma once
#include "actors/broker/request.h"

struct response {
    struct reader reader;
    struct list forms; /* of the secrets to blank */
    struct buf held;   /* body that may be the start of one */
    bool carries_secret, closes, has_begun;
};

void response_start(struct response *response, const struct proxied *request,
                    const struct gate *gate);
void response_release(struct response *response);
/* Takes what it can from `in`, and adds to `out`. `has_ended` says that no more will come.
 * 1 once the reply is whole, 0 for more, -1 if it cannot be passed on. */
int response_pass(struct response *response, struct buf *in, bool has_ended, struct buf *out,
                  struct error *err);
