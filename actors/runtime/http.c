#include "actors/runtime/http.h"

#include "actors/runtime/actor.h"
#include "base/version.h"

struct http {
    CURLM *multi;
    ev_timer timer;
    void (*done)(void *transfer, CURLcode code);
};

static void act(struct http *http, curl_socket_t socket, int events)
{
    int count;
    curl_multi_socket_action(http->multi, socket, events, &count);
    for (CURLMsg *news; (news = curl_multi_info_read(http->multi, &count));) {
        CURLcode code = news->data.result;
        CURL *handle = news->easy_handle;
        char *transfer;
        curl_easy_getinfo(handle, CURLINFO_PRIVATE, &transfer);
        curl_multi_remove_handle(http->multi, handle);
        http->done(transfer, code);
    }
}

static void on_io(struct ev_loop *loop, ev_io *io, int events)
{
    (void)loop;
    act(io->data, io->fd,
        (events & EV_READ ? CURL_CSELECT_IN : 0) | (events & EV_WRITE ? CURL_CSELECT_OUT : 0));
}

static void on_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    act(timer->data, CURL_SOCKET_TIMEOUT, 0);
}

static int watch_socket(CURL *handle, curl_socket_t socket, int what, void *context, void *watcher)
{
    (void)handle;
    struct http *http = context;
    ev_io *io = watcher;
    if (io)
        ev_io_stop(runtime_loop(), io);
    if (what == CURL_POLL_REMOVE) {
        free(io);
        return 0;
    }
    io = io ? io : NEW(ev_io);
    ev_io_init(io, on_io, socket,
               (what & CURL_POLL_IN ? EV_READ : 0) | (what & CURL_POLL_OUT ? EV_WRITE : 0));
    io->data = http;
    ev_io_start(runtime_loop(), io);
    curl_multi_assign(http->multi, socket, io);
    return 0;
}

static int watch_time(CURLM *multi, long ms, void *context)
{
    (void)multi;
    struct http *http = context;
    ev_timer_stop(runtime_loop(), &http->timer);
    ev_timer_set(&http->timer, (double)ms / 1000, 0);
    if (ms >= 0)
        ev_timer_start(runtime_loop(), &http->timer);
    return 0;
}

struct http *http_open(void (*done)(void *transfer, CURLcode code))
{
    struct http *http = NEW(struct http);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    if (!(http->multi = curl_multi_init()))
        abort();
    http->done = done;
    ev_init(&http->timer, on_timer);
    http->timer.data = http;
    curl_multi_setopt(http->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(http->multi, CURLMOPT_SOCKETDATA, http);
    curl_multi_setopt(http->multi, CURLMOPT_TIMERFUNCTION, watch_time);
    curl_multi_setopt(http->multi, CURLMOPT_TIMERDATA, http);
    curl_multi_setopt(http->multi, CURLMOPT_MAXCONNECTS, 256L);
    return http;
}

CURL *http_handle(const char *url, const char *ca, void *transfer)
{
    CURL *handle = curl_easy_init();
    if (!handle)
        abort();
    ca = ca ? ca : getenv("SSL_CERT_FILE");
    ca = ca ? ca : getenv("CURL_CA_BUNDLE");
    if (ca && *ca) {
        curl_easy_setopt(handle, CURLOPT_CAINFO, ca);
        curl_easy_setopt(handle, CURLOPT_PROXY_CAINFO, ca);
    }
    curl_easy_setopt(handle, CURLOPT_URL, url);
    curl_easy_setopt(handle, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "reins/" REINS_VERSION);
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, 20L);
    /* Otherwise dropping a transfer waits for its name look-up, on the loop. */
    curl_easy_setopt(handle, CURLOPT_QUICK_EXIT, 1L);
    return handle;
}

void http_add(struct http *http, CURL *handle)
{
    if (curl_multi_add_handle(http->multi, handle) != CURLM_OK)
        abort();
}

void http_drop(struct http *http, CURL *handle)
{
    curl_multi_remove_handle(http->multi, handle);
    curl_easy_cleanup(handle);
}

void http_close(struct http *http)
{
    if (!http)
        return;
    curl_multi_cleanup(http->multi);
    ev_timer_stop(runtime_loop(), &http->timer);
    curl_global_cleanup();
    free(http);
}
