from tests.managed.flows.basics import outputs
from tests.support.model import bash, by_turn, read, write


def attached(store, **more):
    return {"type": "memory_store", "memory_store_id": store.id, **more}


def skill_files(name="triage", says="first"):
    text = f"---\nname: {name}\ndescription: Sorts alerts by urgency.\n---\nRun scripts/rank.\n"
    script = f"#!/bin/sh\necho {says}\n"
    return [(f"{name}/SKILL.md", text.encode()), (f"{name}/scripts/rank", script.encode())]


def flow_memory_across_sessions(managed):
    stores, folder = managed.beta.memory_stores, "/mnt/memory/ana-s-travel"
    store = stores.create(name="Ana's Travel", description="What one traveller likes.")
    stores.memories.create(store.id, path="/trips/past.md", content="Lisbon\n")
    agent = managed.agent()
    managed.model.script = by_turn(
        write(f"{folder}/seat.md", "Window.\n"), bash(f"echo Kyoto >> {folder}/trips/past.md")
    )
    first = managed.session(agent, resources=[attached(store, instructions="Note each wish.")])
    assert first.created.resources[0].mount_path == folder
    first.say("I want the window, and have just been to Kyoto.")
    for words in [folder, "What one traveller likes.", "Note each wish.", "trips/past.md"]:
        assert words in managed.model.requests[-1].system
    assert {m.path: m.content for m in stores.memories.list(store.id, view="full")} == {
        "/seat.md": "Window.\n",
        "/trips/past.md": "Lisbon\nKyoto\n",
    }
    written = stores.memory_versions.list(store.id, session_id=first.id)
    assert [v.operation for v in written] == ["modified", "created"]

    managed.model.script = by_turn(bash(f"cat {folder}/seat.md"), read(f"{folder}/trips/past.md"))
    second = managed.session(agent, resources=[attached(store, access="read_only")])
    seat, trips = outputs(second.say("Where do I sit?"))
    assert seat.startswith("Window.") and "Kyoto" in trips


def flow_skill(managed):
    skill = managed.beta.skills.create(files=skill_files())
    agent = managed.agent(skills=[{"type": "custom", "skill_id": skill.id}])
    managed.model.script = by_turn(
        read("/skills/triage/SKILL.md"), bash("/skills/triage/scripts/rank")
    )
    steps, ranked = outputs(managed.session(agent).say("Which alert comes first?"))
    assert "triage: Sorts alerts by urgency." in managed.model.requests[-1].system
    assert "Run scripts/rank." in steps and ranked.startswith("first")
