/* Fuzzes what the broker reads from a VM. What it forwards must be one request, for the server that
 * was judged, with the same body, and with the secret only where the rules let it go. */
#include "actors/broker/request.h"
#include "tests/fuzz/fuzz.h"

#define VALUE "the-real-value"

static const char settings[] =
    "{\"network\": [\"api.test\", \"other.test:*\", \"*.wild.test\", \"[2001:db8::1]\"],"
    " \"granted\": {\"api\": {\"hosts\": [\"api.test\"], \"paths\": [\"/v1\"],"
    " \"methods\": [\"GET\", \"POST\"]}}}";

struct run {
    struct vm_access *access;
    const struct target *tunnel;
    struct proxy_request request;
    struct buf in, body, out;
};

static void require_one_request(struct run *run)
{
    struct proxy_request again = {0};
    struct buf body = {0};
    struct error err;
    proxy_request_start(&again);
    while (run->out.size && again.reader.stage != READING_DONE)
        require(http_reader_feed(&again.reader, &run->out, &body, &err) == 0);
    require(again.reader.stage == READING_DONE && !run->out.size);
    require(body.size == run->body.size &&
            !memcmp(buf_text(&body), buf_text(&run->body), body.size));
    require(proxy_request_check(&again, run->access, &run->request.target, &err) == 0);
    require(target_equal(&again.target, &run->request.target));
    require(!http_reader_header(&again.reader, "Proxy-Authorization"));
    proxy_request_release(&again);
    buf_release(&body);
}

static bool take_head(struct run *run)
{
    struct proxy_request *request = &run->request;
    struct list values = {0};
    struct error err;
    proxy_request_has_password(request, run->access);
    if (proxy_request_check(request, run->access, run->tunnel, &err) < 0)
        return false;
    const char *host = request->target.host;
    require(streq(host, "api.test") || streq(host, "other.test") || ends_with(host, ".wild.test") ||
            streq(host, "2001:db8::1"));
    require(!run->tunnel || target_equal(run->tunnel, &request->target));
    if (request->reader.parser.method == HTTP_CONNECT)
        return false;
    if (request->secrets.count) {
        require(streq(host, "api.test") && starts_with(request->path.data, "/v1"));
        require(strstr("GET POST", proxy_request_method(request)));
        list_add(&values, VALUE);
    }
    proxy_request_write_head(request, run->access, &values, NULL, &run->out);
    list_release(&values);
    return true;
}

static bool take(struct run *run)
{
    struct http_reader *reader = &run->request.reader;
    struct error err;
    while (run->in.size) {
        size_t before = run->body.size;
        bool in_head = reader->stage == READING_HEAD;
        if (http_reader_feed(reader, &run->in, &run->body, &err) < 0 ||
            (in_head && reader->stage != READING_HEAD && !take_head(run)))
            return false;
        if (!in_head)
            http_reader_write_body(reader, buf_text(&run->body) + before, run->body.size - before,
                                   &run->out);
        if (reader->stage == READING_DONE) {
            require_one_request(run);
            proxy_request_start(&run->request);
            buf_release(&run->body);
        }
    }
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct target tunnel = {"api.test", 443, true};
    if (!size)
        return 0;
    cJSON *parsed = json_parse_text(settings);
    struct run run = {.access = vm_access_new(NULL, parsed, "job", "p"),
                      .tunnel = *data & 1 ? &tunnel : NULL};
    struct placeholder placeholder = vm_access_placeholder(run.access, "api");
    proxy_request_start(&run.request);
    bool goes_on = true;
    for (size_t i = 1; goes_on && i < size; i++) {
        if (data[i] == 1)
            buf_puts(&run.in, placeholder.text);
        else
            buf_putc(&run.in, data[i]);
        if (i % (*data / 2U + 1) == 0 || i + 1 == size)
            goes_on = take(&run);
    }
    proxy_request_release(&run.request);
    buf_release(&run.in);
    buf_release(&run.body);
    buf_release(&run.out);
    vm_access_release(run.access);
    cJSON_Delete(parsed);
    return 0;
}
