import io
import zipfile

import anthropic
import pytest
from anthropic.lib import files_from_dir

from tests.managed.flows.basics import outputs
from tests.managed.flows.memory import attached, skill_files
from tests.managed.flows.threads import by_first_word, coordinator, task
from tests.support.model import bash, by_turn, write


def zipped(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in files:
            archive.writestr(path, content)
    return [("skill.zip", out.getvalue())]


def downloaded(skills, skill_id, version):
    content = skills.versions.download(version, skill_id=skill_id).read()
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def custom(skill, **more):
    return {"type": "custom", "skill_id": skill.id, **more}


def folder_of(files, parent):
    for path, content in files:
        (parent / path).parent.mkdir(parents=True, exist_ok=True)
        (parent / path).write_bytes(content)
    return parent / files[0][0].split("/")[0]


def test_versions_are_uploaded_pinned_downloaded_and_deleted(managed, tmp_path):
    skills = managed.beta.skills
    files = [*skill_files(), ("triage/empty", b""), ("triage/é.bin", bytes(range(256)))]
    skill = skills.create(files=files_from_dir(folder_of(files, tmp_path)), display_name="Triage")
    assert (skill.display_name, skill.source.type) == ("Triage", "custom")
    first = skills.versions.retrieve("latest", skill_id=skill.id)
    pinned = managed.agent(skills=[custom(skill, version=first.id)])
    following = managed.agent(skills=[custom(skill)])
    early = managed.session(following)
    second = skills.versions.create(skill.id, files=zipped(skill_files(says="second")))
    assert skills.retrieve(skill.id).latest_version_id == second.id
    assert list(skills.versions.list(skill.id, limit=1)) == [second, first]
    assert (following.skills[0].version, early.get().agent.skills[0].version) == (
        "latest",
        first.id,
    )
    managed.reins("gc")
    assert downloaded(skills, skill.id, first.id) == dict(files)

    rank = bash("/skills/triage/scripts/rank")
    managed.model.script = by_turn(rank, "Done.", rank)
    sessions = [early, managed.session(pinned), managed.session(following)]
    assert [outputs(s.say())[0].split()[0] for s in sessions] == ["first", "first", "second"]

    assert skills.versions.delete(second.id, skill_id=skill.id).skill_version_id == second.id
    assert skills.retrieve(skill.id).latest_version_id == first.id
    with pytest.raises(anthropic.BadRequestError, match="only version"):
        skills.versions.delete(first.id, skill_id=skill.id)
    assert skills.delete(skill.id).skill_id == skill.id
    assert "No such file" in outputs(early.say())[0]
    with pytest.raises(anthropic.NotFoundError, match=skill.id):
        managed.session(pinned)


def test_an_anthropic_skill_is_the_operators(managed, tmp_path):
    skills, xlsx = managed.beta.skills, {"type": "anthropic", "skill_id": "xlsx"}
    with pytest.raises(anthropic.NotFoundError, match="no skill .xlsx"):
        managed.agent(skills=[xlsx])
    for name in ["xlsx", "pdf"]:
        managed.reins("skill", "add", folder_of(skill_files(name), tmp_path))
    own = skills.create(files=skill_files())
    for limit in [1, 2, 20]:
        assert [s.id for s in skills.list(limit=limit)] == [own.id, "pdf", "xlsx"]
    assert list(skills.list(source="custom")) == [own]
    assert list(skills.list(source="anthropic"))[1] == skills.retrieve("xlsx")
    (version,) = skills.versions.list("xlsx")
    assert downloaded(skills, "xlsx", version.id) == dict(skill_files("xlsx"))
    with pytest.raises(anthropic.PermissionDeniedError):
        skills.delete("xlsx")
    with pytest.raises(anthropic.NotFoundError, match="no version"):
        managed.agent(skills=[{**xlsx, "version": "20251013"}])

    managed.model.script = by_turn(bash("ls /skills"), write("/skills/xlsx/more", "x"))
    listed, refused = outputs(managed.session(managed.agent(skills=[xlsx])).say())
    assert listed.split("\n[")[0] == "xlsx" and "read-only" in refused


def test_a_thread_has_its_own_skills_and_the_sessions_stores(managed):
    stores, skill = managed.beta.memory_stores, managed.beta.skills.create(files=skill_files())
    store = stores.create(name="Notes")
    managed.model.script = by_first_word(
        Plan=[task("Rank them.", agent="Ranker"), bash("ls /skills; cat /mnt/memory/notes/rank")],
        Rank=[bash("/skills/triage/scripts/rank > /mnt/memory/notes/rank")],
    )
    ranker = managed.agent(name="Ranker", skills=[custom(skill)])
    lead = managed.agent(multiagent=coordinator(ranker.id))
    session = managed.session(lead, resources=[attached(store)])
    assert outputs(session.say("Plan."))[-1].startswith("first")
    (version,) = stores.memory_versions.list(store.id)
    assert version.created_by.session_id == session.id


def test_bad_uploads_are_refused_and_store_nothing(managed):
    skills, good = managed.beta.skills, skill_files()
    link = zipfile.ZipInfo("triage/link")
    link.external_attr = 0o120777 << 16
    for files, why in [
        (good[1:], "no SKILL.md"),
        ([("triage/SKILL.md", b"Only text.")], "front matter"),
        (skill_files("Not_Kebab"), "lower-case"),
        ([*good, ("elsewhere/a", b"")], "in the folder"),
        ([*good, good[1]], "once"),
        ([*good, ("triage/scripts", b"")], "both a file and a folder"),
        (zipped([*good, ("triage/../a", b"")]), "the path"),
        (zipped([*good, ("triage/big", bytes(2**20 + 1))]), "1 MiB"),
        (zipped([*good, *[(f"triage/{n}", bytes(2**20)) for n in range(16)]]), "16 MiB"),
        (zipped([*good, (link, b"SKILL.md")]), "is a link"),
        ([("skill.zip", b"not a zip")], "not a valid zip"),
    ]:
        with pytest.raises(anthropic.BadRequestError, match=why):
            skills.create(files=files)
    with pytest.raises(anthropic.BadRequestError, match="colour"):
        skills.create(files=good, extra_body={"colour": "red"})
    assert list(skills.list()) == []

    once = {"files": good, "extra_headers": {"Idempotency-Key": "1"}}
    skill = skills.create(**once)
    assert skills.create(**once) == skill
    with pytest.raises(anthropic.BadRequestError, match="cannot change"):
        skills.versions.create(skill.id, files=skill_files("other"))
    twin = skills.create(files=zipped([("SKILL.md", good[0][1])]))
    with pytest.raises(anthropic.BadRequestError, match="two skills"):
        managed.agent(skills=[custom(skill), custom(twin)])


def test_a_skill_is_private_even_from_an_admin(managed):
    skill, bob = managed.beta.skills.create(files=skill_files()), managed.other(admin=True)
    skills, version = bob.beta.skills, skill.latest_version_id
    assert list(skills.list()) == []
    his = skills.create(files=skill_files())
    for action in [
        lambda: skills.retrieve(skill.id),
        lambda: skills.delete(skill.id),
        lambda: skills.versions.list(skill.id),
        lambda: skills.versions.create(skill.id, files=skill_files()),
        lambda: skills.versions.download(version, skill_id=skill.id),
        lambda: skills.versions.download(version, skill_id=his.id),
        lambda: bob.agent(skills=[custom(skill)]),
        lambda: bob.agent(skills=[custom(his, version=version)]),
    ]:
        with pytest.raises(anthropic.NotFoundError):
            action()
