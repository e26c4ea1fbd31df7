#include "actors/runtime/http.h"

#include <openssl/ssl.h>
#include <pthread.h>

#include "actors/runtime/actor.h"
#include "base/map.h"
#include "base/plain_http.h"
#include "base/version.h"

/* For each new transfer, libcurl scans all connections of its multi handle. So thousands of
 * transfers are spread over several multi handles, called bundles here, and all but the first use
 * small buffers. */
#define MAX_TRANSFERS_PER_BUNDLE 128
#define IDLE_BUNDLE_S 30
#define SMALL_UPLOAD_BUFFER (16L * (long)KIB) /* the least that libcurl takes */
#define CA_CACHE_S 600L

struct bundle {
    struct http *http;
    struct bundle *next;
    CURLM *multi;
    size_t load;
    ev_timer timer, idle;
};

struct http {
    struct bundle *first; /* NULL until libcurl has been started */
    ev_idle starter;
    struct map running; /* an easy handle -> its bundle */
    void (*done)(void *transfer, CURLcode code);
};

static struct number_key key_of(const CURL *handle)
{
    return number_key((uintptr_t)handle);
}

static void remove_from_bundle(struct http *http, CURL *handle)
{
    struct bundle *bundle = map_remove(&http->running, key_of(handle).text);
    if (!bundle)
        return;
    curl_multi_remove_handle(bundle->multi, handle);
    if (!--bundle->load && bundle != http->first)
        ev_timer_again(runtime_loop(), &bundle->idle);
}

static void act(struct bundle *bundle, curl_socket_t socket, int events)
{
    int count;
    curl_multi_socket_action(bundle->multi, socket, events, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(bundle->multi, &count));) {
        CURLcode code = message->data.result;
        CURL *handle = message->easy_handle;
        char *transfer;
        curl_easy_getinfo(handle, CURLINFO_PRIVATE, &transfer);
        remove_from_bundle(bundle->http, handle);
        bundle->http->done(transfer, code);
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
    (void)loop;
    (void)events;
    act(timer->data, CURL_SOCKET_TIMEOUT, 0);
}

static int watch_socket(CURL *handle, curl_socket_t socket, int what, void *context, void *watcher)
{
    (void)handle;
    struct bundle *bundle = context;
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
    io->data = bundle;
    ev_io_start(runtime_loop(), io);
    curl_multi_assign(bundle->multi, socket, io);
    return 0;
}

static int watch_time(CURLM *multi, long ms, void *context)
{
    (void)multi;
    struct bundle *bundle = context;
    ev_timer_stop(runtime_loop(), &bundle->timer);
    ev_timer_set(&bundle->timer, (double)ms / 1000, 0);
    if (ms >= 0)
        ev_timer_start(runtime_loop(), &bundle->timer);
    return 0;
}

static void bundle_free(struct bundle *bundle)
{
    struct bundle **link = &bundle->http->first;
    while (*link != bundle)
        link = &(*link)->next;
    *link = bundle->next;
    curl_multi_cleanup(bundle->multi);
    ev_timer_stop(runtime_loop(), &bundle->timer);
    ev_timer_stop(runtime_loop(), &bundle->idle);
    free(bundle);
}

static void on_idle(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop;
    (void)events;
    bundle_free(timer->data);
}

static struct bundle *bundle_new(struct http *http)
{
    struct bundle *bundle = NEW(struct bundle);
    bundle->multi = curl_multi_init();
    if (!bundle->multi)
        abort();
    bundle->http = http;
    ev_init(&bundle->timer, on_timer);
    ev_timer_init(&bundle->idle, on_idle, 0, IDLE_BUNDLE_S);
    bundle->timer.data = bundle;
    bundle->idle.data = bundle;
    curl_multi_setopt(bundle->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(bundle->multi, CURLMOPT_SOCKETDATA, bundle);
    curl_multi_setopt(bundle->multi, CURLMOPT_TIMERFUNCTION, watch_time);
    curl_multi_setopt(bundle->multi, CURLMOPT_TIMERDATA, bundle);
    curl_multi_setopt(bundle->multi, CURLMOPT_MAXCONNECTS, 2L * MAX_TRANSFERS_PER_BUNDLE);
    return bundle;
}

static void start_curl(struct http *http)
{
    if (http->first)
        return;
    ev_idle_stop(runtime_loop(), &http->starter);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    http->first = bundle_new(http);
}

static void on_loop_idle(struct ev_loop *loop, ev_idle *starter, int events)
{
    (void)loop;
    (void)events;
    start_curl(starter->data);
}

/* Starting libcurl takes a millisecond, so it is done while the loop waits for the first job to be
 * opened. */
struct http *http_open(void (*done)(void *transfer, CURLcode code))
{
    struct http *http = NEW(struct http);
    http->done = done;
    ev_idle_init(&http->starter, on_loop_idle);
    http->starter.data = http;
    ev_idle_start(runtime_loop(), &http->starter);
    return http;
}

static const char *ca_folder;

static void find_ca_folder(void)
{
    const curl_version_info_data *curl = curl_version_info(CURLVERSION_NOW);
    if (curl->ssl_version && starts_with(curl->ssl_version, "OpenSSL/3"))
        ca_folder = curl->capath;
}

static CURLcode add_ca_folder(CURL *handle, void *context, void *nothing)
{
    (void)handle;
    (void)nothing;
    X509_STORE_load_path(SSL_CTX_get_cert_store(context), ca_folder);
    return CURLE_OK;
}

/* Reading the CA file takes 30 ms and most of a megabyte. libcurl repeats that for each connection
 * if it also has a CA folder, so the folder is hidden from libcurl and added to the TLS context
 * directly. */
static void share_ca_store(CURL *handle)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_ca_folder);
    if (!ca_folder)
        return;
    curl_easy_setopt(handle, CURLOPT_CAPATH, NULL);
    curl_easy_setopt(handle, CURLOPT_SSL_CTX_FUNCTION, add_ca_folder);
    curl_easy_setopt(handle, CURLOPT_CA_CACHE_TIMEOUT, CA_CACHE_S);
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
    share_ca_store(handle);
    curl_easy_setopt(handle, CURLOPT_URL, url);
    /* A proxy would be handed credentials that were meant to stay on this machine. */
    if (plain_http_is_local(url))
        curl_easy_setopt(handle, CURLOPT_PROXY, "");
    curl_easy_setopt(handle, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "reins/" REINS_VERSION);
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, 20L);
    /* Without this, dropping a transfer blocks the loop until its DNS lookup ends. */
    curl_easy_setopt(handle, CURLOPT_QUICK_EXIT, 1L);
    return handle;
}

static int is_cancelled(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                        curl_off_t sent)
{
    (void)to_get;
    (void)got;
    (void)to_send;
    (void)sent;
    const atomic_bool *cancelled = context;
    return cancelled && *cancelled;
}

void http_cancel_when(CURL *handle, const atomic_bool *cancelled)
{
    curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, is_cancelled);
    curl_easy_setopt(handle, CURLOPT_XFERINFODATA, cancelled);
    curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
}

void http_add(struct http *http, CURL *handle)
{
    start_curl(http);
    struct bundle *bundle = http->first;
    while (bundle->load == MAX_TRANSFERS_PER_BUNDLE) {
        if (!bundle->next)
            bundle->next = bundle_new(http);
        bundle = bundle->next;
    }
    if (bundle != http->first) {
        curl_easy_setopt(handle, CURLOPT_BUFFERSIZE, (long)KIB);
        curl_easy_setopt(handle, CURLOPT_UPLOAD_BUFFERSIZE, SMALL_UPLOAD_BUFFER);
    }
    bundle->load++;
    ev_timer_stop(runtime_loop(), &bundle->idle);
    map_put(&http->running, key_of(handle).text, bundle);
    if (curl_multi_add_handle(bundle->multi, handle) != CURLM_OK)
        abort();
}

/* libcurl keeps the buffer until the transfer ends, but frees it when its size is set. That is safe
 * only if no byte in it is unsent, and libcurl allocates it again if it has to repeat the body. */
bool http_free_upload_buffer(CURL *handle, size_t body_size)
{
    curl_off_t sent = 0;
    curl_easy_getinfo(handle, CURLINFO_SIZE_UPLOAD_T, &sent);
    if ((size_t)sent != body_size)
        return false;
    curl_easy_setopt(handle, CURLOPT_UPLOAD_BUFFERSIZE, SMALL_UPLOAD_BUFFER);
    return true;
}

void http_drop(struct http *http, CURL *handle)
{
    remove_from_bundle(http, handle);
    curl_easy_cleanup(handle);
}

void http_close(struct http *http)
{
    if (!http)
        return;
    bool has_started = http->first;
    ev_idle_stop(runtime_loop(), &http->starter);
    for (struct bundle *bundle = http->first, *next; bundle; bundle = next) {
        next = bundle->next;
        bundle_free(bundle);
    }
    map_release(&http->running, NULL);
    if (has_started)
        curl_global_cleanup();
    free(http);
}
