"""The Files API, file resources, outputs, and files in messages."""

import base64
import hashlib
import os
import re
import subprocess
import sys
from pathlib import Path

import anthropic
import httpx2
import pytest

from tests.managed.client import TOOLSET, message, of_type
from tests.managed.flows.basics import ASKS_FOR_BASH, WEATHER, confirmation
from tests.managed.flows.files import OUTPUTS, UPLOADS, downloads, mounted, results, upload
from tests.managed.flows.memory import skill_files
from tests.support import drivers, images
from tests.support.harness import wait_for
from tests.support.model import bash, by_turn, call, read

MIB = 1 << 20
PDF = b"%PDF-1.4\n1 0 obj <<>> endobj\n%%EOF\n"


def refused(words, kind=anthropic.BadRequestError):
    return pytest.raises(kind, match=words)


def post(managed, content, **headers):
    headers = {"content-type": "multipart/form-data; boundary=bound", **headers}
    url = f"{managed.server.url}/anthropic/v1/files"
    return httpx2.post(
        url, content=content, headers={**headers, "x-api-key": managed.user.token}, trust_env=False
    )


def form(*parts, boundary=b"bound"):
    opening = b"--%s\r\nContent-Disposition: form-data; " % boundary
    body = b"".join(b"%s%s\r\n\r\n%s\r\n" % (opening, head, content) for head, content in parts)
    return body + b"--%s--\r\n" % boundary


def block(kind, file):
    return {"type": kind, "source": {"type": "file", "file_id": file.id}}


@pytest.mark.parametrize("namespace", ["beta", "client"])
def test_upload_list_download_and_delete(managed, namespace):
    files = getattr(managed, namespace).files
    given = [("../ü.csv", b"a,b\r\n--\r\n"), ("empty", b""), ("", b"\0\xff", "image/png")]
    table, empty, image = made = [files.upload(file=file) for file in given]
    assert [(f.filename, f.mime_type, f.size_bytes) for f in made] == [
        ("ü.csv", "text/csv", 9),
        ("empty", "application/octet-stream", 0),
        ("unnamed.png", "image/png", 2),
    ]
    assert [files.download(file.id).read() for file in made] == [file[1] for file in given]
    assert files.retrieve_metadata(table.id) == table
    assert list(files.list(limit=2)) == [image, empty, table]
    assert files.delete(empty.id).type == "file_deleted"
    assert list(files.list(ids=[table.id, empty.id, "file_x", table.id])) == [table]
    with refused("ids"):
        files.list(ids=[table.id], limit=1)
    for method in files.download, files.retrieve_metadata, files.delete:
        with refused("no file", anthropic.NotFoundError):
            method(empty.id)


def test_a_large_file_is_never_in_memory_whole(managed):
    def peak():
        status = Path(f"/proc/{managed.server.running.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024

    managed.reins.env["ASAN_OPTIONS"] += ":quarantine_size_mb=0"  # it holds on to freed memory
    content = os.urandom(MIB + 1) * 80
    upload(managed, "small", b"")
    before = peak()
    file = upload(managed, "large.bin", content)
    back = managed.beta.files.download(file.id).read()
    assert hashlib.sha256(back).digest() == hashlib.sha256(content).digest()
    assert peak() - before < len(content) / 2


def test_a_retry_with_another_boundary_makes_no_second_file(managed):
    part = (b'name="file"; filename="a"', b"content")
    first = post(managed, form(part)).json()
    other = {"content-type": "multipart/form-data; boundary=other", "x-stainless-retry-count": "1"}
    assert post(managed, form(part, boundary=b"other"), **other).json() == first
    different = post(managed, form((part[0], b"CONTENT"), boundary=b"other"), **other).json()
    assert [file.id for file in managed.beta.files.list()] == [different["id"], first["id"]]


def test_a_form_may_arrive_byte_by_byte(managed):
    body = form((b'name="file"', b"\r\n--boun\r\n"), (b'name="expires_in_seconds"', b"3600"))
    file = post(managed, (bytes([byte]) for byte in body)).json()
    assert file["filename"] == "unnamed" and file["expires_at"]
    assert managed.beta.files.download(file["id"]).read() == b"\r\n--boun\r\n"


def test_bad_uploads_are_refused(managed):
    managed.reins.config["server"] = {"each_user": {"files_mb": 1}}
    file = (b'name="file"; filename="a"', b"content")
    cases = {
        "cut off": form(file)[:-16],
        "given twice": form(file, file),
        "purpose": form(file, (b'name="purpose"', b"agent")),
        "file": form((b'name="expires_in_seconds"', b"3600")),
        "expires_in_seconds": form(file, (b'name="expires_in_seconds"', b"5")),
        "UTF-8": form((b'name="file"; filename="\xff"', b"")),
        "255": form((b'name="file"; filename="%s"' % (b"a" * 256), b"")),
    }
    for words, body in cases.items():
        response = post(managed, body)
        assert response.status_code == 400 and words in response.text, (words, response.text)
    assert "multipart" in post(managed, b"{}", **{"content-type": "application/json"}).text
    kept = upload(managed, "a", b"a" * MIB)
    with refused("1 MiB in all", anthropic.RateLimitError):
        upload(managed, "b", b"b")
    assert list(managed.beta.files.list()) == [kept]


def test_an_expired_file_is_gone_except_from_its_sessions(managed):
    managed.model.script = by_turn(read(f"{UPLOADS}/a"), "Done.")
    file, unused = [upload(managed, "a", c, expires_in_seconds=3600) for c in (b"kept", b"lost")]
    assert (file.expires_at - file.created_at).total_seconds() == 3600
    session = managed.session(resources=[mounted(file, "a")])
    managed.reins.query(
        """UPDATE objects SET data = replace(data, '"blob_expires":', '"blob_expires":1,"was":')"""
    )
    managed.reins.query("DELETE FROM uploads")
    with refused("expired", anthropic.NotFoundError) as caught:
        managed.beta.files.download(unused.id)
    assert caught.value.body["error"]["details"] == {"error_code": "file_expired"}
    with refused("expired", anthropic.NotFoundError):
        managed.session(resources=[mounted(file)])
    assert managed.reins("gc", "--json").json["blobs"] == 1
    assert "kept" in results(session.say())[0]


def test_nobody_else_reaches_a_file(managed):
    managed.model.script = by_turn(bash(f"echo mine > {OUTPUTS}/out"), "Done.")
    file = upload(managed, "a", b"mine")
    session = managed.session(resources=[mounted(file)])
    session.say()
    (output,), (resource,) = managed.beta.files.list(scope_id=session.id), session.created.resources
    admin = managed.other(admin=True)
    files, resources, own = admin.beta.files, admin.beta.sessions.resources, admin.session()
    attempts = [
        lambda: files.list(scope_id=session.id),
        lambda: resources.list(session.id),
        lambda: resources.retrieve(resource.id, session_id=session.id),
        lambda: resources.retrieve(resource.id, session_id=own.id),
        lambda: resources.delete(resource.id, session_id=session.id),
    ]
    for theirs in file, output:
        attempts += [
            lambda f=theirs: files.download(f.id),
            lambda f=theirs: files.retrieve_metadata(f.id),
            lambda f=theirs: files.delete(f.id),
            lambda f=theirs: admin.session(resources=[mounted(f)]),
            lambda f=theirs: resources.add(own.id, **mounted(f)),
            lambda f=theirs: own.send({"type": "user.message", "content": [block("document", f)]}),
            lambda f=theirs: own.send({"type": "user.message", "content": [block("image", f)]}),
        ]
    for attempt in attempts:
        with pytest.raises(anthropic.NotFoundError):
            attempt()
    assert list(files.list()) == list(files.list(ids=[file.id, output.id])) == []


def test_resources_and_their_paths(managed):
    resources, file = managed.beta.sessions.resources, upload(managed, "a", b"a")
    paths = [None, "a", "/workspace/b", f"{UPLOADS}/c", "./d//e"]
    session = managed.session(resources=[mounted(file, path) for path in paths])
    made = session.created.resources
    names = [file.id, "a", "workspace/b", "c", "d/e"]
    assert [resource.mount_path for resource in made] == [f"{UPLOADS}/{name}" for name in names]
    assert not any(resource.model_extra for resource in made)
    assert resources.retrieve(made[1].id, session_id=session.id) == made[1]
    page = resources.list(session.id, limit=2)
    assert resources.delete(made[1].id, session_id=session.id).id == made[1].id
    assert page.data + list(page.get_next_page()) == made
    for path in ["../outputs/a", "c", "c/below", "d", UPLOADS, "f/", "f/.git/config", "f" * 256]:
        with refused("mount_path"):
            resources.add(session.id, **mounted(file, path))
    with refused("cannot be updated"):
        resources.update(made[0].id, session_id=session.id, authorization_token="token")
    assert session.get().resources == [made[0], *made[2:]]
    managed.beta.sessions.archive(session.id)
    with refused("archived"):
        resources.add(session.id, **mounted(file, "late"))


def test_a_file_comes_and_goes_before_the_next_command(managed):
    look = bash(f"cd {UPLOADS}; find . -mindepth 1; cat */*; echo x >> new/b; ls -A /workspace")
    managed.model.script = by_turn(look, look, "Done.")
    old, new = upload(managed, "a", b"old\n"), upload(managed, "b", b"new\n")
    session = managed.session(
        managed.agent(tools=[ASKS_FOR_BASH]), resources=[mounted(old, "old/a")]
    )
    managed.beta.files.delete(old.id)
    (use,) = of_type(session.say(reason="requires_action"), "agent.tool_use")
    session.send(confirmation(use))
    events = session.idle("requires_action")
    assert results(events)[0].startswith("./old\n./old/a\nold\n")
    managed.beta.sessions.resources.add(session.id, **mounted(new, "new/b"))
    managed.beta.sessions.resources.delete(session.created.resources[0].id, session_id=session.id)
    session.send(confirmation(of_type(events, "agent.tool_use")[0]))
    (result,) = results(session.idle())
    assert result.startswith("./new\n./new/b\nnew\n")
    assert result.strip().endswith("Read-only file system")
    told = str(managed.model.requests[-1].body)
    assert f"uploaded: {UPLOADS}/new/b" in told and f"removed: {UPLOADS}/old/a" in told
    assert len(of_type(session.events, "user.message")) == 1


def test_outputs_keep_their_ids_until_they_change(managed):
    managed.model.script = by_turn(
        bash(
            f"echo linked > /mnt/user/l; cd {OUTPUTS}; mkdir build; echo '*' > .gitignore; "
            "echo 1 > build/a.pyc; echo 1 > b; echo 1 > c; head -c 3000000 /dev/zero > d.bin; "
            "ln -s /mnt/user/l l; ln -s /etc/passwd nowhere"
        ),
        "Done.",
        bash(f"cd {OUTPUTS}; echo 2 > b; rm d.bin"),
        "Done.",
    )
    files, session = managed.beta.files, managed.session()

    def listed():
        return {file.path: file for file in files.list(scope_id=session.id, limit=4)}

    assert listed() == {}
    assert results(session.say()) == ["(no output)"]
    first = listed()
    assert sorted(first) == [".gitignore", "b", "build/a.pyc", "c", "d.bin", "l"]
    assert first["build/a.pyc"].filename == "a.pyc" and first["b"].scope.id == session.id
    assert downloads(managed, session)["l"] == b"linked\n"
    files.delete(first["c"].id)
    session.say()
    second = listed()
    assert sorted(second) == [".gitignore", "b", "build/a.pyc", "l"]
    assert [path for path in second if second[path] != first[path]] == ["b"]
    assert files.download(first["d.bin"].id).read() == bytes(3000000)
    with pytest.raises(anthropic.NotFoundError):
        files.download(first["c"].id)
    assert list(files.list()) == []
    managed.beta.sessions.delete(session.id)
    with pytest.raises(anthropic.NotFoundError):
        files.download(second["b"].id)


def test_a_session_without_a_project_hears_nothing_of_patches_or_git(managed):
    work = "git init -q; echo out > .gitignore; echo 1 > out; git add .; git commit -qm a; "
    managed.model.script = by_turn(bash(f"{work} echo 2 >> .gitignore; git stash -q"), "Done.")
    session = managed.session()
    assert results(session.say()) == ["(no output)"]
    system = str(managed.model.requests[0].body["messages"][0])
    assert OUTPUTS in system and "as a patch" not in system and "Git" not in system
    assert len(managed.model.requests) == 2 and not of_type(session.events, "session.error")


def test_files_in_messages_and_results(managed):
    managed.model.script = by_turn(
        bash(f"cat {UPLOADS}/*/*.pdf | grep -c EOF"), call("weather", city="Oslo"), "Done."
    )
    chart = upload(managed, "chart.png", images.encode(images.chart(60, 40), "PNG"))
    notes, paper = upload(managed, "notes.md", b"Bring boots."), upload(managed, "paper.pdf", PDF)
    source = {"type": "base64", "media_type": "application/pdf"}
    inline = {"type": "document", "source": {**source, "data": base64.b64encode(PDF).decode()}}
    session = managed.session(managed.agent(tools=[TOOLSET, WEATHER]))
    content = [block("image", chart), block("document", notes), block("document", paper), inline]
    session.send({"type": "user.message", "content": content})
    events = session.idle("requires_action")
    asked = str(managed.model.requests[0].body)
    assert "Bring boots." in asked and "chart.png" in asked and "image/png" in asked
    assert f"It is the file {UPLOADS}/{paper.id}/paper.pdf" in asked
    assert results(events) == ["2\n"] and len(session.get().resources) == 2
    (use,) = of_type(events, "agent.custom_tool_use")
    kind, content = "user.custom_tool_result", [block("document", notes), block("document", paper)]
    session.send({"type": kind, "custom_tool_use_id": use.id, "content": content})
    session.idle()
    assert "Bring boots." in managed.model.requests[-1].results[-1]
    assert len(session.get().resources) == 2
    with refused("application/pdf.*no tool"):
        managed.session(managed.agent(tools=[])).send({**message(""), "content": [inline]})


def test_a_vm_without_the_folders_refuses_files(managed):
    managed.reins.config["vms"] = {"shared": {"keep": True}}
    managed.model.script = by_turn("Hello.")
    with refused("not supported on this server.*shared"):
        managed.session(resources=[mounted(upload(managed, "a", b""))])
    managed.session().say()
    assert "/mnt" not in str(managed.model.requests[0].body)


@pytest.fixture(params=[name for name in drivers.CHOSEN if name.split("-")[0] != "command"])
def vm(request, reins):
    yield from drivers.in_use(reins, request.param)


def test_files_outlast_a_lost_vm_and_a_killed_server(vm, managed):
    file = upload(managed, "a", b"given\n")
    if vm.entry.get("driver") == "ssh" and not vm.entry.get("box"):
        with refused("not supported on this server"):
            managed.session(resources=[mounted(file, "a")])
        return
    managed.restarts = True
    managed.model.script = by_turn(
        bash(f"cp {UPLOADS}/a /mnt/user/b; echo more >> /mnt/user/b; echo made > {OUTPUTS}/c"),
        bash("echo $PPID > ~/guest.pid; touch ~/waits; sleep 600"),
        bash(f"echo changed > {UPLOADS}/a"),
        bash(f"cat {UPLOADS}/a /mnt/user/b {OUTPUTS}/c"),
        "Done.",
    )
    session = managed.session(resources=[mounted(file, "a")])
    session.send(message("Go."))
    wait_for(lambda: vm.has("waits"))
    managed.server.kill()
    vm.kill()
    managed.server.start()
    *_, attempt, looked = results(session.idle())
    assert "Read-only" in attempt or "undone" in attempt
    assert looked == "given\ngiven\nmore\nmade\n"
    assert downloads(managed, session) == {"c": b"made\n"}


def test_the_manuals_example(managed):
    total = f"awk -F, '{{ sum += $2 }} END {{ print sum }}' {UPLOADS}/sales.csv > {OUTPUTS}/total"
    managed.model.script = by_turn(bash(total), "Done.")
    manual = (Path(__file__).parents[2] / "docs/managed-files.md").read_text()
    variables = {"REINS_TOKEN": managed.user.token, "REINS_SERVER": managed.server.url}
    program = re.findall("```python\n(.*?)```", manual, re.DOTALL)[0]
    printed = subprocess.check_output([sys.executable, "-c", program], env=variables, timeout=60)
    assert printed == b"total b'7\\n'\n"


def test_a_server_frees_what_was_deleted_and_nothing_else(managed):
    managed.model.script = by_turn(
        bash(f"cd {UPLOADS}; cat held > {OUTPUTS}/out; wc -c *"), "Done."
    )
    large = os.urandom(3 * MIB)
    contents = {"held": b"held", "kept": large, "gone": os.urandom(20 * MIB) + large}
    held, kept, gone = [upload(managed, *item) for item in contents.items()]
    session = managed.session(resources=[mounted(held, "held")])
    # These only look like the store's own references.
    managed.agent(metadata={"tree": "0" * 64})
    managed.agent(metadata={"tree": hashlib.sha256(large).hexdigest()})
    for file in held, gone:
        managed.beta.files.delete(file.id)
    session.close()
    managed.server.stop()
    for statement in "blobs SET touched", "large_blobs SET touched", "uploads SET time":
        managed.reins.query(f"UPDATE {statement} = 1")
    managed.restarts = True
    managed.server.start()
    wait_for(lambda: managed.reins.query("SELECT sum(length(data)) FROM blobs")[0][0] < 4 * MIB)
    assert managed.beta.files.download(kept.id).read() == large
    session.connect()
    assert "4 held" in results(session.say())[0]


def test_neither_deleting_nor_skills_get_past_the_quota(managed):
    managed.reins.config["server"] = {"each_user": {"files_mb": 1}}
    skill = [*skill_files(), ("triage/data", os.urandom(MIB * 2 // 3))]
    made = managed.beta.skills.create(files=skill)
    managed.on_request = lambda request: request.headers.update({"x-stainless-retry-count": "1"})
    with refused("1 MiB in all", anthropic.RateLimitError):
        managed.beta.skills.versions.create(made.id, files=skill)
    managed.on_request = lambda _: None
    with refused("1 MiB in all", anthropic.RateLimitError):
        upload(managed, "a", os.urandom(MIB // 2))
    managed.beta.skills.delete(made.id)
    for _ in range(2):
        managed.beta.files.delete(upload(managed, "a", os.urandom(MIB)).id)
    with refused("2 MiB in 24 hours", anthropic.RateLimitError):
        upload(managed, "a", b"more")
    upload(managed.other(), "a", b"more")
    managed.reins.query("UPDATE uploads SET time = 1")
    upload(managed, "a", b"more")
