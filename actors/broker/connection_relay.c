/* Forwards traffic once the server is connected. Each request and tunnel is audited first. */
#include "actors/broker/internal.h"
#include "base/text.h"
#include "config/secret_cache.h"
#include "store/audit.h"

#define TUNNEL_OPEN "HTTP/1.1 200 Connection established\r\n\r\n"

/* Returns the audit entry's key for the address. Behind a proxy, only the proxy's is known. */
static const char *address_kind(const struct proxy_connection *c)
{
    return connection_proxy(c) ? "proxy" : "address";
}

static int audit_request(const struct proxy_connection *c, struct error *err)
{
    const struct proxy_request *request = &c->request;
    struct buf path = {0};
    text_escape(&path, request->path.data, MIN(strcspn(request->path.data, "?"), 300));
    secrets_redact(path.data, path.size);
    int result =
        vm_access_audit(c->access, "request", &request->target,
                        audit_data("method", proxy_request_method(request), "path", buf_text(&path),
                                   address_kind(c), connection_address(c), NULL),
                        err);
    for (size_t i = 0; result == 0 && i < request->secrets.count; i++)
        result = vm_access_audit(c->access, "secret", &request->target,
                                 audit_data("name", request->secrets.items[i], NULL), err);
    buf_release(&path);
    return result;
}

bool connection_send_request(struct proxy_connection *c)
{
    struct error err;
    const struct upstream *proxy = connection_proxy(c);
    if (proxy_request_check_encryption(&c->request, c->access, proxy ? "" : connection_address(c),
                                       &err) < 0 ||
        audit_request(c, &err) < 0)
        return connection_refuse(c, &err);
    if (c->request.has_whole_body)
        proxy_request_fill_body(&c->request, c->access, &c->values, &c->body);
    proxy_request_write_head(&c->request, c->access, &c->values,
                             c->request.target.is_tls ? NULL : proxy, &c->server.out);
    if (c->body.size)
        http_reader_write_body(&c->request.reader, c->body.data, c->body.size, &c->server.out);
    buf_release(&c->body);
    list_release(&c->values);
    proxy_response_start(&c->response, &c->request, c->access);
    c->phase = CONNECTION_RELAYING;
    return true;
}

/* Forwards more of the request's body. Returns 1 if it made progress, 0 if not, or -1. */
static int forward_body(struct proxy_connection *c, struct error *err)
{
    struct http_reader *reader = &c->request.reader;
    if (reader->stage == READING_DONE || c->server.out.size >= MAX_SOCKET_BUFFER)
        return 0;
    if (!c->client.in.size)
        return c->client.has_ended ? error_set(err, ERR_CANCELLED, NULL, "the client has left") : 0;
    if (http_reader_feed(reader, &c->client.in, &c->body, err) < 0)
        return -1;
    http_reader_write_body(reader, buf_text(&c->body), c->body.size, &c->server.out);
    buf_resize(&c->body, 0);
    return 1;
}

static void explain_server_failure(const struct proxy_connection *c, struct error *err)
{
    if (c->server.tls && SSL_get_verify_result(c->server.tls) != X509_V_OK)
        error_fill(err, ERR_FAILED,
                   "If it is a private server, the operator can give the VM a \"ca\".",
                   "its certificate cannot be verified: %s", c->server.problem);
    else if (c->server.problem)
        error_fill(err, ERR_FAILED, NULL, "%s", c->server.problem);
    error_context(err, "%s", target_text(c->reached.host, c->reached.port).text);
}

bool connection_relay(struct proxy_connection *c)
{
    struct error err;
    int sent = forward_body(c, &err);
    if (sent < 0)
        return err.kind == ERR_CANCELLED ? connection_close(c) : connection_refuse(c, &err);
    if (c->client.out.size >= MAX_SOCKET_BUFFER || (!c->server.in.size && !c->server.has_ended))
        return sent;
    int complete = proxy_response_forward(&c->response, &c->server.in, c->server.has_ended,
                                          &c->client.out, &err);
    if (complete < 0) {
        explain_server_failure(c, &err);
        return connection_refuse(c, &err);
    }
    if (!complete)
        return true;
    bool can_reuse = !c->response.closes && c->request.reader.stage == READING_DONE &&
                     !c->server.out.size && !c->server.is_write_closed;
    return can_reuse ? connection_await_request(c) : connection_close(c);
}

void connection_confirm_tunnel(struct proxy_connection *c)
{
    if (!proxy_request_is_direct(&c->request))
        buf_puts(&c->client.out, TUNNEL_OPEN);
}

bool connection_open_tunnel(struct proxy_connection *c)
{
    struct error err;
    if (vm_access_audit(c->access, "tunnel", &c->reached,
                        audit_data(address_kind(c), connection_address(c), NULL), &err) < 0)
        return connection_refuse(c, &err);
    connection_confirm_tunnel(c);
    c->phase = CONNECTION_TUNNELLING;
    return true;
}

/* Moves bytes in one direction of a tunnel. Returns true if it moved any. */
static bool forward_bytes(struct tls_socket *from, struct tls_socket *to)
{
    if (to->out.size)
        return false;
    if (!from->in.size) {
        if (from->has_ended)
            tls_socket_shutdown(to);
        return false;
    }
    struct buf empty = to->out;
    to->out = from->in;
    from->in = empty;
    return true;
}

bool connection_tunnel(struct proxy_connection *c)
{
    bool up = forward_bytes(&c->client, &c->server), down = forward_bytes(&c->server, &c->client);
    return up || down;
}
