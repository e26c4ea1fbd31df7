#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "store/sealed.h"
#include "tests/unit/unit.h"

static char *folder, *key_file;
static struct store *store;
static struct error err;

/* `key` is the value of the config's source, or NULL for none. */
static void reopen(const char *key)
{
    store_close(store);
    store = store_open(folder, NULL, &err);
    check(store, "%s", err.cause);
    if (key) {
        setenv("SEALED_TEST_KEY", key, true);
        store->encryption.source = json_of("{'env': 'SEALED_TEST_KEY'}");
    }
}

static int set_up(void **state)
{
    (void)state;
    folder = scratch_make();
    key_file = path_join(folder, SEALED_KEY_FILE);
    store = NULL;
    reopen(NULL);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    store_close(store);
    scratch_remove(folder);
    free(key_file);
    return 0;
}

static char *seal(const char *secret)
{
    char *sealed = sealed_make(store, "ann/1", secret, &err);
    check(sealed, "%s", err.cause);
    return sealed;
}

TEST(a_secret_opens_after_a_restart_and_only_in_its_context)
{
    char *sealed = seal("s3cret \xc3\xa9"), *again = seal("s3cret \xc3\xa9"), *empty = seal("");
    assert_string_not_equal(sealed, again);
    reopen(NULL);
    assert_owned(sealed_open(store, "ann/1", sealed, &err), "s3cret \xc3\xa9");
    assert_owned(sealed_open(store, "ann/1", empty, &err), "");
    assert_null(sealed_open(store, "bob/1", sealed, &err));
    assert_int_equal(err.kind, ERR_FAILED);
    free(sealed);
    free(again);
    free(empty);
}

TEST(a_changed_or_cut_text_does_not_open)
{
    char *sealed = seal("twenty bytes of text");
    for (size_t i = strlen(sealed); i--;) {
        char *changed = xstrdup(sealed);
        changed[i] = changed[i] == 'A' ? 'B' : 'A';
        assert_null(sealed_open(store, "ann/1", changed, &err));
        changed[i] = '\0';
        assert_null(sealed_open(store, "ann/1", changed, &err));
        free(changed);
    }
    free(sealed);
}

TEST(the_key_file_is_private_and_can_become_the_configs_key)
{
    struct stat status;
    struct buf key = {0};
    assert_int_equal(access(key_file, F_OK), -1);
    char *sealed = seal("secret");
    assert_int_equal(stat(key_file, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
    assert_ok(file_read(key_file, KIB, &key, &err));
    unlink(key_file);
    reopen(key.data);
    assert_owned(sealed_open(store, "ann/1", sealed, &err), "secret");
    buf_release(&key);
    free(sealed);
}

TEST(a_missing_wrong_or_short_key_is_named)
{
    char *sealed = seal("secret");
    unlink(key_file);
    reopen(NULL);
    assert_null(sealed_open(store, "ann/1", sealed, &err));
    assert_has(err.cause, "there is no encryption key");
    assert_null(sealed_make(store, "ann/1", "secret", &err));
    assert_int_equal(access(key_file, F_OK), -1);
    reopen("another key that has enough characters");
    assert_null(sealed_open(store, "ann/1", sealed, &err));
    assert_has(err.cause, "and this server has the key");
    assert_has(err.remedy, "encryption_key");
    assert_null(sealed_make(store, "ann/1", "secret", &err));
    assert_has(err.cause, "and this server has the key");
    assert_ok(sealed_forget_key(store, &err));
    free(seal("secret"));
    reopen("too short");
    assert_null(sealed_make(store, "ann/1", "secret", &err));
    assert_has(err.cause, "fewer than 32");
    free(sealed);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_secret_opens_after_a_restart_and_only_in_its_context),
        CASE(a_changed_or_cut_text_does_not_open),
        CASE(the_key_file_is_private_and_can_become_the_configs_key),
        CASE(a_missing_wrong_or_short_key_is_named),
    };
    return cmocka_run_group_tests_name("sealed", tests, NULL, NULL);
}
