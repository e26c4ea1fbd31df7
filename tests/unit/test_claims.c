#include "actors/service/sign_on/claims.h"
#include "tests/unit/unit.h"

static struct error err;

static bool admits(const char *issuer, const char *claims_text)
{
    cJSON *claims = json_of(claims_text), *domains = json_of("['acme.com']");
    struct oidc_config oidc = {
        .issuer = issuer, .groups_claim = "groups", .allow_domains = domains};
    struct rights rights = {0};
    int result = claims_read_rights(&(struct provider){.oidc = &oidc}, claims, &rights, &err);
    rights_release(&rights);
    cJSON_Delete(domains);
    cJSON_Delete(claims);
    return result == 0;
}

#define ADDRESS "'email': 'ann@acme.com', 'email_verified': true"

TEST(a_private_google_account_is_not_the_companys)
{
    assert_true(admits("https://id.acme.com", "{" ADDRESS "}"));
    assert_true(admits("https://accounts.google.com", "{" ADDRESS ", 'hd': 'acme.com'}"));
    assert_false(admits("https://accounts.google.com", "{" ADDRESS "}"));
    assert_false(admits("https://accounts.google.com/", "{" ADDRESS "}"));
}

TEST(groups_that_are_only_linked_are_not_taken_for_none)
{
    assert_false(
        admits("https://id.acme.com", "{" ADDRESS ", '_claim_names': {'groups': 'src1'}}"));
    assert_has(err.cause, "too many groups");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_private_google_account_is_not_the_companys),
        cmocka_unit_test(groups_that_are_only_linked_are_not_taken_for_none),
    };
    return cmocka_run_group_tests_name("claims", tests, NULL, NULL);
}
