"""Commands on a server's machine find the server's own store, and never begin a second one."""

import json
import os
import shutil

import pytest

from tests.support.harness import BINARY, ON_POSTGRES
from tests.support.server import Server, User

SERVICE, SOMEBODY = 54321, 54322
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


class Machine:
    """The package's files, which exist only in the mount namespace of each command."""

    def __init__(self, reins):
        self.reins, self.root = reins, reins.folder / "machine"
        self.state, self.settings = self.root / "lib/reins", self.root / "etc/reins"
        self.state.mkdir(0o700, parents=True)
        self.settings.mkdir(parents=True)
        os.chown(self.state, SERVICE, SERVICE)
        self.homes = {0: reins.home, SERVICE: "/var/lib/reins", SOMEBODY: self.root / "home"}
        (self.root / "home").mkdir()
        os.chown(self.root / "home", SOMEBODY, SOMEBODY)
        self.config, reins.config = reins.config, None
        self.key = reins.env.pop("MODEL_KEY")
        del reins.env["REINS_STATE"]
        reins.binary = shutil.copy(BINARY, reins.folder)

    def configure(self, variables=""):
        files = {"config.json": json.dumps(self.config), "environment": variables}
        for (name, text), mode in zip(files.items(), [0o640, 0o600], strict=True):
            (self.settings / name).write_text(text)
            (self.settings / name).chmod(mode)
            os.chown(self.settings / name, 0, SERVICE)

    def as_user(self, user):
        mounts = f"mount -t overlay -o lowerdir={self.root}/etc:/etc none /etc"
        mounts += f' && mount --bind {self.root}/lib /var/lib && exec "$@"'
        account = ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]
        home = ["env", f"HOME={self.homes[user]}"]
        return ["unshare", "--mount", "sh", "-c", mounts, "sh", *account, *home]

    def __call__(self, user, *arguments, code=0):
        return self.reins(*arguments, before=self.as_user(user), code=code)

    def names(self, user, *flags):
        return [u["name"] for u in self(user, "user", "ls", "--json", *flags).json["users"]]

    def stores(self):
        return [path.parent for path in self.reins.folder.rglob("store.db")]

    def owners(self):
        return {path.lstat().st_uid for path in self.state.rglob("*")}

    def serve(self, user, *variables):
        self.reins.config = {}
        server = Server(self.reins)
        self.reins.config = None
        return server.start(before=[*self.as_user(user), *variables])


@pytest.fixture
def machine(reins):
    reins.config.pop("store", None)
    return Machine(reins)


@needs_root
def test_root_and_the_services_account_work_on_the_installed_store(machine):
    token = machine(SERVICE, "user", "add", "ann").out.strip()  # before there is a config
    machine.config["server"] = {"slots": 1}
    machine.configure(f"MODEL_KEY={machine.key}\n")
    machine(0, "user", "add", "bob")
    machine(0, "user", "add", "cy", "--state", "/var/lib/reins")
    server = machine.serve(SERVICE, f"MODEL_KEY={machine.key}")
    assert User(server, "ann", token).get("/v1/me")["user"] == "ann"
    for user in [0, SERVICE]:
        assert machine.names(user) == ["ann", "bob", "cy"]
        assert machine(user, "audit", "verify", "--json").json["entries"] == 6
        for command in ["vm ls", "gc", "ls", "group ls", "token ls", "schedule ls"]:
            machine(user, *command.split())
    machine(0, "store", "backup", machine.reins.home / "backup.db")
    for mode in [0o640, 0o644]:
        (machine.settings / "config.json").chmod(mode)
        assert "run `sudo reins ...`" in machine(SOMEBODY, "user", "add", "dan", code=2).err
    server.stop()
    assert machine.stores() == [machine.state] and machine.owners() == {SERVICE}


@needs_root
@pytest.mark.long
def test_a_password_in_the_environment_file_needs_root(machine):
    reins = machine.reins
    reins.config = machine.config
    reins.use_postgres()
    reins.config = None
    reins.database.role("keeper", r"""SUPERUSER PASSWORD 'a "b" $c\' IN ROLE with_password""")
    machine.config["store"] = reins.database.url("keeper")
    machine.configure('# PGPASSWORD=no\nPGPASSWORD=old\n PGPASSWORD = "a \\"b\\" $c\\\\" \r\n')
    assert "empty database" in machine(0, "audit", "verify", code=2).err
    machine(0, "user", "add", "ann")
    for written in ["""'a "b" $c\\'""", 'a "b" \\\n$c\\\\ \n;PGPASSWORD=no']:
        machine.configure(f"no assignment\nPGPASSWORD={written}")
        assert machine.names(0) == ["ann"]
    assert "without -u" in machine(SERVICE, "user", "add", "bob", code=5).err
    (machine.settings / "config.json").write_text("{")
    machine(0, "user", "add", "bob", code=2)
    assert machine.stores() == [] and machine.owners() <= {SERVICE}


@needs_root
@pytest.mark.parametrize("user", [0, SOMEBODY])
@pytest.mark.long
def test_a_first_server_works_beside_an_unused_package(machine, user):
    token = machine(user, "user", "add", "ann").out.strip()
    server = machine.serve(user, "ANTHROPIC_API_KEY=unused")
    assert User(server, "ann", token).get("/v1/me")["user"] == "ann"
    server.stop()
    assert len(machine.stores()) == 1 and not [*machine.state.iterdir()]


@needs_root
@pytest.mark.long
def test_a_stray_store_of_roots_does_not_hide_the_servers(machine):
    machine(0, "user", "add", "stray")
    machine.configure()
    machine(SERVICE, "user", "add", "ann")
    assert machine.names(0) == ["ann"]
    assert "using the server's /var/lib/reins" in machine(0, "user", "ls").err
    assert machine.names(0, "--state", machine.reins.home / ".local/state/reins") == ["stray"]


@needs_root
@pytest.mark.long
def test_a_server_that_root_runs_in_the_packages_folder_stays_roots(machine):
    machine.reins("user", "add", "ann", "--state", machine.state)
    machine(0, "user", "add", "bob", "--state", "/var/lib/reins")
    assert machine.names(0, "--state", "/var/lib/reins") == ["ann", "bob"]
    assert machine.owners() == {0}


@needs_root
@pytest.mark.long
@pytest.mark.parametrize("flags", [[], ["--state", "/var/lib/reins"]])
def test_a_file_of_roots_in_the_servers_folder_does_not_keep_root(machine, flags):
    machine.config["secrets"] = {
        "who": {"command": ["sh", "-c", "id -u >/var/lib/reins/who"], "hosts": ["a.test"]}
    }
    machine.configure(f"MODEL_KEY={machine.key}\n")
    machine(SERVICE, "user", "add", "ann")
    (machine.state / "server.json").mkdir()
    machine(0, "check", *flags, code=None)
    assert (machine.state / "who").read_text() == f"{SERVICE}\n"


@needs_root
@pytest.mark.long
def test_a_backup_by_root_reads_no_config_that_the_server_chose(machine):
    machine.configure()
    machine(SERVICE, "user", "add", "ann")
    note = machine.state / "server.json"
    note.write_text(json.dumps({"config": "/etc/reins/environment"}))
    os.chown(note, SERVICE, SERVICE)
    machine(0, "store", "backup", machine.reins.home / "one.db")
    note.unlink()
    os.mkfifo(note)
    machine(0, "store", "backup", machine.reins.home / "two.db")


@needs_root
@pytest.mark.long
def test_a_check_by_root_works_in_a_folder_that_the_server_cannot_enter(machine):
    machine.config["server"] = {}
    machine.configure(f"MODEL_KEY={machine.key}\n")
    private = machine.reins.folder / "private"
    private.mkdir(0o700)
    before = ["env", "-C", private, *machine.as_user(0)]
    done = machine.reins("check", before=before, code=None)
    assert "ok    vm local" in done.out, done.out + done.err


def test_a_command_that_needs_a_store_refuses_a_missing_one(reins):
    typo = reins.folder / "typo"
    needing = ["audit verify", "audit", "user ls", "user token ann", "user rm ann", "group ls"]
    needing += ["token ls", "vm rm x", "store forget-key"]
    for command in [*needing, "gc", "vm ls", "ls", "memory ls", "store backup b"]:
        reins(*command.split(), "--state", typo, code=2)
    for command in needing:
        assert "there is no store in" in reins(*command.split(), code=2).err
    assert (ON_POSTGRES or not typo.exists()) and not (reins.state / "store.db").exists()
    assert reins("ls", "--json").json["jobs"] == []


def test_the_first_user_says_where_the_new_store_is(reins):
    reins.env["REINS_SERVER"] = reins.model.url  # as a profile may set it, with no token yet
    assert ON_POSTGRES or f"a new store in {reins.state}" in reins("user", "add", "ann").err
    assert reins("user", "add", "bob").err == "" and not reins.model.requests


@pytest.mark.long
def test_a_folder_remembers_that_its_store_is_on_postgres(reins, server):
    reins.use_postgres()
    config = reins.folder / "server.json"
    config.write_text(json.dumps(reins.config))
    reins.config = None
    reins.env["REINS_CONFIG"] = str(config)
    server.start()
    del reins.env["REINS_CONFIG"]
    assert server.user("ann").get("/v1/me")["user"] == "ann"
    config.unlink()
    for command in ["user add bob", "ls", "store backup b"]:
        assert "has its store on PostgreSQL" in reins(*command.split(), code=2).err
    assert not (reins.state / "store.db").exists()
