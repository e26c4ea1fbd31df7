/* What the broker reads from a VM. Whatever it passes on must be one request, for the server that
 * was judged, with the same body, and with the secret only where the rules let it go. */
#include "actors/broker/request.h"
#include "tests/fuzz/fuzz.h"

#define VALUE "the-real-value"

static const char settings[] =
    "{\"network\": [\"api.test\", \"other.test:*\", \"*.wild.test\", \"[2001:db8::1]\"],"
    " \"granted\": {\"api\": {\"hosts\": [\"api.test\"], \"paths\": [\"/v1\"],"
    " \"methods\": [\"GET\", \"POST\"]}}}";

struct run {
    struct gate *gate;
    const struct target *tunnel;
    struct proxied request;
    struct buf in, body, out;
};

static void require_one_request(struct run *run)
{
    struct proxied again = {0};
    struct buf body = {0};
    struct error err;
    proxied_start(&again);
    while (run->out.size && again.reader.stage != READING_DONE)
        require(reader_feed(&again.reader, &run->out, &body, &err) == 0);
    require(again.reader.stage == READING_DONE && !run->out.size);
    require(body.size == run->body.size &&
            !memcmp(buf_text(&body), buf_text(&run->body), body.size));
    require(proxied_judge(&again, run->gate, &run->request.target, &err) == 0);
    require(target_equal(&again.target, &run->request.target));
    require(!reader_header(&again.reader, "Proxy-Authorization"));
    proxied_release(&again);
    buf_release(&body);
}

static bool take_head(struct run *run)
{
    struct proxied *request = &run->request;
    struct list values = {0};
    struct error err;
    proxied_has_pass(request, run->gate);
    if (proxied_judge(request, run->gate, run->tunnel, &err) < 0)
        return false;
    const char *host = request->target.host;
    require(streq(host, "api.test") || streq(host, "other.test") || ends_with(host, ".wild.test") ||
            streq(host, "2001:db8::1"));
    require(!run->tunnel || target_equal(run->tunnel, &request->target));
    if (request->reader.parser.method == HTTP_CONNECT)
        return false;
    if (request->secrets.count) {
        require(streq(host, "api.test") && starts_with(request->path.data, "/v1"));
        require(strstr("GET POST", proxied_method(request)));
        list_add(&values, VALUE);
    }
    proxied_write_head(request, run->gate, &values, NULL, &run->out);
    list_release(&values);
    return true;
}

static bool take(struct run *run)
{
    struct reader *reader = &run->request.reader;
    struct error err;
    while (run->in.size) {
        size_t before = run->body.size;
        bool in_head = reader->stage == READING_HEAD;
        if (reader_feed(reader, &run->in, &run->body, &err) < 0 ||
            (in_head && reader->stage != READING_HEAD && !take_head(run)))
            return false;
        if (!in_head)
            reader_write_body(reader, buf_text(&run->body) + before, run->body.size - before,
                              &run->out);
        if (reader->stage == READING_DONE) {
            require_one_request(run);
            proxied_start(&run->request);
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
    struct run run = {.gate = gate_new(NULL, parsed, "job", "p"),
                      .tunnel = *data & 1 ? &tunnel : NULL};
    struct placeholder placeholder = gate_placeholder(run.gate, "api");
    proxied_start(&run.request);
    bool goes_on = true;
    for (size_t i = 1; goes_on && i < size; i++) {
        if (data[i] == 1)
            buf_puts(&run.in, placeholder.text);
        else
            buf_putc(&run.in, data[i]);
        if (i % (*data / 2U + 1) == 0 || i + 1 == size)
            goes_on = take(&run);
    }
    proxied_release(&run.request);
    buf_release(&run.in);
    buf_release(&run.body);
    buf_release(&run.out);
    gate_drop(run.gate);
    cJSON_Delete(parsed);
    return 0;
}
