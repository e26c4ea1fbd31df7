"""What users have made outlasts a collection, a backup and a move to PostgreSQL."""

import shutil

import pytest

from tests.managed.flows.files import OUTPUTS, UPLOADS, mounted, results, upload
from tests.managed.flows.memory import attached, skill_files
from tests.managed.flows.vaults import FIRST, curl, store, variable
from tests.support.model import bash, by_turn


@pytest.mark.parametrize("how", ["backup", "copy"])
def test_a_session_continues_with_all_that_it_had(managed, sites, request, how):
    managed.reins.config.pop("store", None)
    reins, beta = managed.reins, managed.beta
    make = f"cp {UPLOADS}/in {OUTPUTS}/out; echo own > /mnt/user/a; echo noted > /mnt/memory/n/a"
    look = f"cat {UPLOADS}/in {OUTPUTS}/out /mnt/user/a /mnt/memory/n/a; ls /skills"
    use = bash(curl(sites.plain.url("/open")))
    managed.model.script = by_turn(bash(make), "Done.", bash("true"), bash(look), use, "Done.")
    file, notes = upload(managed, "in", b"given\n"), beta.memory_stores.create(name="N")
    skill = {"type": "custom", "skill_id": beta.skills.create(files=skill_files()).id}
    session = managed.session(
        managed.agent(skills=[skill]),
        resources=[mounted(file, "in"), attached(notes)],
        vault_ids=[store(managed, variable()).vault_id],
    )
    session.say()
    beta.files.delete(file.id)
    session.close()
    managed.server.stop()
    reins.query("DELETE FROM uploads")
    reins("gc")
    if how == "backup":
        reins("store", "backup", "backup.db")
        key = (reins.state / "encryption.key").read_bytes()
        shutil.rmtree(reins.state)
        reins.state.mkdir()
        (reins.state / "encryption.key").write_bytes(key)
        shutil.copy(reins.folder / "backup.db", reins.state / "store.db")
    else:
        reins.config["store"] = request.getfixturevalue("postgres").url()
        reins("store", "copy")
    managed.restarts = True
    managed.server.start()
    session.connect()
    first, seen, _ = results(session.say())
    assert ("except your files under /mnt" in first) == (how == "backup")
    assert "given\ngiven\nown\nnoted\ntriage" in seen
    (output,) = beta.files.list(scope_id=session.id)
    assert beta.files.download(output.id).read() == b"given\n"
    assert sites.plain.credentials == [FIRST]
    managed.server.stop()  # before its database goes
