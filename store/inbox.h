/* A job's inbox: messages from other processes to the one that runs the job. A message stays until
 * an append reports it as handled (`inbox_done`). These functions block. */
#pragma once
#include "store/inbox_type.h"
#include "store/store.h"

/* Adds a message from the operator, and sets `id` to its id. If the job belongs to a server, this
 * also queues it. */
int store_inbox_put(struct store *store, const char *key, enum inbox_type type, const char *text,
                    int64_t *id, struct error *err);
/* Like store_inbox_put, from `user` (NULL for the operator). Sending text, cancelling and resuming
 * are recorded in the audit log. */
int store_inbox_from(struct store *store, const char *user, const char *key, enum inbox_type type,
                     const char *text, int64_t *id, struct error *err);
/* Adds two messages in one transaction, so that the job sees both or neither. The first is left out
 * if `first_text` is NULL. */
int store_inbox_after(struct store *store, const char *user, const char *key,
                      enum inbox_type first_type, const char *first_text, enum inbox_type type,
                      const char *text, int64_t *id, struct error *err);
/* Adds a job's messages to the array, oldest first, each as {"id", "job", "type", "text"}. If `key`
 * is NULL, does so for every job that this process has locked. */
int store_inbox_list(struct store *store, const char *key, cJSON *messages, struct error *err);
/* Adds the name of each type of message that the job's inbox has. */
int store_inbox_types(struct store *store, const char *key, struct list *types, struct error *err);

/* Messages that are posted together. A zeroed struct is empty. */
struct inbox_batch {
    struct inbox_item {
        enum inbox_type type;
        char *text;
    } * items;
    size_t count;
};

void inbox_batch_add(struct inbox_batch *batch, enum inbox_type type, const char *text);
void inbox_batch_add_json(struct inbox_batch *batch, enum inbox_type type, const cJSON *value);
void inbox_batch_release(struct inbox_batch *batch);
/* Like store_inbox_from, within a transaction. */
void store_inbox_write(struct store *store, struct connection *writing, const char *user,
                       const char *key, const struct inbox_batch *batch);
