"""`reins check` tries what the config names. Models and VMs are in test_config.py, MCP servers in
test_mcp.py, and forges in tests/forge/."""

import re
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.support.git_host import GitHost, init
from tests.support.harness import KEY
from tests.support.model import closed_port
from tests.support.service import Service, add_tool
from tests.support.sites import make_certificate

SET, UNSET = {"env": "MODEL_KEY"}, {"env": "NOT_SET"}


def check(reins, code):
    """Returns each finding's verdict and detail, by what it is about."""
    found = {}
    for one in reins("check", "--json", code=code).json["checks"]:
        verdict = "warn" if one.get("warning") else "ok"
        found[f"{one['what']} {one['name']}"] = (
            f"{verdict if one['ok'] else 'FAIL'} {one['detail']}"
        )
    return found


def expect(found, expected):
    """Also requires that nothing else fails, and that each failure has a remedy."""
    for name, pattern in expected.items():
        assert re.match(pattern, found.get(name, ""), re.DOTALL), (name, found)
    failures = {name: said for name, said in found.items() if said.startswith("FAIL")}
    assert not failures.keys() - expected.keys(), failures
    assert all(re.search(r"[.\n] ?[A-Z].+\.$", said, re.DOTALL) for said in failures.values()), (
        failures
    )


@pytest.fixture
def nowhere():
    with closed_port() as closed:
        yield f"127.0.0.1:{closed.getsockname()[1]}"


@pytest.fixture
def git_host(reins):
    host = GitHost(reins.folder / "git", token="the-right-token")
    host.create("app", {"a": "a\n"})
    reins.config["git"] = {"127.0.0.1": {"token": {"env": "GIT_TOKEN"}}}
    reins.env["GIT_TOKEN"] = "the-right-token"
    yield host
    host.close()


def test_each_wrong_name_fails_with_its_cause(reins, service, nowhere):
    reins("user", "add", "ann", "--group", "dev")
    (reins.folder / "file").write_text("not a database, " * 100)
    init(reins.project)
    certificate, _ = make_certificate(reins.folder, "one")
    _, key = make_certificate(reins.folder, "other")
    hook = {"user": "ann", "project": "app", "task": "x", "secret": SET}
    reins.env.update(SHORT="too-short", SLACK=f"https://{nowhere}/secret-path")
    add_tool(reins, "web", "http", url=f"http://{nowhere}/x")
    add_tool(reins, "db", "sql", sqlite=str(reins.folder / "file"))
    reins.config["agents"]["other"] = {"groups": ["devs", "dev"], "limits": {"usd": 1}}
    reins.config.update(
        server={
            "listen": service.host,
            "tls": {"certificate": str(certificate), "key": str(key)},
            "users": {"anne": {"slots": 1, "base_agent": "nobody"}},
        },
        projects={
            "app": {"path": str(reins.project)},
            "file": {"path": str(reins.folder / "file")},
            "gone": {"repo": str(reins.folder / "gone")},
            "ref": {"repo": str(reins.project), "ref": "mian"},
            "far": {"repo": f"http://{nowhere}/r.git"},
        },
        git={"git.example": {"ssh_key": str(reins.folder / "no-key")}},
        policy=[{"program": ["no-such-program"]}, {"then": "ask", "approvers": "leads"}],
        memory={"ops": "review"},
        hooks={"secret": hook | {"secret": UNSET}, "user": hook | {"user": "bob"}},
        schedules={"night": {"cron": "0 0 * * *", "user": "bob", "task": "x", "project": "app"}},
        webhooks={
            "secret": {"url": service.url, "secret": UNSET},
            "chat": {"slack": {"env": "SLACK"}},
        },
        secrets={"api": UNSET},
        encryption_key={"env": "SHORT"},
        vms={"default": {"mounts": [str(reins.folder / "gone")]}},
    )
    found = check(reins, 2)
    expected = {
        f"tls {certificate}": "does not match the certificate",
        f"listen {service.host}": "something other than reins",
        "user anne": "does not exist",
        "agent nobody": "base_agent",
        "agent other": "has no price",
        "group devs": "agents.other names it.*Groups in use: dev",
        "group leads": "policy names it",
        "group ops": "memory names it",
        "project file": "Not a directory",
        "project gone": "No such file",
        "project ref": "mian",
        f"repository http://{nowhere}/r.git": "git cannot fetch it",
        "git git.example": "no-key",
        "program no-such-program": "a policy needs it",
        "hook secret": "NOT_SET",
        "hook user": '"bob" does not exist',
        "schedule night": '"bob" does not exist',
        "webhook secret": "NOT_SET",
        "webhook chat": f"cannot connect to {nowhere}",
        "secret api": "NOT_SET",
        "secret encryption_key": "fewer than 32",
        "tool web": f"cannot connect to {nowhere}",
        "tool db": "not a database",
        "vm default": "cannot mount",
    }
    expect(found, {name: f"FAIL .*{cause}" for name, cause in expected.items()})
    assert found["group dev"].startswith("ok") and "secret-path" not in str(found)


def test_a_good_config_passes_beside_its_server_and_nothing_is_called(reins, server, service):
    ann = server.user("ann", "dev")
    database = reins.folder / "notes.db"
    with closing(sqlite3.connect(database)) as notes:
        notes.execute("CREATE TABLE notes (text)")
    statement = "INSERT INTO notes VALUES (1)"
    add_tool(reins, "note", "sql", sqlite=str(database), statement=statement, read_only=False)
    add_tool(reins, "web", "http", url=service.url + "/{{$user}}", method="POST")
    reins.agent.update(groups=["dev"], tools=["bash"])
    reins.config["webhooks"] = {"out": {"url": service.url, "secret": SET}}
    reins.config["encryption_key"] = {"command": ["echo", "k" * 32]}
    address = server.url.removeprefix("http://")
    server.settings.update(listen=address, url=server.url)
    names = ["tool note", "tool web", "webhook out", "group dev", "secret encryption_key"]
    expected = {f"listen {address}": "ok a healthy", f"url {server.url}": "ok a healthy"}
    expect(check(reins, 0), dict.fromkeys(names, "ok") | expected)
    with closing(sqlite3.connect(database)) as notes:
        assert not notes.execute("SELECT * FROM notes").fetchall() and not service.seen
    ann.run("Done.")


def test_no_store_is_created(reins):
    reins.save_config()
    before = set(reins.folder.rglob("*"))
    said = reins("check").out
    assert "there is none yet" in said and "ok    vm local" in said and ".reins-check" not in said
    assert set(reins.folder.rglob("*")) == before
    if reins.database:
        assert not reins.query("SELECT 1 FROM pg_tables WHERE schemaname = 'public'")


@pytest.mark.long
def test_without_a_store_no_snapshot_is_left_on_a_host(reins, sshd):
    reins.config["vms"]["host"]["box"] = True
    assert "copy-on-write" in reins("check").out
    assert not [
        path for path in sshd.root.rglob("*") if path.name.startswith("reins-") and path.is_dir()
    ]


@pytest.mark.long
def test_an_older_store_is_not_migrated_and_a_newer_one_fails(reins, on_sqlite):
    reins("user", "add", "ann")
    reins.config["schedules"] = {"night": {"cron": "0 0 * * *", "user": "ann", "task": "x"}}
    reins.agent.update(groups=["dev"], tools=["plan"])
    for version, code, said in (1, 0, "warn .*older"), (99, 2, "FAIL .*newer"):
        reins.query(f"PRAGMA user_version = {version}")
        before = (reins.state / "store.db").read_bytes()
        expect(check(reins, code), {f"store {reins.state}": said, "vm local": "ok"})
        assert (reins.state / "store.db").read_bytes() == before
        assert not list(reins.state.glob(".*"))


@pytest.mark.long
def test_a_store_that_cannot_be_reached_or_made_fails(reins, nowhere):
    reins.config["store"] = f"postgresql://{nowhere}/reins"
    expect(check(reins, 1), {"store PostgreSQL": "FAIL", "model main": "(ok|warn)"})
    del reins.config["store"]
    (reins.folder / "file").touch()
    reins.env["REINS_STATE"] = str(reins.folder / "file/state")
    expect(check(reins, 2), {f"store {reins.folder}/file/state": "FAIL .*--state"})


@pytest.mark.long
def test_a_group_without_members_only_warns_where_there_is_no_server(reins):
    reins.agent["groups"] = ["dev"]
    expect(check(reins, 0), {"group dev": "warn"})
    reins.config["server"] = {}
    expect(check(reins, 2), {"group dev": "FAIL"})


@pytest.mark.long
def test_a_certificates_dates_and_host(reins, nowhere):
    certificate, key = make_certificate(reins.folder, "server")
    tls = {"certificate": str(certificate), "key": str(key)}
    reins.config["server"] = {"tls": tls, "url": "https://127.0.0.2", "listen": "127.0.0.1:0"}
    expected = {
        f"tls {certificate}": "warn .*expires soon.*not for 127.0.0.2",
        "url https://127.0.0.2": "ok not tried",
        "listen 127.0.0.1:0": "ok it is free",
    }
    expect(check(reins, 0), expected)
    expire = ["openssl", "x509", "-in", certificate, "-signkey", key, "-days", "-1"]
    certificate.write_bytes(subprocess.check_output(expire))
    reins.config["server"] = {"tls": tls, "listen": "no port"}
    expect(check(reins, 2), {f"tls {certificate}": "FAIL it expired", "listen no port": "FAIL"})


@pytest.mark.long
def test_an_http_tools_certificate_is_verified(reins):
    pair = make_certificate(reins.folder, "site")
    with closing(Service(pair)) as site:
        add_tool(reins, "trusted", "http", url=site.url, ca=str(pair[0]))
        add_tool(reins, "unknown", "http", url=site.url)
        expect(check(reins, 1), {"tool trusted": "ok", "tool unknown": "FAIL .*certificate"})


@pytest.mark.long
def test_sql_tools_on_postgresql(reins, postgres, nowhere):
    postgres.sql("CREATE TABLE notes (text text)")
    fixed = {"postgresql": postgres.url(), "parameters": {"text": {"type": "string"}}}
    add_tool(
        reins, "add", "sql", statement="INSERT INTO notes VALUES ($text)", read_only=False, **fixed
    )
    add_tool(reins, "typo", "sql", statement="SELECT * FROM note WHERE text = $text", **fixed)
    add_tool(reins, "free", "sql", postgresql=postgres.url(), passwords={"norole": SET})
    add_tool(reins, "down", "sql", postgresql=f"postgresql://{nowhere}/x")
    expected = {
        "tool add": "ok",
        "tool typo": 'FAIL .*"note" does not exist',
        "tool free": "ok its database answers",
        "tool free (norole)": "FAIL .*norole",
        "tool down": "FAIL .*takes no connection",
    }
    found = check(reins, 1)
    expect(found, expected)
    assert not postgres.sql("SELECT * FROM notes") and KEY not in str(found)


@pytest.mark.long
def test_an_encryption_key_must_be_the_stores_own(reins, server):
    reins.config["encryption_key"] = {"command": ["echo", "a" * 32]}
    ann = server.user("ann")
    vault = ann.post("/anthropic/v1/vaults", {"display_name": "v"})
    auth = {"type": "static_bearer", "mcp_server_url": "https://x.example", "token": "t" * 20}
    ann.post(f"/anthropic/v1/vaults/{vault['id']}/credentials", {"auth": auth})
    expect(check(reins, 0), {"secret encryption_key": "ok it is the key"})
    reins.config["encryption_key"] = {"command": ["echo", "b" * 32]}
    expect(check(reins, 1), {"secret encryption_key": "FAIL .*were encrypted with"})
    del reins.config["encryption_key"]
    expect(check(reins, 1), {"secret encryption_key": "FAIL there is no encryption key"})
    assert not (reins.state / "encryption.key").exists()


@pytest.mark.long
def test_a_remote_repositorys_ref_and_token(reins, git_host):
    url = git_host.url("app")
    for ref, code, said in (
        ("main", 0, "ok"),
        ("mian", 2, "FAIL .*mian"),
        ("a" * 40, 0, "ok .*not tried"),
    ):
        reins.config["projects"] = {"app": {"repos": {"one": {"repo": url, "ref": ref}}}}
        expect(check(reins, code), {f"repository {url}": said})
    reins.env["GIT_TOKEN"] = "a-wrong-token"
    expect(check(reins, 1), {f"repository {url}": "FAIL .*is valid"})


@pytest.mark.long
def test_a_job_with_wrong_credentials_is_not_told_to_add_some(reins, git_host):
    reins.env["GIT_TOKEN"] = "a-wrong-token"
    url = git_host.url("app")
    said = reins("run", "Task.", "--repo", url, code=None).err
    assert "token is valid" in said and "put a" not in said and "a-wrong-token" not in said
    del reins.config["git"]
    said = reins("run", "Task.", "--repo", url.replace("//", "//u:a-wrong-token@"), code=None).err
    assert "token is valid" in said and "put a" not in said
    assert "put a" in reins("run", "Task.", "--repo", url, code=None).err
