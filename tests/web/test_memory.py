"""Memories and skills: editing, history and proposals."""

from tests.support.model import write

NOTES = "/memories/me/notes.md"


def test_writing_deleting_and_restoring_a_memory(site, page):
    page.click("Memory")
    page.find(".empty", "Nothing is remembered yet")
    page.click("New file")
    page.type("dialog [name=name]", "notes.md\n")
    page.type(".editor", "Use make.\n")
    page.click("Save")
    page.find(".said", "Use make.")
    page.click("Edit")
    page.type(".editor", "Never cmake.\n")
    page.click("Save")
    page.find(".said", "Never cmake.")
    page.click("History")
    page.find(".line.add", "Never cmake.")
    assert page.texts(".line") == ["Use make.", "Never cmake."]

    page.click("Delete")
    page.click("Delete the file")
    page.find(".file .tag", "deleted")
    page.click("Version 1", "summary b")
    page.click("Restore version 1")
    page.find(".said", "Use make.")
    assert site.file(NOTES) == b"Use make.\n"


def test_a_memory_store_is_listed_and_edited(site, page):
    stores = "/anthropic/v1/memory_stores"
    store = site.ann.post(stores, {"name": "<b>Team</b>"})["id"]
    site.ann.post(f"{stores}/{store}/memories", {"path": "/style.md", "content": "Tabs.\n"})
    page.go("memory")
    page.click("<b>Team</b>")
    page.click("style.md")
    page.find(".said", "Tabs.")
    page.click("Edit")
    page.type(".editor", "Wide ones.\n")
    page.click("Save")
    page.find(".said", "Wide ones.")
    assert site.file(f"/stores/{store}/style.md") == b"Tabs.\nWide ones.\n"


def test_each_projects_note_is_shown_and_a_file_can_be_erased(site, page):
    site.run([write(NOTES, "Learnt.\n")])
    site.put(f"{NOTES}.other", "Kept.\n")
    page.go("memory")
    page.find(".files a small", "project")
    page.go(f"memory?path={NOTES}")
    page.find(".said", "Learnt.")
    page.click("Erase")
    page.click("Erase the file")
    page.find(".notice", "their logs hold that text")
    site.ann.get(f"/v1/memories/log?path={NOTES}", 404)


def test_a_stale_save_shows_the_other_change_and_loses_nothing(site, page):
    site.put(NOTES, "one\r\n")
    page.go(f"memory?path={NOTES}&tab=edit")
    page.type(".editor", "mine\n")
    site.put(NOTES, "one\r\ntheirs\r\n")
    page.driver.refresh()
    page.click("Save")
    page.find(".line.del", "theirs")
    assert site.file(NOTES) == b"one\r\ntheirs\r\n"
    page.type(".editor", "theirs\n")
    page.click("Save")
    page.find(".said")
    assert site.file(NOTES) == b"one\r\nmine\r\ntheirs\r\n"


def test_a_new_skill_begins_from_a_template(site, page):
    page.click("Skills")
    page.click("New file")
    page.type("dialog [name=name]", "release/SKILL.md\n")
    page.type(".editor", "Tag it first.")
    page.click("Save")
    page.find(".said pre", "name: release")
    page.find(".files a", "release/SKILL.md")
    page.find(".files h2", "/skillsread-only")
    assert site.file("/my-skills/release/SKILL.md").endswith(b"---\n\nTag it first.")


def test_accepting_and_rejecting_proposals(site, page):
    site.reins.config["memory"] = {"dev": "review"}
    site.reload()
    site.run([write("/memories/dev/good.md", "True.\n"), write("/memories/dev/bad.md", "False.\n")])
    page.go("proposals")
    page.find(".top .count", "2")
    for name, verb in (("good.md", "Accept"), ("bad.md", "Reject")):
        page.find(".proposal", name).find_element("xpath", f".//button[.='{verb}']").click()
        page.gone(".proposal", name)
    page.find(".empty", "Nothing waits")
    page.gone(".top .count")
    page.go("memory")
    page.click("good.md")
    page.find(".said", "True.")
    assert page.texts(".files a") == ["good.md"]
    page.click("job job")
    page.find(".job-head")
