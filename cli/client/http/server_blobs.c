#include "cli/client/http/server_blobs.h"

#include <endian.h>

#define MAX_ASKED 10000
#define MAX_BODY (8 * MIB)

/* Empties `asked`. The server has every blob that it does not list as missing. */
static int ask_for_missing(struct server_blobs *server, struct list *asked, size_t *missing,
                           struct error *err)
{
    if (!asked->count)
        return 0;
    cJSON *body = cJSON_CreateObject();
    json_set_strings(body, "blobs", asked);
    cJSON *reply = client_call(server->client, OP_FIND_MISSING_BLOBS, body, err);
    const cJSON *name;
    for (size_t i = 0; reply && i < asked->count; i++)
        map_add(&server->known, asked->items[i]);
    cJSON_ArrayForEach(name, json_get(reply, "missing"))
        *missing += cJSON_IsString(name) && map_remove(&server->known, name->valuestring);
    int result = reply ? 0 : -1;
    list_release(asked);

    cJSON_Delete(reply);
    return result;
}

static int ask_about(struct server_blobs *server, const struct hash *hash, struct list *asked,
                     size_t *missing, struct error *err)
{
    struct hash_text name = hash_hex(hash);
    if (!map_get(&server->known, name.text))
        list_add(asked, name.text);
    return asked->count < MAX_ASKED ? 0 : ask_for_missing(server, asked, missing, err);
}

/* Empties `body`. It is followed by `more_size` bytes from `more`, unless that is NULL. */
static int send_body(struct server_blobs *server, struct buf *body, struct blob_reader *more,
                     size_t more_size, struct error *err)
{
    if (!body->size)
        return 0;
    struct client_request request = {.operation = OP_PUT_BLOBS,
                                     .params = cJSON_CreateObject(),
                                     .data = body,
                                     .more = more,
                                     .more_size = more_size};
    if (server->screens)
        json_set_bool(request.params, "screen", true);
    cJSON *reply = client_request(server->client, &request, err);
    const cJSON *name;
    cJSON_ArrayForEach(name, json_get(reply, "withheld"))
        if (cJSON_IsString(name) && map_remove(&server->known, name->valuestring))
            map_add(&server->refused, name->valuestring);
    int result = reply ? 0 : -1;
    cJSON_Delete(reply);
    buf_release(body);
    return result;
}

static int add_blob(struct server_blobs *server, struct buf *body, const struct buf *content,
                    struct error *err)
{
    uint64_t size = htole64(content->size);
    if (body->size + content->size > MAX_BODY && send_body(server, body, NULL, 0, err) < 0)
        return -1;
    buf_add(body, &size, sizeof size);
    buf_add(body, buf_text(content), content->size);
    server->sent++;
    server->sent_bytes += content->size;
    return 0;
}

static int put(struct blobs *self, const struct blob *items, size_t count, struct error *err)
{
    struct server_blobs *server = (struct server_blobs *)self;
    struct list asked = {0};
    struct buf body = {0};
    size_t missing = 0;
    int result = 0;
    for (size_t i = 0; result == 0 && i < count; i++)
        result = ask_about(server, &items[i].hash, &asked, &missing, err);
    if (result == 0)
        result = ask_for_missing(server, &asked, &missing, err);
    for (size_t i = 0; result == 0 && i < count; i++)
        if (map_add(&server->known, hash_hex(&items[i].hash).text))
            result = add_blob(server, &body, &items[i].content, err);
    return result < 0 ? -1 : send_body(server, &body, NULL, 0, err);
}

static int put_stream(struct blobs *self, const struct hash *hash, size_t size,
                      struct blob_reader *reader, struct error *err)
{
    struct server_blobs *server = (struct server_blobs *)self;
    struct hash_text name = hash_hex(hash);
    struct list asked = {0};
    size_t missing = 0;
    if (ask_about(server, hash, &asked, &missing, err) < 0 ||
        ask_for_missing(server, &asked, &missing, err) < 0)
        return -1;
    if (!map_add(&server->known, name.text))
        return 0;
    struct buf header = {0};
    buf_add(&header, &(uint64_t){htole64(size)}, sizeof(uint64_t));
    if (send_body(server, &header, reader, size, err) < 0) {
        map_remove(&server->known, name.text);
        return -1;
    }
    server->sent++;
    server->sent_bytes += size;
    return 0;
}

static int get(struct blobs *self, const struct hash *hash, struct buf *out, struct error *err)
{
    (void)self;
    (void)hash;
    (void)out;
    return error_set(err, ERR_NOT_FOUND, NULL, "an upload cannot be read back");
}

void server_blobs_open(struct server_blobs *server, struct client *client)
{
    *server = (struct server_blobs){.blobs = {.get = get, .put = put, .put_stream = put_stream},
                                    .client = client};
}

int server_blobs_have_all(struct server_blobs *server, const struct tree *tree, struct error *err)
{
    struct list asked = {0};
    size_t missing = 0;
    for (size_t i = 0; !missing && i < tree_count(tree); i++)
        if (ask_about(server, &tree_at(tree, i)->hash, &asked, &missing, err) < 0)
            return -1;
    return ask_for_missing(server, &asked, &missing, err) < 0 ? -1 : !missing;
}

void server_blobs_release(struct server_blobs *server)
{
    map_release(&server->known, NULL);
    map_release(&server->refused, NULL);
}
