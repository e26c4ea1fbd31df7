"""Images in a task and in a message."""

import base64

from tests.support.images import chart, encode, sent

PNG, JPEG = encode(chart(300, 200), "PNG"), encode(chart(200, 100), "JPEG")
TRANSFER = """
const [kind, name, type, data, target] = arguments, transfer = new DataTransfer();
transfer.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], name, {type}));
const init = {clipboardData: transfer, dataTransfer: transfer, bubbles: true};
target.dispatchEvent(kind === "paste" ? new ClipboardEvent(kind, init) : new DragEvent(kind, init));
"""


def give(page, kind, name, media_type, data):
    target = page.find("textarea" if kind == "paste" else "h1")
    page.js(TRANSFER, kind, name, media_type, base64.b64encode(data).decode(), target)


def widths(page):
    return [image.get_property("naturalWidth") for image in page.all(".message img")]


def test_images_are_chosen_pasted_and_dropped_and_show_in_the_transcript(site, page, tmp_path):
    (tmp_path / "design.png").write_bytes(PNG)
    site.script("Seen.", "Seen again.")
    page.go("new")
    page.type("[name=task]", "Like this.")
    page.driver.find_element("css selector", "[type=file]").send_keys(str(tmp_path / "design.png"))
    page.find(".attachments img")
    page.click("Start the job")
    page.find(".ending", "done")
    page.until(lambda: widths(page) == [300])
    assert sent(site.reins) == [PNG]

    give(page, "drop", "notes.txt", "text/plain", b"text")
    page.find(".toast.bad", "notes.txt was not attached")
    give(page, "paste", "photo.jpg", "image/jpeg", JPEG)
    give(page, "drop", "cut.png", "image/png", PNG[:200])
    page.type("[name=message]", "And this.")
    page.click("Send")
    page.find(".composer .problem", "cut.png")
    page.find("[aria-label='Remove cut.png']").click()
    page.click("Send")
    page.find(".said", "Seen again.")
    page.until(lambda: widths(page) == [300, 200])
    assert sent(site.reins) == [PNG, JPEG] and not page.all(".attachments img")
