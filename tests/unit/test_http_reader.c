#include "actors/broker/request.h"
#include "tests/unit/unit.h"

#define POST "POST http://a.test/ HTTP/1.1\r\n"
#define CHUNKED POST "Transfer-Encoding: chunked\r\n\r\n"
#define OK "HTTP/1.1 200 OK\r\n"

/* Feeds the text in pieces of `step` bytes. Returns "LINE|NAME=VALUE|...|BODY|REST", or NULL if it
 * is refused. */
static char *read_in_steps(const char *text, size_t step)
{
    struct http_reader reader = {0};
    struct buf in = {0}, body = {0}, out = {0};
    struct error err;
    int result = 0;
    http_reader_start(&reader, starts_with(text, "HTTP/") ? HTTP_RESPONSE : HTTP_REQUEST);
    for (size_t at = 0, size = strlen(text); result == 0 && at < size; at += step) {
        buf_add(&in, text + at, MIN(step, size - at));
        while (result == 0 && in.size && reader.stage != READING_DONE)
            result = http_reader_feed(&reader, &in, &body, &err);
    }
    if (result == 0) {
        buf_printf(&out, "%s|", buf_text(&reader.line));
        for (size_t i = 0; i < reader.count; i++)
            buf_printf(&out, "%s=%s|", reader.headers[i].name.data,
                       buf_text(&reader.headers[i].value));
        buf_printf(&out, "%s|%s", buf_text(&body),
                   http_reader_finish(&reader) ? buf_text(&in) : "(cut)");
    }
    http_reader_release(&reader);
    buf_release(&in);
    buf_release(&body);
    return out.data;
}

static void expect(const char *text, const char *wanted)
{
    static const size_t steps[] = {1, 2, 7, MIB};
    for (size_t i = 0; i < COUNT(steps); i++) {
        char *got = read_in_steps(text, steps[i]);
        check(wanted ? streq(got, wanted) : !got, "%.200s gave %.200s", text, got ? got : "NULL");
        free(got);
    }
}

TEST(what_servers_could_read_differently_is_refused)
{
    static const char *const texts[] = {
        POST "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        POST "Transfer-Encoding: chunked\r\nContent-Length: 1\r\n\r\n0\r\n\r\n",
        POST "Content-Length: 1\r\nContent-Length: 1\r\n\r\nx",
        POST "Content-Length: +1\r\n\r\nx",
        POST "Content-Length: 1 1\r\n\r\nx",
        POST "Content-Length:\r\n\r\n",
        POST "Content-Length: 18446744073709551616\r\n\r\n",
        POST "Content-Length : 1\r\n\r\nx",
        POST "Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n",
        POST "Transfer-Encoding: identity\r\n\r\n",
        POST "Transfer-Encoding:\r\n\r\n",
        POST "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        POST "Transfer-Encoding:\r\n chunked\r\n\r\n0\r\n\r\n",
        POST "A: b\r\n c\r\n\r\n",
        POST " A: b\r\n\r\n",
        POST "A: b\nC: d\r\n\r\n",
        POST "A: b\rC: d\r\n\r\n",
        POST "A:\rxC: d\r\n\r\n",
        POST "A: b\r\n\n",
        POST "A: b\r\n\rx",
        POST ": b\r\n\r\n",
        POST "A\xff: b\r\n\r\n",
        POST "A: \1\r\n\r\n",
        CHUNKED "1\nx\r\n0\r\n\r\n",
        CHUNKED "1\rxx\r\n0\r\n\r\n",
        CHUNKED "1\r\nxyz0\r\n\r\n",
        CHUNKED "1;a\nb\r\nx\r\n0\r\n\r\n",
        CHUNKED "0x1\r\nx\r\n0\r\n\r\n",
        CHUNKED "10000000000000001\r\nx\r\n0\r\n\r\n",
        "POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        "GET / HTTP/1.1\nA: b\r\n\r\n",
        "GET /\ta HTTP/1.1\r\n\r\n",
        "GET /\r\n\r\n",
        "GET / HTTP/2.0\r\n\r\n",
        "GET / RTSP/1.0\r\n\r\n",
        "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
        OK "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        OK "Content-Length : 1\r\n\r\nx",
        OK "A: b\rC: d\r\n\r\n",
        OK "A: \1\r\n\r\n",
        OK "Transfer-Encoding: chunked\r\n\r\n1 \nx\r\n0\r\n\r\n",
        "HTTP/1.1  200 OK\r\n\r\n",
        CHUNKED "1 \r\nx\r\n0\r\n\r\n",
    };
    for (size_t i = 0; i < COUNT(texts); i++)
        expect(texts[i], NULL);
}

TEST(a_request_ends_where_its_framing_says)
{
    expect("\r\nGET /é?q=ü|{x} HTTP/1.1\r\nA:\r\nB:  é \r\n\r\nnext", "/é?q=ü|{x}|A=|B=é||next");
    expect(POST "Content-Length: 2\r\n\r\nabnext", "http://a.test/|Content-Length=2|ab|next");
    expect(POST "Content-Length: 2\r\n\r\na", "http://a.test/|Content-Length=2|a|(cut)");
    expect(CHUNKED "1;a=b\r\nx\r\n02\r\nyz\r\n0\r\nSum: 1\r\n\r\nnext",
           "http://a.test/|Transfer-Encoding=chunked|xyz|next");
    expect("CONNECT a_b.test:443 HTTP/1.1\r\n\r\n\x16\3", "a_b.test:443||\x16\3");
    expect(
        "PUT / HTTP/1.1\r\nConnection: upgrade\r\nUpgrade: h2c\r\nContent-Length: 1\r\n\r\nxnext",
        "/|Connection=upgrade|Upgrade=h2c|Content-Length=1|x|next");
}

TEST(a_response_may_be_as_lax_as_real_servers_are)
{
    expect("HTTP/1.0 200\nA: b\n\nall", "|A=b|all|");
    expect(OK "A: b\r\n c\r\nContent-Length: 0\r\n\r\nnext", "OK|A=b c|Content-Length=0||next");
    expect("HTTP/1.1 304 Même\r\nContent-Length: 9\r\n\r\nnext", "Même|Content-Length=9||next");
    expect("HTTP/1.1 101 On\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\nnext",
           "On|Connection=upgrade|Upgrade=x||next");
    expect(OK "Transfer-Encoding: chunked\r\n\r\n1\r\nx\r\n",
           "OK|Transfer-Encoding=chunked|x|(cut)");
    expect(
        OK
        "Transfer-Encoding: chunked\r\n\r\n3  \r\na ;\r\n1; s=a+/=\r\n \r\n0 \r\nA: b\r\n\r\n next",
        "OK|Transfer-Encoding=chunked|a ; | next");
}

TEST(a_head_is_bounded)
{
    struct buf text = {0};
    buf_printf(&text, POST "A: %*d\r\n\r\n", 79 * 1024, 1);
    expect(text.data, "http://a.test/|A=1||");
    buf_resize(&text, 0);
    buf_printf(&text, POST "A: %*d", 80 * 1024, 1);
    expect(text.data, NULL);
    buf_resize(&text, strlen(POST));
    for (int i = 0; i < 257; i++)
        buf_puts(&text, "A: b\r\n");
    expect(text.data, NULL);
    buf_release(&text);
}

TEST(a_url_names_one_server)
{
    static const char *const cases[][2] = {
        {"GET HTTP://A.test", "a.test 80 /"},
        {"GET https://a.test?q=/@b#c", "a.test 443 /?q=/@b"},
        {"GET http://b.test:1@a.test:81/x@y", "a.test 81 /x@y"},
        {"GET http://[2001:DB8::1]/", "2001:db8::1 80 /"},
        {"CONNECT [2001:db8::1]:22", "2001:db8::1 22 /"},
        {"GET http://2001:db8::1/"},
        {"GET http://[a.test]/"},
        {"GET http://a.test:0/"},
        {"GET http://a.test:65536/"},
        {"GET http://a.test:*/"},
        {"GET http://*.test/"},
        {"GET http://é.test/"},
        {"GET http:///x"},
        {"GET ftp://a.test/"},
        {"CONNECT a.test"},
        {"CONNECT u@a.test:443"},
        {"CONNECT http://a.test:443"},
        {"CONNECT a.test:443 HTTP/1.1\r\nContent-Length: 1\r\nA:"},
    };
    cJSON *settings = json_parse_text("{\"network\": [\"*:*\"]}");
    struct vm_access *access = vm_access_new(NULL, settings, "job", "pass");
    struct proxy_request request = {0};
    struct error err;
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct buf in = {0}, got = {0};
        buf_printf(&in, "%s HTTP/1.1\r\n\r\n", cases[i][0]);
        proxy_request_start(&request);
        assert_ok(http_reader_feed(&request.reader, &in, NULL, &err));
        if (proxy_request_check(&request, access, NULL, &err) == 0)
            buf_printf(&got, "%s %d %s", request.target.host, request.target.port,
                       request.path.data);
        check(cases[i][1] ? streq(got.data, cases[i][1]) : !got.size && err.kind == ERR_USAGE,
              "%s gave %s", cases[i][0], buf_text(&got));
        buf_release(&in);
        buf_release(&got);
    }
    proxy_request_release(&request);
    vm_access_release(access);
    cJSON_Delete(settings);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_servers_could_read_differently_is_refused),
        cmocka_unit_test(a_request_ends_where_its_framing_says),
        cmocka_unit_test(a_response_may_be_as_lax_as_real_servers_are),
        cmocka_unit_test(a_head_is_bounded),
        cmocka_unit_test(a_url_names_one_server),
    };
    return cmocka_run_group_tests_name("http_reader", tests, NULL, NULL);
}
