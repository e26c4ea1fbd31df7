"""Images that a person gives with a task or a message."""

import base64

import pytest

from tests.support.harness import wait_for
from tests.support.images import chart, encode, noise, sent, shown
from tests.support.model import Status, bash, call

PNG, JPEG = encode(chart(300, 200), "PNG"), encode(chart(200, 100), "JPEG")


def flags(reins, **files):
    for name, data in files.items():
        (reins.folder / name).write_bytes(data)
    return [word for name in files for word in ("--image", name)]


@pytest.mark.quick_server
def test_a_task_and_a_message_show_their_images(reins, api, transport):
    reins.run("Seen.", flags=flags(reins, design=PNG))
    assert sent(reins) == [PNG]
    reins(
        "send", "job", "And these.", *flags(reins, photo=JPEG, long=encode(chart(500, 9000), "PNG"))
    )
    request = reins.model.requests[-1]
    assert sent(reins)[:2] == [PNG, JPEG] and len(shown(reins)) > 3
    assert request.texts == ["Do the task.", "And these."]
    assert request.labels[0] == f"Image 1, design: image/png, 300x200, {len(PNG)} bytes."
    assert len(request.labels) == 3 and "tiles" in request.labels[2]
    message = next(event["data"] for event in reins.events() if event["type"] == "message")
    first = message["images"][0]
    assert (first["name"], first["media_type"]) == ("photo", "image/jpeg")
    assert base64.b64decode(first["data"]) == JPEG


@pytest.mark.usefixtures("transport")
def test_an_image_steers_a_running_job_and_reaches_its_fork(reins):
    reins.model.script = [bash("touch ~/began; until [ -e ~/go ]; do sleep 0.02; done"), "Done."]
    running = reins.start_job()
    wait_for(lambda: reins.box_has("began"))
    reins("send", "job", "Like this.", *flags(reins, a=PNG))
    wait_for(lambda: any(event["type"] == "steer" for event in reins.events()))
    reins.touch_in_box("go")
    running.finish(0)
    assert sent(reins) == [PNG]
    reins("fork", "job", "Again.")
    assert sent(reins) == [PNG] and "Again." in reins.model.requests[-1].texts


@pytest.mark.usefixtures("transport")
def test_a_bad_image_is_refused_before_anything_is_stored(reins):
    cases = [
        (["--image", "absent"], "cannot read the image absent"),
        (flags(reins, text=b"hello"), "text is not a PNG"),
        (flags(reins, good=PNG, cut=PNG[:200]), "image 2, cut: "),
        (flags(reins, huge=PNG + bytes(12 << 20)), "12 MiB"),
        (flags(reins, half=PNG + bytes(7 << 20)) * 2, "12 MiB"),
        (flags(reins, good=PNG) * 21, "at most 20"),
    ]
    for given, cause in cases:
        reins.run(flags=given, code=2)
        assert cause in reins.done.err
    assert reins("ls", "--json").json["jobs"] == []
    reins.run("Done.")
    before = reins.events()
    assert "image 2" in reins("send", "job", "See.", *cases[2][0], code=2).err
    assert reins.events() == before


def test_a_model_that_takes_no_images(reins):
    reins.run("Done.", flags=flags(reins, a=PNG))
    reins.entry["images"] = False
    assert "takes no images" in reins("send", "job", "See.", "--image", "a", code=2).err
    reins("send", "job", "More.")
    assert sent(reins) == [] and "The image was removed" in reins.model.requests[-1].texts[0]


def test_an_id_belongs_to_its_images(reins):
    reins.run("Done.", flags=flags(reins, a=PNG))
    reins.run(flags=flags(reins, a=PNG))
    reins.run(flags=flags(reins, a=JPEG), code=2)
    assert len(reins.model.requests) == 1


def test_a_subagent_does_not_get_the_images(reins):
    reins.agent["tools"] = ["task"]
    reins.run(call("task", prompt="Look."), "Looked.", "Done.", flags=flags(reins, a=PNG))
    assert [len(request.images) for request in reins.model.requests] == [1, 0, 1]


def test_an_image_that_the_provider_refuses_is_removed(reins):
    reins.run("Done.")
    reins.model.script = lambda request: Status(400, "bad image") if request.images else "Blind."
    done = reins("send", "job", "See.", *flags(reins, a=PNG))
    assert "without the newest images" in done.err
    assert "The image was removed" in reins.model.requests[-1].texts[-1]


@pytest.mark.long
def test_old_images_make_room_for_the_newest(reins):
    large = encode(noise(1000, 1000), "PNG")
    reins.run("Done.", flags=flags(reins, a=large) * 3)
    reins("send", "job", "See.", *flags(reins, a=large) * 3)
    texts = reins.model.requests[-1].texts
    assert sent(reins) == [large] * 3 and "was removed" in texts[0] and texts[1] == "See."
