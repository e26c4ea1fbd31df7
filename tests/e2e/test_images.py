"""Every image that reaches a model is whole, and within every provider's limits."""

import base64
import json
import random
import re
import struct
import subprocess
import zlib

import pytest
from PIL import Image, ImageDraw, ImageOps

from tests.support.harness import KEY, wait_for
from tests.support.images import (
    chart,
    decode,
    difference,
    encode,
    interlaced_png,
    noise,
    png_chunk,
    raw_png,
    sent,
    shown,
)
from tests.support.mcp_server import command
from tests.support.model import bash, call, read
from tests.support.variants import long_only

FORMATS = ["PNG", "JPEG", "GIF", "WEBP"]


def read_all(reins, files):
    """Reads the files in one reply. Their names say nothing of their types."""
    reins.files({f"{i}.png": data for i, data in enumerate(files)})
    return reins.run([read(f"{i}.png") for i in range(len(files))])


def page(width, height):
    image = Image.new("RGB", (width, height), "white")
    draw = ImageDraw.Draw(image)
    for at in range(0, max(width, height), 40):
        draw.text((at % width, at % height), f"Line {at} of the page", fill="black")
    return image


@pytest.mark.smoke
def test_an_image_that_fits_is_sent_byte_for_byte(reins, api):
    image = chart(2000, 40)
    files = [encode(image, format) for format in FORMATS]
    files += [encode(image, "JPEG", progressive=True), interlaced_png(image)]
    results = read_all(reins, files)
    assert sent(reins) == files and len(shown(reins)) == len(files)
    assert results[1] == f"An image: image/jpeg, 2000x40, {len(files[1])} bytes."


def test_every_kind_of_pixel_survives_scaling(reins):
    image = chart(2100, 63)
    translucent = image.copy()
    translucent.putalpha(image.getchannel("B"))
    palette = image.quantize(200)
    files = [
        *[encode(image.convert(mode), "PNG") for mode in ("RGB", "L")],
        *[encode(translucent.convert(mode), "PNG") for mode in ("RGBA", "LA")],
        encode(image.convert("1", dither=Image.Dither.NONE), "PNG"),
        encode(image.quantize(4), "PNG", bits=2),
        encode(palette, "PNG", transparency=3),
        interlaced_png(image),
        *[encode(image.convert(mode), "JPEG") for mode in ("RGB", "L", "CMYK")],
        encode(image, "JPEG", progressive=True),
        encode(palette, "GIF", interlace=True, transparency=3),
        encode(palette, "GIF", interlace=False),
        encode(image, "WEBP"),
        encode(translucent, "WEBP"),
        encode(translucent, "WEBP", lossless=True),
    ]
    expected = [decode(data) for data in files]
    deep = b"".join(bytes([value, 99]) for value in image.tobytes()[: 2100 * 3])
    files.append(raw_png(2100, 63, (b"\0" + deep) * 63, depth=16))
    expected.append(image.crop((0, 0, 2100, 1)))
    results = read_all(reins, files)
    for index, (got, wanted) in enumerate(zip(shown(reins), expected, strict=True)):
        assert got.size == (2000, 60) and difference(got, wanted) < 3, index
        assert "2100x63" in results[index] and "scaled to 2000x60" in results[index]


@pytest.mark.parametrize("size", [(1280, 9000), *long_only((9000, 300))])
def test_a_long_screenshot_is_cut_into_tiles_at_full_size(reins, api, size):
    image = page(*size)
    [result] = read_all(reins, [encode(image, "PNG", compress_level=1)])
    axis, starts = re.search(r"5 overlapping tiles .* start at (.) = (.*)\.", result).groups()
    end = 0
    for start, tile in zip(map(int, starts.split(", ")), shown(reins), strict=True):
        x, y = (start, 0) if axis == "x" else (0, start)
        assert tile.tobytes() == image.crop((x, y, x + tile.width, y + tile.height)).tobytes()
        assert start <= max(end - 50, 0)
        end = start + max(tile.size)
    assert end == 9000 and "scaled" not in result


@pytest.mark.parametrize(
    "size, tiles, scaled",
    [
        ((1, 1), [(1, 1)], None),
        ((2001, 1), [(2000, 1)], "2000x1"),
        ((1170, 2532), [(924, 2000)], "924x2000"),
        ((3440, 1440), [(2000, 837)], "2000x837"),
        ((2560, 7680), [(2000, 1545)] * 4, "2000x6000"),
        ((1, 65535), [(1, 2000)] * 8, "1x15580"),
    ],
)
def test_shapes(reins, size, tiles, scaled):
    [result] = read_all(reins, [encode(Image.new("L", size, 77), "PNG")])
    assert [tile.size for tile in shown(reins)] == tiles
    assert all(tile.convert("L").getextrema() == (77, 77) for tile in shown(reins))
    assert f"scaled to {scaled}." in result if scaled else "scaled" not in result


@pytest.mark.long
def test_files_that_are_large_on_disk(reins):
    photo = encode(noise(4400, 3300), "JPEG", quality=97)
    translucent = noise(1200, 1200)
    translucent.putalpha(1)
    files = [photo, encode(translucent, "PNG", compress_level=0)]
    assert len(photo) > 15_000_000 and len(files[1]) > 5_000_000
    results = read_all(reins, files)
    first, second = shown(reins)
    assert first.size == (2000, 1500) and "4400x3300" in results[0]
    assert second.size == (1200, 1200) and "same size" in results[1]
    assert difference(second, Image.new("RGB", (1, 1), "white")) < 2


def test_the_tiles_of_one_image_share_a_budget(reins):
    read_all(reins, [encode(noise(1000, 12000), "JPEG", quality=90)])
    assert len(shown(reins)) == 7 and sum(map(len, sent(reins))) <= 5_000_000


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
def test_the_exif_orientation_is_applied(reins, format):
    files = []
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        size = (2400, 120) if orientation == 6 else (120, 80)
        files.append(encode(chart(*size), format, exif=exif.tobytes()))
    results = read_all(reins, files)
    for data, got in zip(files, shown(reins), strict=True):
        upright = ImageOps.exif_transpose(decode(data))
        assert difference(got, upright) < 3 and got.getexif().get(0x0112, 1) == 1
        assert (got.width > got.height) == (upright.width > upright.height)
    assert sent(reins)[0] == files[0] and "120x2400" in results[5] and "100x2000" in results[5]


def test_an_animation_gives_its_first_frame(reins):
    first, second = chart(90, 60), Image.new("RGB", (90, 60), "red")
    options = {"save_all": True, "append_images": [second]}
    results = read_all(reins, [encode(first, each, **options) for each in ("GIF", "WEBP", "PNG")])
    for result, got in zip(results, shown(reins), strict=True):
        assert "only its first frame" in result and difference(got, first) < 8


def test_what_other_decoders_may_refuse_is_encoded_again(reins):
    image = chart(90, 60)
    jpeg, png = encode(image, "JPEG"), encode(image, "PNG")
    text_bomb = png_chunk(b"zTXt", b"Comment\0\0" + zlib.compress(bytes(20 << 20)))
    files = [
        encode(image.convert("CMYK"), "JPEG"),
        subprocess.check_output(["jpegtran", "-arithmetic"], input=jpeg),
        jpeg.replace(b"\xff\xdb", b"junk\xff\xdb", 1),
        png[:33] + text_bomb + png[33:],
        encode(image, "GIF")[:-1],
    ]
    read_all(reins, files)
    for data, got, original in zip(sent(reins), shown(reins), files, strict=True):
        assert data != original and got.mode == "RGB" and difference(got, image) < 8


def test_a_broken_file_is_an_error_and_the_job_continues(reins):
    whole = [encode(noise(200, 200), format) for format in FORMATS]
    files = [data[:size] for data in whole for size in (14, len(data) // 2, len(data) - 20)]
    png, jpeg = whole[:2]
    files += [png[:500] + bytes(9) + png[509:], jpeg[:2000] + b"\xff\xd9" + jpeg[2002:]]
    files += [png[:8], raw_png(200, 200, bytes(601 * 100))]
    results = read_all(reins, files)
    assert len(results) == len(files) and not sent(reins)
    for result in results:
        assert re.match(r"Error: the image cannot be shown: the \w+ file is truncated", result)
    assert all(event["data"]["error"] for event in reins.events() if event["type"] == "result")


def test_damage_anywhere_gives_an_error_or_a_whole_image(reins):
    chance, files = random.Random(1), []
    for format in FORMATS * 12:
        data = bytearray(encode(chart(40, 30), format))
        data[chance.randrange(12, len(data))] ^= 1 << chance.randrange(8)
        files.append(bytes(data))
    results = read_all(reins, files)
    failed = [result for result in results if result.startswith("Error")]
    assert failed and not any("crashed" in result for result in failed)
    assert len(shown(reins)) >= len(files) - len(failed) > 0


def test_a_decompression_bomb_is_refused_by_its_size(reins):
    jpeg, gif = encode(chart(8, 8), "JPEG", progressive=True), encode(chart(8, 8), "GIF")
    at = jpeg.index(b"\xff\xc2") + 5
    webp = encode(chart(8, 8), "WEBP", lossless=True)
    files = [
        raw_png(16000, 16000, bytes(2001 * 16000), depth=1, color_type=0),
        jpeg[:at] + struct.pack(">HH", 16000, 16000) + jpeg[at + 4 :],
        gif[:6] + struct.pack("<HH", 16000, 16000) + gif[10:],
        webp[:21] + struct.pack("<I", 15999 | 15999 << 14) + webp[25:],
    ]
    for result in read_all(reins, files):
        assert "16000x16000 pixels, and the limit is 120 million" in result
    assert not sent(reins)


def test_a_text_that_starts_like_a_gif_is_text(reins):
    assert "GIF89a is a format" in read_all(reins, [b"GIF89a is a format\n"])[0]


def test_an_image_that_a_command_made(reins):
    reins.files({"a": base64.b64encode(encode(chart(2400, 1200), "JPEG"))})
    reins.run(bash("base64 -d a > b.jpg"), read("b.jpg"))
    assert [image.size for image in shown(reins)] == [(2000, 1000)]


def mcp_answer(reins, parts):
    reins.config["tools"] = {"s": {"kind": "mcp", "command": command()}}
    reins.agent["tools"] = ["s"]
    answer = reins.folder / "answer.json"
    answer.write_text(json.dumps({"content": parts}))
    return reins.run(call("s__do", result_file=str(answer)))[0]


def image_part(data, encoder=base64.b64encode):
    return {"type": "image", "mimeType": "image/gif", "data": encoder(data).decode()}


def test_the_images_of_an_mcp_result(reins, api):
    small, tall = encode(chart(30, 20), "JPEG"), encode(Image.new("1", (100, 3000)), "PNG")
    blob = {"uri": "a:b", "mimeType": "image/jpeg", "blob": base64.b64encode(small).decode()}
    parts = [
        {"type": "text", "text": "Clicked."},
        image_part(tall),
        image_part(small[:-50]),
        image_part(small, base64.encodebytes),
        image_part(b"<svg/>"),
        {"type": "image", "data": '"}'},
        {"type": "resource", "resource": blob},
    ]
    result = mcp_answer(reins, parts)
    assert [image.size for image in shown(reins)] == [(100, 1530)] * 2 + [(30, 20)] * 2
    assert sent(reins)[2:] == [small, small] and result.startswith("Clicked.\n[Image 1]\n")
    assert "Image 1: image/png, 100x3000" in result and "Image 6: image/jpeg, 30x20" in result
    for number, why in (2, "truncated"), (4, "not a PNG"), (5, "not valid base64"):
        assert re.search(f"Image {number} cannot be shown: .*{why}", result)


def test_base64_of_any_length_with_or_without_padding(reins):
    files = [encode(chart(9, 9), "PNG") + b"x" * extra for extra in range(3)]
    encoders = [base64.b64encode, lambda data: base64.b64encode(data).rstrip(b"=")]
    mcp_answer(reins, [image_part(data, encoder) for encoder in encoders for data in files])
    assert sent(reins) == files * 2


def test_a_result_holds_a_bounded_number_of_images(reins):
    result = mcp_answer(reins, [image_part(encode(chart(4, 4), "PNG"))] * 30)
    assert len(shown(reins)) == 12 and "from number 13 on are not shown" in result


def test_a_result_holds_a_bounded_number_of_bytes(reins):
    files = [encode(noise(990, 950), "PNG", compress_level=0)] * 2 + [encode(chart(4, 4), "PNG")]
    result = mcp_answer(reins, [image_part(data) for data in files])
    assert sent(reins) == files[1:] and "Image 2 cannot be shown: a result holds 5 MB" in result


def test_a_model_that_takes_no_images_is_told(reins):
    reins.entry["images"] = False
    [result] = read_all(reins, [encode(chart(9, 9), "PNG")])
    assert result == "[No image is shown, since this model is set to take none.]"
    assert not sent(reins)


def test_through_a_server(reins, server):
    reins.files({"a.jpg": encode(noise(900, 4000), "JPEG")})
    server.user("ann").run(read("a.jpg"))
    assert [image.size for image in shown(reins)] == [(900, 1374)] * 3


def test_the_log_holds_what_was_sent(reins):
    read_all(reins, [encode(page(300, 3000), "PNG")])
    before = sent(reins)
    reins.model.script.append("Again.")
    reins("send", "job", "Go on.")
    assert len(before) == 2 and sent(reins) == before


def test_the_decoder_is_a_confined_child_without_keys(reins):
    reins.files({"a.png": encode(chart(2100, 100), "PNG")})
    reins.model.script = [read("a.png")]
    reins.env["ASAN_OPTIONS"] += ":detect_leaks=0"  # which cannot run under a tracer
    strace = ["strace", "-ff", "-v", "-s", "200", "-o", reins.folder / "trace"]
    reins(*reins.job_arguments(), before=strace)
    traces = [path.read_text() for path in reins.folder.glob("trace.*")]
    start = 'execve("/proc/self/exe", ["/proc/self/exe", "--fit-image"], []'
    [child] = [trace.partition(start)[2] for trace in traces if start in trace]
    before, after = child.split("prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER")
    assert KEY not in child and "read(0," not in before and "read(0," in after
    assert "RLIMIT_CPU, {rlim_cur=30" in before and len(shown(reins)) == 1


def test_a_decoder_that_dies_is_an_error(reins):
    reins.files({"a.png": encode(chart(9, 9), "PNG")})
    reins.model.script = [read("a.png")]
    reins.env["ASAN_OPTIONS"] += ":detect_leaks=0"
    # The decoder is the only process of this job that changes its priority.
    inject = "inject=setpriority:signal=KILL"
    reins(*reins.job_arguments(), before=["strace", "-f", "-o", "/dev/null", "-e", inject])
    assert "the decoder crashed" in reins.model.requests[-1].results[0] and not sent(reins)


def test_a_stuck_decoder_holds_up_nothing_and_can_be_cancelled(reins):
    reins.files({"a.png": encode(chart(9, 9), "PNG"), "b": "text\n"})
    reins.model.script = [[read("a.png"), read("b")]]
    reins.env["ASAN_OPTIONS"] += ":detect_leaks=0"
    trace = reins.folder / "trace"
    strace = ["strace", "-f", "-o", trace, "-e", "inject=setpriority:signal=STOP"]
    running = reins.start(*reins.job_arguments(), before=strace)
    wait_for(lambda: trace.exists() and "stopped by SIGSTOP" in trace.read_text())
    wait_for(lambda: any(event["type"] == "result" for event in reins.events()))
    reins("cancel", "job")
    running.finish(seconds=30)
    results = [event["data"]["text"] for event in reins.events() if event["type"] == "result"]
    assert reins.result["status"] == "cancelled" and "text" in results[0]
    assert results[1] == "Error: the image cannot be shown: cancelled"
