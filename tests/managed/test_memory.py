import hashlib
import json

import anthropic
import pytest

from tests.e2e.test_memory_erase import MARK, traces
from tests.e2e.test_mnt import WITH_MNT
from tests.managed.client import message
from tests.managed.flows.basics import outputs
from tests.managed.flows.memory import attached, skill_files
from tests.support import drivers
from tests.support.harness import wait_for
from tests.support.model import bash, by_turn, call, edit, read, write

NOTES = "/mnt/memory/notes"


class Store:
    def __init__(self, managed, name="Notes", **files):
        self.api = managed.beta.memory_stores
        self.memories, self.id = self.api.memories, self.api.create(name=name).id
        self.at = {"memory_store_id": self.id}
        self.first = {path: self.add(f"/{path}", text) for path, text in files.items()}

    def add(self, path, content="x"):
        return self.memories.create(self.id, path=path, content=content)

    def update(self, memory, **changes):
        return self.memories.update(memory.id, **self.at, **changes)

    def paths(self, **query):
        return [item.path for item in self.memories.list(self.id, **query)]

    def files(self):
        return {m.path: m.content for m in self.memories.list(self.id, view="full")}

    def versions(self, **query):
        return list(self.api.memory_versions.list(self.id, **query))

    def redact(self, version_id):
        return self.api.memory_versions.redact(version_id, **self.at)


def conflict(action):
    with pytest.raises(anthropic.ConflictError) as caught:
        action()
    return caught.value.body["error"]


def test_a_memory_keeps_its_id_and_every_change_is_a_version(managed):
    store = Store(managed)
    first = store.add("/a/b.md", "één")
    assert (first.content, first.content_size_bytes) == (None, 5)
    assert first.content_sha256 == hashlib.sha256("één".encode()).hexdigest()
    unchanged = {"type": "content_sha256", "content_sha256": first.content_sha256}
    second = store.update(first, content="two", precondition=unchanged, view="full")
    assert (second.id, second.content, second.created_at) == (first.id, "two", first.created_at)
    assert store.update(first, content="two", precondition=unchanged, view="full") == second
    late = conflict(lambda: store.update(first, content="three", precondition=unchanged))
    assert late["type"] == "memory_precondition_failed_error"
    for path in ["/a/b.md", "/a", "/a/b.md/c"]:
        error = conflict(lambda path=path: store.add(path))
        assert error["type"] == "memory_path_conflict_error"
        assert (error["conflicting_memory_id"], error["conflicting_path"]) == (first.id, "/a/b.md")

    assert store.update(first, path="/a").id == first.id
    other = store.add("/a.md", "")
    assert conflict(lambda: store.update(first, path="/a.md"))["conflicting_memory_id"] == other.id
    assert store.files() == {"/a": "two", "/a.md": ""}
    assert store.memories.retrieve(first.id, **store.at).content == "two"
    stale = {"expected_content_sha256": first.content_sha256}
    conflict(lambda: store.memories.delete(first.id, **store.at, **stale))
    store.memories.delete(first.id, **store.at, expected_content_sha256=second.content_sha256)
    with pytest.raises(anthropic.NotFoundError):
        store.update(first, content="again")
    assert store.add("/a").id != first.id

    history = store.versions(memory_id=first.id, view="full", limit=3)
    assert [(v.operation, v.path, v.content) for v in history] == [
        ("deleted", "/a", None),
        ("modified", "/a", "two"),
        ("modified", "/a/b.md", "two"),
        ("created", "/a/b.md", "één"),
    ]
    assert store.api.memory_versions.retrieve(first.memory_version_id, **store.at) == history[-1]
    assert len(store.versions(operation="created")) == 3
    moment = history[2].created_at
    assert [v.id for v in store.versions(created_at_gte=moment, created_at_lte=moment)] == [
        second.memory_version_id
    ]
    assert len(store.versions(api_key_id=history[0].created_by.api_key_id)) == 6
    assert (
        store.versions(api_key_id="apikey_0") == store.versions(service_account_id="svac_0") == []
    )


def test_listing_by_prefix_and_depth_in_pages(managed):
    store = Store(managed)
    paths = ["/a.md", "/n-old/x", "/n/1", "/n/deep/2", "/n/deep/3", "/n/z", "/é/4"]
    for path in reversed(paths):
        store.add(path)
    for limit in [1, 2, 20]:
        assert store.paths(limit=limit) == paths
        assert store.paths(limit=limit, path_prefix="/n/") == paths[2:6]
        assert store.paths(limit=limit, depth=1) == ["/a.md", "/n-old/", "/n/", "/é/"]
        assert store.paths(limit=limit, depth=1, path_prefix="/n/") == ["/n/1", "/n/deep/", "/n/z"]
    for number in range(15):
        store.add(f"/more/{number}")
    assert len(store.memories.list(store.id, view="full", limit=100).data) == 20
    for query in [{"path_prefix": "/n"}, {"depth": 2}, {"page": "?"}, {"limit": 101}]:
        with pytest.raises(anthropic.BadRequestError, match=next(iter(query))):
            store.paths(**query)


def test_bad_paths_and_contents_are_refused(managed):
    store = Store(managed, kept="x")
    longest = "/" + "/".join(["x" * 255] * 4)
    bad = ["a", "/", "//a", "/a/", "/../a", "/a\n", "/a\u200b", "/a" * 21, longest + "/y"]
    for path in bad:
        with pytest.raises(anthropic.BadRequestError, match="the path"):
            store.add(path)
    for content in ["x" * 102_401, "a\0b"]:
        with pytest.raises(anthropic.BadRequestError, match="NUL"):
            store.update(store.first["kept"], path="/moved", content=content)
    store.add(longest, "y" * 102_400)
    assert store.paths() == ["/kept", longest]
    managed.model.script = by_turn(bash(f"echo short > {NOTES}{longest}"))
    managed.session(resources=[attached(store)]).say()
    assert store.files()[longest] == "short\n"


def test_a_retry_changes_nothing_twice(managed):
    store = Store(managed)

    def twice(key, method, *arguments, **more):
        headers = {"Idempotency-Key": key}
        first, second = (method(*arguments, **more, extra_headers=headers) for _ in range(2))
        assert first == second
        return first

    memory = twice("1", store.memories.create, store.id, path="/a", content="1")
    twice("2", store.memories.delete, memory.id, **store.at)
    assert len(store.versions()) == 2


def test_a_redacted_version_is_gone_from_the_database(managed):
    store = Store(managed)
    leaked = store.add(f"/{MARK}.md", f"{MARK} " * 5000)
    with pytest.raises(anthropic.BadRequestError, match="current version"):
        store.redact(leaked.memory_version_id)
    store.update(leaked, path="/clean.md", content="Nothing.")
    assert traces(managed.reins)
    version = store.redact(leaked.memory_version_id)
    assert traces(managed.reins) == []
    assert (version.path, version.content_sha256, version.content_size_bytes) == (None,) * 3
    assert version.redacted_at and version.redacted_by == version.created_by
    assert store.redact(version.id) == version == store.versions(view="full")[-1]
    assert store.files() == {"/clean.md": "Nothing."}
    store.memories.delete(leaked.id, **store.at)
    for version in store.versions():
        store.redact(version.id)
    store.add("/clean.md", "New.")
    assert store.files() == {"/clean.md": "New."}


def test_updating_archiving_and_deleting_a_store(managed):
    store = Store(managed, a="1", b=MARK)
    stores = store.api
    session = managed.session(resources=[attached(store)])
    renamed = stores.update(store.id, name="Old", description="Past.", metadata={"k": "v"})
    assert stores.retrieve(store.id) == renamed and list(stores.list()) == [renamed]
    assert session.get().resources[0].name == "Notes"
    assert [s.id for s in managed.beta.sessions.list(**store.at)] == [session.id]
    assert stores.archive(store.id) == stores.archive(store.id)
    assert list(stores.list()) == []
    for action in [
        lambda: store.add("/c"),
        lambda: store.update(store.first["a"], path="/c"),
        lambda: stores.update(store.id, name="New"),
        lambda: managed.session(resources=[attached(store)]),
    ]:
        with pytest.raises(anthropic.BadRequestError, match="archived"):
            action()
    listing = bash("find /mnt/memory -type f")
    managed.model.script = by_turn(bash(f"rm {NOTES}/a"), listing, "Done.", listing)
    refused, found = outputs(session.say())
    assert f"{NOTES} is archived" in refused and f"{NOTES}/a" in found
    store.memories.delete(store.first["a"].id, **store.at)

    assert stores.delete(store.id).id == store.id
    assert NOTES not in outputs(session.say())[0]
    with pytest.raises(anthropic.NotFoundError):
        store.versions()
    managed.reins("gc")
    assert traces(managed.reins) == []


def test_a_session_has_only_its_stores_and_only_the_access_it_was_given(managed):
    own, fixed = Store(managed, a="needle\n"), Store(managed, "NOTES!", rule="Stays.\n")
    Store(managed, "Somebody else", private="x")
    managed.user.ask("PUT", "/v1/memories/file?path=/memories/me/private", b"x", 200)
    managed.model.script = by_turn(
        bash("find /mnt/memory /memories -type f | sort"),
        read("/mnt/memory"),
        call("grep", pattern="needle", path="/mnt/memory"),
        call("glob", pattern="**/a", path=NOTES),
        edit(f"{NOTES}/a", "needle", "pin"),
        bash(f"cd {NOTES}; mkdir d; mv a d/b"),
        write(f"{NOTES}-2/new", "x"),
        bash(f"rm {NOTES}-2/rule"),
        write("/memories/me/new", "x"),
        bash("echo x > /mnt/memory/stray"),
        bash(f"printf '\\377' > {NOTES}/binary"),
        bash("find /mnt/memory -type f | sort"),
    )
    session = managed.session(resources=[attached(own), attached(fixed, access="read_only")])
    before, folders, found, matched, _, _, *refusals, after = outputs(session.say())
    assert before.split("\n[")[0].split() == [f"{NOTES}-2/rule", f"{NOTES}/a"]
    assert after.split("\n[")[0].split() == [f"{NOTES}-2/rule", f"{NOTES}/d/b"]
    assert "notes/\nnotes-2/" in folders and f"{NOTES}/a" in found and f"{NOTES}/a" in matched
    reasons = ["read-only", "read-only", "none of the", "none of the", "UTF-8 text"]
    for refusal, reason in zip(refusals, reasons, strict=True):
        assert reason in refusal
    assert "private" not in managed.model.requests[-1].system
    assert (own.files(), fixed.files()) == ({"/d/b": "pin\n"}, {"/rule": "Stays.\n"})
    assert own.versions()[0].created_by.session_id == session.id


@pytest.fixture(params=[name for name in WITH_MNT if name != "local"])
def other_driver(request, reins):
    yield from drivers.in_use(reins, request.param)


def test_a_store_is_synced_on_other_drivers(other_driver, managed):
    store = Store(managed, a="1\n")
    managed.model.script = by_turn(
        bash('cd "$MEMORY_STORES"/notes; cp a b; pwd'), "Done.", bash(f"ls {NOTES}")
    )
    session = managed.session(resources=[attached(store)])
    assert NOTES in outputs(session.say())[0]
    assert store.files() == {"/a": "1\n", "/b": "1\n"}
    store.memories.delete(store.first["a"].id, **store.at)
    assert outputs(session.say())[0].split("\n[")[0] == "b"


def test_two_sessions_at_once_lose_nothing(managed):
    store, log = Store(managed, log="start\n"), f"{NOTES}/log"
    slow, quick = (managed.session(resources=[attached(store)]) for _ in range(2))
    waits = f"echo slow >> {log}; touch ~/started; until [ -e ~/go ]; do sleep 0.01; done"
    managed.model.script = by_turn(bash(waits), bash(f"echo slow >> {log}"))
    slow.send(message("Add a line."))
    wait_for(lambda: managed.reins.box_has("started"))
    script = managed.model.script
    managed.model.script = by_turn(edit(log, "start\n", "start\nquick\n"))
    quick.say()
    managed.model.script = script
    managed.reins.touch_in_box("go")
    assert f"{log} has changed since it was read" in outputs(slow.idle())[0]
    assert store.files() == {"/log": "start\nquick\nslow\n"}


def test_a_store_is_private_even_from_an_admin(managed):
    store, bob = Store(managed, a="private"), managed.other(admin=True)
    memory, stores, his = store.first["a"], bob.beta.memory_stores, Store(bob)
    for action in [
        lambda: stores.retrieve(store.id),
        lambda: stores.delete(store.id),
        lambda: stores.memories.list(store.id),
        lambda: stores.memories.create(store.id, path="/b", content=""),
        lambda: stores.memories.retrieve(memory.id, **store.at),
        lambda: stores.memories.retrieve(memory.id, **his.at),
        lambda: stores.memory_versions.list(store.id),
        lambda: stores.memory_versions.retrieve(memory.memory_version_id, **his.at),
        lambda: stores.memory_versions.redact(memory.memory_version_id, **store.at),
        lambda: bob.session(resources=[attached(store)]),
    ]:
        with pytest.raises(anthropic.NotFoundError):
            action()
    path = f"/stores/{store.id}/a"
    for route in ["memories", "memories/file", "memories/log"]:
        bob.user.get(f"/v1/{route}?path={path}", 404)
    bob.user.ask("PUT", f"/v1/memories/file?path={path}", b"his", 404)
    bob.user.post("/v1/memories/erase", {"path": path}, 404)
    assert store.files() == {"/a": "private"}


def test_limits_on_attaching(managed):
    managed.reins.config["agents"]["forgetful"] = {**managed.reins.agent, "memory": False}
    managed.reins.config.setdefault("server", {})["users"] = {"bob": {"base_agent": "forgetful"}}
    stores, bob = [attached(Store(managed)) for _ in range(9)], managed.other()
    with pytest.raises(anthropic.PermissionDeniedError, match="memory"):
        bob.session(resources=[attached(Store(bob))])
    for resources, why in [(stores, "at most 8"), (stores[:1] * 2, "twice")]:
        with pytest.raises(anthropic.BadRequestError, match=why):
            managed.session(resources=resources)


def test_the_command_line_reaches_a_store(managed):
    store = Store(managed, a="1")
    managed.reins.env["REINS_TOKEN"] = managed.user.token
    folder = f"/stores/{store.id}"

    def memory(*words, **options):
        return managed.reins("memory", *words, "--server", managed.server.url, **options).out

    assert memory("ls", "/stores").splitlines()[1].split() == [folder, "active", "Notes"]
    assert f"{folder}/a" in memory("ls", folder)
    assert memory("get", f"{folder}/a") == "1"
    memory("put", f"{folder}/a", input=b"2")
    (version, _) = store.versions(memory_id=store.first["a"].id)
    assert version.created_by.user_id == "user_ann"
    memory("restore", f"{folder}/a", "1")
    assert store.files() == {"/a": "1"}
    managed.model.script = by_turn(read(f"{NOTES}/a"))
    session = managed.session(resources=[attached(store)])
    session.say()
    assert json.loads(memory("erase", f"{folder}/a", "--json"))["jobs"] == [session.id]
    assert store.versions() == []


def test_a_fork_and_a_removal_leave_nothing_to_others(managed):
    look = bash("cat /mnt/memory/*/* /skills/*/SKILL.md; echo new > /mnt/memory/notes/new")
    managed.model.script = ["Done.", look, "Done."]
    store, bob = Store(managed, a=MARK), managed.other("bob", "team")
    managed.reins("user", "set", "ann", "--group", "team")
    skill = managed.beta.skills.create(files=[*skill_files(), ("triage/more", MARK.encode())])
    managed.beta.files.upload(file=("a", f"a file with {MARK}".encode()))
    agent = managed.agent(skills=[{"type": "custom", "skill_id": skill.id}])
    session = managed.session(agent, resources=[attached(store)])
    session.say()
    managed.user.post(f"/v1/jobs/{session.id}/share", {"group": "team"})
    bob.user.post(f"/v1/jobs/{session.id}/fork", {"id": "copy", "text": "Look."}, 201)
    bob.user.wait("copy")
    assert managed.model.requests[-1].results[-1].count("No such file") == 3
    assert store.files() == {"/a": MARK}
    assert not any("patch" in request.system for request in managed.model.requests)

    kept = Store(bob, b="stays")
    managed.reins("user", "rm", "ann")
    managed.sessions.pop().close()
    assert managed.reins.query("SELECT id FROM objects") == [(kept.id,)]
    managed.reins.query("DELETE FROM uploads")
    managed.reins("gc")
    assert traces(managed.reins) == [] and kept.files() == {"/b": "stays"}
