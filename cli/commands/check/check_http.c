#include "cli/commands/check/check_http.h"

#include "actors/runtime/http.h"
#include "config/url_host.h"

#define MAX_REPLY (4 * KIB)

static size_t receive(char *bytes, size_t one, size_t size, void *reply)
{
    (void)one;
    buf_add(reply, bytes, size);
    return ((struct buf *)reply)->size > MAX_REPLY ? 0 : size;
}

static int perform(const struct checker *checker, CURL *handle, struct error *err)
{
    curl_easy_setopt(handle, CURLOPT_TIMEOUT, (long)CHECK_TIMEOUT_S);
    http_cancel_when(handle, checker->cancelled);
    CURLcode code = curl_easy_perform(handle);
    if (code == CURLE_OK)
        return 0;
    bool is_trust = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
    return error_set(err, ERR_FAILED,
                     is_trust ? "Check its certificate, and that its authority is trusted here."
                              : "Check the URL, and that its server is running.",
                     "%s", curl_easy_strerror(code));
}

int check_connect(const struct checker *checker, const char *url, const char *ca, struct error *err)
{
    struct url_host target;
    if (!url_host_parse(&target, url))
        return error_set(err, ERR_USAGE, "Give an http or https URL.", "its URL is not valid");
    CURL *handle = http_handle(url, ca, NULL);
    curl_easy_setopt(handle, CURLOPT_CONNECT_ONLY, 1L);
    int result = perform(checker, handle, err);
    if (result < 0)
        error_context(err, "cannot connect to %s:%d", target.host, target.port);
    curl_easy_cleanup(handle);
    return result;
}

static int read_health(long status, const struct buf *reply, struct error *err)
{
    cJSON *body = json_parse(buf_text(reply), reply->size);
    bool is_healthy = status == 200 && streq(json_string(body, "status", ""), "ok");
    bool is_reins = streq(json_string(json_get(body, "error"), "code", ""), "unavailable");
    cJSON_Delete(body);
    if (is_healthy || is_reins)
        return is_healthy;
    return error_set(err, ERR_FAILED, NULL, "what answers there with %ld is no reins server",
                     status);
}

int check_health_at(const struct checker *checker, const char *url, bool is_own_socket,
                    struct error *err)
{
    char *full = xformat("%s%shealthz", url, ends_with(url, "/") ? "" : "/");
    CURL *handle = http_handle(full, NULL, NULL);
    struct buf reply = {0};
    long status = 0;
    if (is_own_socket) {
        curl_easy_setopt(handle, CURLOPT_PROXY, "");
        curl_easy_setopt(handle, CURLOPT_SSL_VERIFYPEER, 0L);
        curl_easy_setopt(handle, CURLOPT_SSL_VERIFYHOST, 0L);
    }
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, &reply);
    int result = perform(checker, handle, err);
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    if (result == 0 || status)
        result = read_health(status, &reply, err);
    curl_easy_cleanup(handle);
    buf_release(&reply);
    free(full);
    return result;
}
