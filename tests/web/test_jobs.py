"""The list of jobs, and what a person can do to one."""

import io
import json
import threading
import zipfile

from tests.support.harness import once
from tests.support.model import Reply, Status, bash, edit, write


def test_filters_and_paging(site, page):
    site.run(Status(400), id="broken", task="The broken one.", status="failed")
    site.run(id="bobs", task="Of Bob.", user=site.bob, share="dev")
    for number in range(30):
        site.ann.submit(id=f"j{number}", task=f"Task {number}.")
    page.go("jobs")
    page.find(".job-row", "Task 29.")
    first = page.texts(".job-row code")
    page.click("Older")
    page.find(".job-row", "The broken one.")
    assert len(first) == 30 and page.texts(".job-row code") == ["bobs", "broken"]
    assert not page.all("a", "Older")

    page.choose("status", "failed")
    page.until(lambda: page.texts(".job-row code") == ["broken"])
    page.driver.refresh()
    page.until(lambda: page.texts(".job-row code") == ["broken"])
    page.choose("status", "limit")
    page.find(".empty", "No job matches")


def test_search(site, page):
    site.run("The culprit is a heisenbug.", id="found")
    site.run("Nothing here.", id="other")
    page.type("[name=q]", "heisenbug\n")
    page.find(".snippet mark", "heisenbug")
    assert len(page.all(".job-row")) == 1
    page.click("heisenbug")
    page.find(".job-head code", "found")


def test_starting_a_job_reading_its_diff_and_downloading_it(site, page):
    site.reins.files({"a.c": "one\nint x = 1;\nthree\n", "old.txt": "gone\n"})
    site.run(id="taken", task="Another.")
    site.script(edit("a.c", "x = 1", "x = 2"), bash("rm old.txt; printf '\\0' > 'é b.bin'"))
    page.click("New job")
    page.type("[name=task]", "Change x.")
    page.choose("share", "dev")
    page.click("More options")
    page.type("[name=check]", "test ! -e old.txt")
    page.type("[name=id]", "taken\n")
    page.find(".problem", "taken")
    page.type("[name=id]", "-not\n")
    page.find(".ending", "done")
    page.find(".note.good", "check")
    page.find(".job-head", "shared with dev")
    page.find(".job-head", "check passed")

    page.click("Changes")
    page.find(".changes", "3 files changed")
    assert page.texts(".file .gist") == ["a.c", "old.txt", "é b.bin"]
    assert page.texts(".file .tag") == ["deleted", "new", "binary"]
    added, removed = page.find(".line.add", "int x = 2;"), page.find(".line.del", "int x = 1;")
    assert added.get_attribute("data-new") == removed.get_attribute("data-old") == "2"
    assert len({row.value_of_css_property("background-color") for row in (added, removed)}) == 2
    assert page.texts(".line mark") == ["1", "2"]

    def download(name):
        page.click("Download")
        page.click(name)
        return page.downloaded(f"taken-not-{name}")

    assert b"+int x = 2;" in download("changes.patch")
    assert zipfile.ZipFile(io.BytesIO(download("overlay.zip"))).read("a.c").count(b"x = 2") == 1
    assert "Change x." in json.dumps(json.loads(download("trajectory.json")))


def test_steering_cancelling_continuing_and_deleting(site, page):
    site.script(bash("sleep 600"), "Went on.")
    site.ann.submit()
    page.go("jobs/job")
    page.find(".outcome.pending")
    page.type("[name=message]", "Mind the tests.")
    page.driver.refresh()
    page.click("Send")
    page.find(".message.waiting", "Mind the tests.")
    page.click("Cancel")
    page.find(".job-head .badge", "cancelled")
    page.type("[name=message]", "Go on.")
    page.click("Send")
    page.find(".ending", "done")
    page.find(".job-head .badge", "done")
    assert page.texts(".message .text") == ["Do the task.", "Mind the tests.", "Go on."]

    page.click("Delete")
    page.click("Delete the job")
    page.find(".empty", "No jobs yet")


def test_resuming_a_parked_job(site, page):
    site.run(Status(402, "Your credit balance is too low."), status="parked")
    page.go("jobs/job")
    page.find(".ending", "parked")
    site.script("Paid for.")
    page.click("Resume", "button")
    page.find(".job-head .badge", "done")
    page.find(".said", "Paid for.")


def test_forking_from_a_turn(site, page):
    site.run(write("first.txt", "1\n"), write("second.txt", "2\n"))
    site.script("unused", "Another way.")
    page.go("jobs/job")
    page.click("Fork", "[aria-label='Fork after turn 1']")
    page.type("dialog textarea", "Try otherwise.")
    page.click("Start the fork")
    page.find(".note", "Forked from job after turn 1")
    page.find(".ending", "done")
    assert page.texts(".call .gist") == ["first.txt"]
    assert page.texts(".said") == ["Another way."]


def test_a_member_reads_a_shared_job_and_has_no_controls(site, page):
    site.run("For the group.")
    page.go("jobs/job")
    page.click("Share")
    page.choose("group", "dev")
    address = page.find("dialog input").get_attribute("value")
    page.click("Save")
    page.find(".job-head", "shared with dev")
    page.find(".job-head", "no check ran")
    page.click("ann", "summary")
    page.click("Sign out")
    page.open(address)
    page.sign_in(site.bob.token)
    page.find(".said", "For the group.")
    assert page.texts(".actions > button, .actions summary, .composer") == ["Download"]


def test_a_diff_is_not_replaced_under_its_reader(site, page):
    proceed = threading.Event()
    site.script(write("a.txt", "a\n"), once(proceed.is_set, write("b.txt", "b\n")))
    site.ann.submit()
    page.go("jobs/job")
    page.find(".outcome.good")
    page.click("Changes")
    page.find(".changes", "1 file changed")
    proceed.set()
    page.click("Refresh")
    page.find(".changes", "2 files changed")


def test_cost_and_the_budget(site, page):
    page.go("cost")
    page.find(".empty", "Nothing was spent")
    site.run(Reply("Done.", usage=(20_000, 0, 1_000)))
    page.choose("days", "7")
    page.find(".tile", "$49.75 left of $50.00")
    assert page.texts("tbody td") == ["$0.25", "20,000", "1,000"]
    page.find(".chart .bar")
    assert (len(page.all(".chart .slot")), len(page.all(".chart .bar"))) == (7, 1)


def test_cost_by_model_with_its_csv(site, page):
    name = "=<b>1</b>"
    site.reins.config["models"][name] = site.reins.entry
    site.reins.agent["model"] = "main"
    site.settings["groups"] = {"dev": {"usd": 20}}
    site.reload()
    site.run(Reply("Done.", usage=(20_000, 0, 1_000)), model=name)
    page.go("cost?by=model&from=2026-01-01&to=2030-01-01")
    page.find("tbody th", name)
    assert page.texts("tbody td") == ["$0.25", "20,000", "1,000", "1"]
    page.find(".tile", "Group dev's budget")
    page.find(".tile", "left of 100.0 GiB")
    page.click("Download CSV")
    assert b'"\'=<b>1</b>",0.250000,20000,1000,1' in page.downloaded("reins-cost-by-model.csv")


def test_the_form_offers_what_the_project_allows(site, page):
    config = site.reins.config
    config["models"]["big"] = site.reins.entry
    config["agents"]["expert"] = {}
    config["projects"]["strict"] = {
        **config["projects"]["app"],
        "models": ["big"],
        "agents": ["expert"],
    }
    site.reload()
    page.click("New job")
    assert page.find("[name=model]").text.split("\n") == ["The agent's", "main", "big"]
    page.choose("project", "strict")
    assert page.find("[name=agent]").text == "expert"
    assert page.find("[name=model]").text.split("\n") == ["The agent's", "big"]


def test_an_agent_with_no_files_is_started_with_no_project(site, page):
    site.reins.config["agents"]["planner"] = {"tools": ["plan"]}
    site.reload()
    site.script()
    page.click("New job")
    page.choose("agent", "planner")
    page.find("[name=project]:disabled")
    page.type("[name=task]", "Think.")
    page.click("Start the job")
    page.find(".ending", "done")
    assert [job["project"] for job in site.ann.get("/v1/jobs")["jobs"]] == [None]
