/* Tests the broker's decisions. No socket is opened here. */
#include "tests/unit/unit.h"

#include "actors/broker/response.h"
#include "config/secret_cache.h"

TEST(only_the_public_internet_is_not_private)
{
    struct list private = {0}, public = {0};
    list_split(&private,
               "0.0.0.0 10.255.0.1 100.64.0.1 100.127.255.255 127.9.9.9 169.254.169.254 172.16.0.0 "
               "172.31.255.255 192.168.1.1 192.0.0.192 198.19.0.1 224.0.0.1 255.255.255.255 "
               "168.63.129.16 :: ::1 fe80::1 fd00:ec2::254 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 "
               "64:ff9b::a9fe:a9fe 2002:7f00:1:: 2001:0:1::1 nonsense",
               ' ');
    list_split(&public,
               "203.0.113.7 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 169.255.0.1 "
               "2001:db8::1 ::ffff:203.0.113.7 64:ff9b::203.0.113.7",
               ' ');
    for (size_t i = 0; i < private.count; i++)
        check(address_is_private(private.items[i]), "%s", private.items[i]);
    for (size_t i = 0; i < public.count; i++)
        check(!address_is_private(public.items[i]), "%s", public.items[i]);
    list_release(&private);
    list_release(&public);
}

TEST(no_proxy_covers_names_ports_and_networks)
{
    static const struct {
        const char *no_proxy, *host;
        bool is_bypassed;
    } cases[] = {{"*", "a.test", true},
                 {"b.test, Corp.Test", "corp.test", true},
                 {"corp.test", "git.corp.test", true},
                 {".corp.test", "git.corp.test", true},
                 {"*.corp.test", "git.corp.test", true},
                 {"corp.test", "evilcorp.test", false},
                 {"corp.test:443", "corp.test", true},
                 {"corp.test:8443", "corp.test", false},
                 {"10.0.0.0/8", "10.1.2.3", true},
                 {"10.0.0.0/8", "11.1.2.3", false},
                 {"10.0.0.0/99", "10.0.0.0", false},
                 {"fd00::/8,fe80::1", "fe80::1", true},
                 {"2.3", "10.1.2.3", false},
                 {" ,,", "a.test", false}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct target target = {.port = 443};
        stpcpy(target.host, cases[i].host);
        check(upstream_is_bypassed(cases[i].no_proxy, &target) == cases[i].is_bypassed, "%s for %s",
              cases[i].no_proxy, cases[i].host);
    }
}

TEST(a_private_address_needs_its_own_rule)
{
    struct error err;
    struct target target = {"a.test", 80, false};
    cJSON *settings = json_parse_text("{\"network\": [\"*:*\", \"10.0.0.5\", \"10.0.0.6:81\"],"
                                      " \"setup_network\": [\"[FD00:0::5]:80\"]}");
    assert_ok(allowlist_check_address(settings, false, &target, "203.0.113.7", &err));
    assert_ok(allowlist_check_address(settings, false, &target, "10.0.0.5", &err));
    assert_ok(allowlist_check_address(settings, true, &target, "fd00::5", &err));
    assert_int_equal(allowlist_check_address(settings, false, &target, "fd00::5", &err), -1);
    assert_int_equal(allowlist_check_address(settings, false, &target, "10.0.0.6", &err), -1);
    assert_int_equal(allowlist_check_address(settings, true, &target, "169.254.169.254", &err), -1);
    assert_has(err.remedy, "\"169.254.169.254\"");
    cJSON_Delete(settings);
}

TEST(a_rule_matches_whole_labels)
{
    struct host_rule rule;
    assert_true(host_rule_parse("*.Example.com", &rule));
    assert_true(host_rule_matches(&rule, "a.b.example.com", 443));
    assert_false(host_rule_matches(&rule, "badexample.com", 443));
    assert_false(host_rule_matches(&rule, "a.example.com.evil.test", 443));
    assert_false(host_rule_matches(&rule, "a.example.com", 22));
    const char *wrong[] = {"", ":80", "a:", "a:0", "a*", "*.", "a/b", "a..b", "a b", "*.10.0.0.1"};
    for (size_t i = 0; i < COUNT(wrong); i++)
        check(!host_rule_parse(wrong[i], &rule), "%s", wrong[i]);
}

static struct vm_access *access_with_secret(void)
{
    cJSON *settings =
        json_parse_text("{\"network\": \"open\", \"granted\": {\"s\": {\"env\": "
                        "\"UNIT_SECRET\", \"hosts\": [\"a.test\", \"http://b.test\"]}}}");
    struct vm_access *access = vm_access_new(NULL, settings, "job", "pass");
    cJSON_Delete(settings);
    return access;
}

static void judge(struct proxy_request *request, const struct vm_access *access, const char *url)
{
    struct buf in = {0};
    struct error err;
    buf_printf(&in, "GET %s HTTP/1.1\r\nX-Key: %s\r\n\r\n", url,
               vm_access_placeholder(access, "s").text);
    proxy_request_start(request);
    assert_ok(http_reader_feed(&request->reader, &in, NULL, &err));
    assert_ok(proxy_request_check(request, access, NULL, &err));
    buf_release(&in);
}

TEST(a_secret_crosses_the_network_unencrypted_only_if_told_to)
{
    struct vm_access *access = access_with_secret();
    struct proxy_request request = {0};
    struct error err;
    judge(&request, access, "http://a.test/");
    assert_int_equal(proxy_request_check_encryption(&request, access, "203.0.113.7", &err), -1);
    assert_has(err.cause, "unencrypted");
    judge(&request, access, "https://a.test/");
    assert_ok(proxy_request_check_encryption(&request, access, "203.0.113.7", &err));
    judge(&request, access, "http://b.test/");
    assert_ok(proxy_request_check_encryption(&request, access, "203.0.113.7", &err));
    proxy_request_release(&request);
    vm_access_release(access);
}

TEST(an_echoed_secret_is_redacted_wherever_the_response_is_split)
{
    static const char reply[] =
        "HTTP/1.1 200 OK\r\nContent-Length: 22\r\n\r\nabc abc-12345678 abc-1";
    struct vm_access *access = access_with_secret();
    struct proxy_request request = {0};
    struct proxy_response response = {0};
    struct error err;
    setenv("UNIT_SECRET", "abc-12345678", 1);
    free(secrets_fetch(vm_access_secrets(access)->child, NULL, &err));
    judge(&request, access, "https://a.test/");
    for (size_t split = 1; split < strlen(reply); split++) {
        struct buf in = {0}, out = {0};
        proxy_response_start(&response, &request, access);
        buf_add(&in, reply, split);
        assert_int_equal(proxy_response_forward(&response, &in, false, &out, &err), 0);
        buf_puts(&in, reply + split);
        assert_int_equal(proxy_response_forward(&response, &in, false, &out, &err), 1);
        check(ends_with(out.data, "\r\n\r\nabc ************ abc-1"), "%s", out.data);
        buf_release(&in);
        buf_release(&out);
    }
    proxy_response_release(&response);
    proxy_request_release(&request);
    vm_access_release(access);
}

TEST(a_value_is_found_in_each_of_its_forms)
{
    const char *plain[] = {"u:to/ken\"9876", "us:to/ken\"9876", "use:to/ken\"9876!"};
    char text[] = "to%2Fken%229876 to/ken\\\"9876 short";
    secrets_remember("to/ken\"9876");
    secrets_remember("short");
    for (size_t i = 0; i < COUNT(plain); i++) {
        struct buf digits = {0};
        base64_encode(&digits, plain[i], strlen(plain[i]));
        assert_true(secrets_found(digits.data, digits.size));
        buf_release(&digits);
    }
    assert_true(secrets_redact(text, strlen(text)));
    assert_string_equal(text, "*************** ************ short");
    assert_false(secrets_found(text, strlen(text)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_public_internet_is_not_private),
        cmocka_unit_test(no_proxy_covers_names_ports_and_networks),
        cmocka_unit_test(a_private_address_needs_its_own_rule),
        cmocka_unit_test(a_rule_matches_whole_labels),
        cmocka_unit_test(a_secret_crosses_the_network_unencrypted_only_if_told_to),
        cmocka_unit_test(an_echoed_secret_is_redacted_wherever_the_response_is_split),
        cmocka_unit_test(a_value_is_found_in_each_of_its_forms),
    };
    return cmocka_run_group_tests_name("broker", tests, NULL, NULL);
}
