from tests.managed.client import of_type, text_of
from tests.support.model import bash, by_turn, edit, write

UPLOADS, OUTPUTS = "/mnt/session/uploads", "/mnt/session/outputs"
BROKEN = b"def area(width, height):\n    return width + height\n"
TEST = b"from shapes import area\n\nassert area(2, 3) == 6, 'wrong area'\nprint('passed')\n"


def upload(managed, name, content, **more):
    return managed.beta.files.upload(file=(name, content), **more)


def mounted(file, path=None):
    return {"type": "file", "file_id": file.id, **({"mount_path": path} if path else {})}


def results(events):
    """Leaves out the note that a command has run on a new machine."""
    return [text_of(e).split("\n[This ran")[0] for e in of_type(events, "agent.tool_result")]


def downloads(managed, session):
    files = managed.beta.files
    return {
        file.filename: files.download(file.id).read() for file in files.list(scope_id=session.id)
    }


def flow_failing_test(managed):
    managed.model.script = by_turn(
        bash(f"cp {UPLOADS}/*.py /mnt/user; cd /mnt/user; python3 -B test_shapes.py"),
        edit("/mnt/user/shapes.py", "+", "*"),
        bash(f"cd /mnt/user; python3 -B test_shapes.py && cp shapes.py {OUTPUTS}"),
        "The test passes.",
        bash(f"python3 -B /mnt/user/test_shapes.py; tail -1 {UPLOADS}/shapes.py"),
        "It still does.",
    )
    code, test = upload(managed, "shapes.py", BROKEN), upload(managed, "test_shapes.py", TEST)
    session = managed.session(resources=[mounted(code, "shapes.py"), mounted(test, test.filename)])
    failed, _, passed = results(session.say("Make the uploaded test pass."))
    assert "AssertionError: wrong area" in failed and passed.strip() == "passed"
    (again,) = results(session.say("Check it once more."))
    assert again.strip() == "passed\n    return width + height"
    assert downloads(managed, session) == {"shapes.py": BROKEN.replace(b"+", b"*")}
    assert {file.id for file in managed.beta.files.list()} == {code.id, test.id}


def flow_report(managed):
    total = "awk -F, '{ sum += $2 } END { print sum }'"
    managed.model.script = by_turn(
        bash(f"cat {UPLOADS}/sales/*.csv | {total} > {OUTPUTS}/total.txt"),
        write(f"{OUTPUTS}/report.html", "<h1>Sales</h1>\n"),
        "The report is ready.",
        bash(f"cat {UPLOADS}/sales/*.csv | {total} > {OUTPUTS}/total.txt"),
        "The total is up to date.",
    )
    march = upload(managed, "march.csv", b"tea,3\ncake,4\n")
    session = managed.session(resources=[mounted(march, "/sales/march.csv")])
    session.say("Write a report on the sales.")
    assert downloads(managed, session) == {"total.txt": b"7\n", "report.html": b"<h1>Sales</h1>\n"}
    april = upload(managed, "april.csv", b"tea,30\n")
    resources = managed.beta.sessions.resources
    resources.add(session.id, **mounted(april, f"{UPLOADS}/sales/april.csv"))
    resources.delete(session.created.resources[0].id, session_id=session.id)
    session.say("Count only April.")
    assert downloads(managed, session)["total.txt"] == b"30\n"
    assert [resource.file_id for resource in resources.list(session.id)] == [april.id]
