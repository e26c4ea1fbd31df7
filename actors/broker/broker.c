#include "actors/broker/broker.h"

#include <sys/socket.h>

#include "actors/broker/ca.h"
#include "actors/broker/connection.h"
#include "base/log.h"
#include "config/config.h"
#include "vm/driver.h"

/* A well-behaved guest opens at most MAX_PROXY_CHANNELS, but its side of a connection closes
 * slightly before ours. */
#define MAX_CONNECTIONS (2 * MAX_PROXY_CHANNELS)
/* New connections are ignored while the guest has left this many bytes unread. */
#define MAX_UNREAD (64 * MIB)

char *broker_certificates(const char *state, const cJSON *settings, struct error *err)
{
    struct buf pem = {0};
    const char *ca = json_string(settings, "ca", NULL);
    bool has_secrets = json_get(settings, "granted") || json_get(settings, "credentials");
    if ((!has_secrets || ca_add_own(state, &pem, err) == 0) &&
        (!ca || ca_add_file(ca, &pem, err) == 0))
        return buf_detach(&pem);
    buf_release(&pem);
    return NULL;
}

static void list_variables(const struct vm_access *access, struct list *variables)
{
    struct buf own = {0};
    const cJSON *secret;
    allowlist_no_proxy(access->settings, &own);
    list_take(variables, xformat("no_proxy=%s", buf_text(&own)));
    list_take(variables, xformat("NO_PROXY=%s", buf_text(&own)));
    cJSON_ArrayForEach(secret, vm_access_secrets(access))
        list_take(variables, xformat("%s=%s", config_secret_variable(secret),
                                     vm_access_placeholder(access, secret->string).text));
    buf_release(&own);
}

void broker_start(struct broker *broker, struct vm_access *access, struct guest_connection *link,
                  uint32_t epoch, const char *certificates)
{
    struct list variables = {0};
    *broker = (struct broker){
        .access = access, .channel_table = {.loop = runtime_loop(), .link = link, .epoch = epoch}};
    if (driver_network(access->settings) == NETWORK_OPENED)
        return;
    char *credential = xformat(PROXY_USER ":%s", access->proxy_password);
    list_variables(access, &variables);
    struct buf *out = guest_connection_begin_frame(link, FRAME_PROXY, 0);
    frame_put_text(out, credential);
    frame_put_list(out, &variables);
    frame_put_text(out, certificates);
    guest_connection_send(link);
    list_release(&variables);
    free(credential);
}

static bool has_capacity(struct broker *broker)
{
    for (size_t i = broker->count; i--;)
        if (!actor_lives(broker->connections[i]))
            broker->connections[i] = broker->connections[--broker->count];
    return MAX(broker->count, broker->channel_table.count) < MAX_CONNECTIONS;
}

static void accept_connection(struct broker *broker, struct actor *parent, struct frame *frame)
{
    struct guest_connection *link = broker->channel_table.link;
    int pair[2];
    if (guest_connection_queued(link) > MAX_UNREAD)
        return;
    if (frame_number(frame) != CHANNEL_PROXY || !has_capacity(broker) ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0) {
        log_debug("the broker refused a connection with %zu open", broker->count);
        guest_connection_begin_frame(link, FRAME_CLOSE, frame->stream);
        guest_connection_send(link);
        return;
    }
    channel_table_accept(&broker->channel_table, pair[0], frame->stream);
    *PUSH(broker->connections, broker->count) = connection_spawn(parent, broker->access, pair[1]);
}

bool broker_handle_frame(struct broker *broker, struct actor *parent, struct frame *frame)
{
    if (frame->stream < CHANNEL_ID_GUEST)
        return false;
    if (frame->type != FRAME_OPEN)
        return channel_table_frame(&broker->channel_table, frame);
    accept_connection(broker, parent, frame);
    return true;
}

static void stop_connections(struct broker *broker)
{
    while (broker->count)
        actor_stop(broker->connections[--broker->count]);
}

void broker_set_setup(struct broker *broker, bool in_setup)
{
    if (broker->access->in_setup != in_setup)
        stop_connections(broker);
    broker->access->in_setup = in_setup;
}

void broker_set_preparing(struct broker *broker, bool is_preparing)
{
    broker->access->is_preparing = is_preparing;
}

void broker_take_refusals(struct broker *broker, struct list *refusals)
{
    list_extend(refusals, &broker->access->refusals);
    list_release(&broker->access->refusals);
}

void broker_stop(struct broker *broker)
{
    stop_connections(broker);
    channel_table_close_all(&broker->channel_table);
    vm_access_release(broker->access);
    free(broker->connections);
    *broker = (struct broker){0};
}
