"""Images for tests, made and checked with Pillow."""

import base64
import io
import random
import struct
import zlib

from PIL import Image, ImageChops, ImageStat


def chart(width, height):
    """Returns a smooth image that changes under any rotation, mirroring or swap of channels."""
    ramp = Image.linear_gradient("L")
    bands = [ramp.rotate(90), ramp, Image.radial_gradient("L")]
    return Image.merge("RGB", bands).resize((width, height), Image.Resampling.BILINEAR)


def noise(width, height):
    return Image.frombytes("RGB", (width, height), random.Random(0).randbytes(width * height * 3))


def encode(image, format, **options):
    out = io.BytesIO()
    image.save(out, format, **options)
    return out.getvalue()


def png_chunk(name, data):
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def raw_png(width, height, rows, depth=8, color_type=2, interlace=0):
    header = struct.pack(">IIBBBBB", width, height, depth, color_type, 0, 0, interlace)
    chunks = [(b"IHDR", header), (b"IDAT", zlib.compress(rows, 1)), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(png_chunk(*chunk) for chunk in chunks)


def interlaced_png(image):
    """Builds an interlaced PNG, which Pillow can read but not write."""
    passes = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2)]
    pixels, width = image.convert("L").tobytes(), image.width
    rows = [
        b"\0" + pixels[y * width + left : (y + 1) * width : across]
        for left, top, across, down in [*passes, (0, 1, 1, 2)]
        for y in range(top, image.height, down)
    ]
    return raw_png(*image.size, b"".join(rows), color_type=0, interlace=1)


def decode(data):
    return Image.open(io.BytesIO(data))


def sent(reins):
    """Returns the bytes of each image in the last request."""
    return [base64.b64decode(data, validate=True) for data in reins.model.requests[-1].images]


def shown(reins):
    """Returns the last request's images decoded, after checking every provider's limits."""
    images = [decode(data) for data in sent(reins)]
    for image, data in zip(images, reins.model.requests[-1].images, strict=True):
        image.load()
        assert max(image.size) <= 2000 and len(data) <= 5_000_000
        assert not getattr(image, "is_animated", False)
        before = reins.model.requests[-1].raw.rpartition(data.encode())[0][-50:]
        assert Image.MIME[image.format].encode() in before
    return images


def difference(image, expected):
    """Scales `expected` to the same size, and returns the worst channel's mean difference
    (0-255)."""
    expected = expected.convert("RGBA").resize(image.size, Image.Resampling.BOX)
    pair = [each.convert("RGBA").convert("RGBa") for each in (image, expected)]
    return max(ImageStat.Stat(ImageChops.difference(*pair)).mean)
