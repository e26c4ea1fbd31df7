import contextlib
import json
import signal
import sqlite3

import pytest

from tests.support.harness import wait_for
from tests.support.model import by_turn, call
from tests.support.service import TEXT, add_tool, use_example

ORDERS = """
CREATE TABLE orders (id integer, owner text, item text, status text);
INSERT INTO orders VALUES (1, 'ann', 'anvil', 'open'), (2, 'bob', 'bolt', 'open');
"""
OWN_ROWS = """
GRANT ALL ON orders TO PUBLIC;
ALTER TABLE orders ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON orders USING ('shop_' || owner = current_user);
"""
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "


class Sqlite:
    def __init__(self, path):
        self.path = path
        self.settings = self.free = {"sqlite": str(path)}
        with contextlib.closing(sqlite3.connect(path)) as db:
            db.executescript(ORDERS)

    def sql(self, text):
        with contextlib.closing(sqlite3.connect(self.path, isolation_level=None)) as db:
            return ["|".join(map(str, row)) for row in db.execute(text)]


@pytest.fixture
def lite(reins):
    return Sqlite(reins.folder / "orders.db")


@pytest.fixture
def shop(postgres):
    postgres.sql(ORDERS + OWN_ROWS)
    postgres.role("shop_ann")
    postgres.role("shop_bob")
    postgres.settings = {"postgresql": postgres.url()}
    postgres.free = {**postgres.settings, "role": "shop_ann"}
    return postgres


@pytest.fixture(params=["lite", "shop"])
def db(request):
    return request.getfixturevalue(request.param)


def rows(result):
    return [json.loads(line) for line in result.splitlines()[1:]]


def queries(*texts):
    return [call("query", query=text) for text in texts]


def test_in_the_example_two_people_each_get_their_own_rows(reins, server, lite, shop):
    use_example(reins, "sql.json", {"orders.db": str(lite.path), "postgresql:///shop": shop.url()})
    steps = [call("my_orders"), *queries("SELECT id, item FROM orders;")]
    for name, row in [("ann", [1, "anvil"]), ("bob", [2, "bolt"])]:
        results = server.user(name).run(steps, "Done.", project=None)
        assert [rows(result) for result in results] == [[row], [row]]
    assert "$user" not in reins.model.requests[0].raw.decode()
    stranger = server.user("eve").run(call("my_orders", user="ann"), steps[1], "Done.")
    assert "wrong arguments" in stranger[0] and '"shop_eve" does not exist' in stranger[1]


def test_bound_arguments_stay_text(reins, server, db):
    statement = "INSERT INTO orders VALUES ($id, $user, $item, '$id') /* $no */ RETURNING item"
    parameters = {"id": {"type": "integer"}, "item": {**TEXT, "optional": True}}
    add_tool(
        reins,
        "add",
        "sql",
        statement=statement,
        parameters=parameters,
        read_only=False,
        **db.settings,
    )
    items = ["x'); DROP TABLE orders; --", '"a" \\ $user $1 $(b) ../c é\n', None]
    results = server.user("cy").run([call("add", id=3, item=item) for item in items], "Done.")
    assert [json.loads(result.splitlines()[1]) for result in results] == [[item] for item in items]
    assert results[0].endswith("[rows changed: 1]\n")
    assert db.sql("SELECT owner, status FROM orders WHERE id = 3") == ["cy|$id"] * 3


def test_a_statement_writes_only_if_its_entry_says_so(reins, db):
    add_tool(reins, "clear", "sql", statement="DELETE FROM orders", **db.settings)
    assert "read" in reins.run(call("clear"), "Done.")[0]
    assert db.sql("SELECT count(*) FROM orders") == ["2"]


@pytest.mark.smoke
def test_a_write_is_whole_though_its_rows_are_cut(reins, db):
    statement = "UPDATE orders SET status = 'sent' RETURNING id"
    add_tool(reins, "send", "sql", statement=statement, read_only=False, max_rows=1, **db.settings)
    (result,) = reins.run(call("send"), "Done.")
    assert "cut after 1 rows" in result and "[rows changed: 2]" in result
    assert db.sql("SELECT status FROM orders") == ["sent", "sent"]


def test_free_queries_only_read(reins, db):
    add_tool(reins, "query", "sql", **db.free)
    copy = reins.folder / "copy.db"
    refused = queries(
        "DELETE FROM orders",
        "SELECT 1; DELETE FROM orders",
        "COMMIT; DELETE FROM orders",
        "WITH gone AS (DELETE FROM orders RETURNING id) SELECT * FROM gone",
        "CREATE TEMP TABLE t (a integer)",
        f"ATTACH '{copy}' AS other",
        f"VACUUM INTO '{copy}'",
        "PRAGMA writable_schema = ON",
        "SELECT load_extension('absent')",
        "",
        "SELECT 1\0",
    )
    results = reins.run(refused, "Done.")
    assert [result[:6] for result in results] == ["Error:"] * len(refused)
    assert db.sql("SELECT count(*) FROM orders") == ["2"] and not copy.exists()


def test_rows_bytes_time_and_memory_are_capped(reins, db):
    add_tool(reins, "query", "sql", max_rows=3, max_bytes=1000, **db.free)
    add_tool(reins, "brief", "sql", timeout_s=0.3, **db.free)
    long = "hex(zeroblob({0} / 2))" if isinstance(db, Sqlite) else "repeat('0', {0})"
    steps = queries(
        ENDLESS + "SELECT i FROM n",
        f"SELECT {long.format(5000)} AS a",
        f"SELECT {long.format(280_000_000)} AS a",
        "SELECT id FROM orders WHERE id < 0",
    )
    steps.append(call("brief", query=ENDLESS + "SELECT count(*) FROM n"))
    many, wide, huge, none, slow = reins.run(steps, "Done.")
    assert many.startswith('["i"]\n[1]\n[2]\n[3]\n[cut after 3 rows')
    assert wide.startswith('["a"]\n["000') and len(wide) < 1100 and "[cut after" in wide
    assert "memory" in huge or len(huge) < 1100  # a sanitized build has no cap on memory
    assert none == '["id"]\n[no rows]\n'
    assert slow.startswith("Error:") and ("time" in slow or "did not answer" in slow)


def test_sqlite_reads_its_schema_virtual_tables_and_each_type(reins, lite):
    lite.sql("CREATE VIRTUAL TABLE notes USING fts5(text)")
    lite.sql("INSERT INTO notes VALUES ('red anvil')")
    add_tool(reins, "query", "sql", **lite.free)
    steps = queries(
        "SELECT name FROM sqlite_schema LIMIT 1",
        "SELECT value FROM json_each('[7]')",
        "SELECT text FROM notes('anvil')",
        "SELECT 1.5, NULL, x'00ff', '1' -- last",
    )
    expected = [["orders"], [7], ["red anvil"], [1.5, None, "\\x00ff", "1"]]
    assert [rows(result) for result in reins.run(steps, "Done.")] == [[row] for row in expected]


def test_a_database_that_is_unreachable_is_an_error_result(reins):
    add_tool(reins, "a", "sql", sqlite=str(reins.folder / "absent.db"))
    add_tool(reins, "b", "sql", postgresql=f"host={reins.folder} dbname=absent")
    a, b = reins.run([call(name, query="SELECT 1") for name in "ab"], "Done.")
    assert "unable to open" in a and "PostgreSQL: connection to server" in b


def test_a_query_cannot_become_another_role(reins, server, shop):
    add_tool(reins, "query", "sql", role="shop_{{$user}}", **shop.settings)
    tries = queries(
        "SET ROLE shop_bob",
        "SELECT set_config('role', 'shop_bob', false)",
        "SELECT set_config('session_authorization', 'admin', false)",
    )
    last = queries("SELECT item, true, 1.5 FROM orders, set_config('role', 'none', false)")
    *refusals, own = server.user("ann").run(tries + last, "Done.")
    assert [result[:6] for result in refusals] == ["Error:"] * 3
    assert rows(own) == [["anvil", True, 1.5]]


def test_the_role_is_the_owners_name_but_never_a_superuser(reins, server, shop):
    add_tool(reins, "query", "sql", **shop.settings)
    who = queries("SELECT session_user")
    assert rows(server.user("shop_bob").run(who, "Done.")[0]) == [["shop_bob"]]
    assert "do not run as a superuser" in server.user("admin").run(who, "Done.")[0]


def test_each_owner_can_have_a_password(reins, server, shop):
    for name in ["dee", "fay"]:
        shop.role(name, f"PASSWORD 'password-of-{name}' IN ROLE with_password")
    reins.env["DEE"] = "password-of-dee"
    add_tool(reins, "query", "sql", passwords={"dee": {"env": "DEE"}}, **shop.settings)
    who = queries("SELECT session_user")
    assert rows(server.user("dee").run(who, "Done.")[0]) == [["dee"]]
    assert "no password supplied" in server.user("fay").run(who, "Done.")[0]


def sleepers(shop):
    return shop.sql("SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'")


def test_a_cancel_ends_the_query_in_the_database_too(reins, shop):
    add_tool(reins, "query", "sql", timeout_s=3600, **shop.free)
    reins.model.script = queries("SELECT pg_sleep(3000)")
    job = reins.start_job()
    wait_for(lambda: sleepers(shop), every=0.05)
    job.signal(signal.SIGINT).finish(130)
    wait_for(lambda: not sleepers(shop), every=0.05)


def test_a_write_that_a_crash_cut_off_is_not_sent_again(reins, shop):
    statement = "INSERT INTO orders (id) SELECT nextval('tries') FROM pg_sleep(3000)"
    shop.sql("CREATE SEQUENCE tries")
    add_tool(reins, "add", "sql", statement=statement, read_only=False, **shop.settings)
    reins.model.script = by_turn(call("add"))
    job = reins.start_job()
    wait_for(lambda: sleepers(shop), every=0.05)
    job.kill()
    (result,) = reins.run()
    assert "was not sent again" in result and "outcome is unknown" in result


def test_an_integer_keeps_all_its_digits(reins, db):
    statement, parameters = "SELECT CAST($id AS bigint) + 1", {"id": {"type": "integer"}}
    add_tool(reins, "next", "sql", statement=statement, parameters=parameters, **db.settings)
    assert "912345678901234568" in reins.run(call("next", id=912345678901234567), "Done.")[0]
