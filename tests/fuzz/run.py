"""Runs each fuzz target for a while: python3 -m tests.fuzz.run BINARY_DIR SECONDS [TARGET...].

Seeds, the growing corpus, the log and any finding go to BINARY_DIR/runs/TARGET.
"""

import hashlib
import io
import json
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.support import aws_stream

FILE, EXEC, LINK, FOLDER = 0o100644, 0o100755, 0o120000, 0o040755


def overlay_seeds() -> list[bytes]:
    def digest(content):
        return hashlib.sha256(content).hexdigest()

    def with_manifest(*files):
        changes, members = [], []
        for path, old, new in files:
            op = "delete"
            if new:
                op = "modify" if old else "add"
            change = {"path": path, "op": op}
            if old:
                change |= {"before_mode": f"{old[0]:o}", "before": digest(old[1])}
                members.append((f".reins/before/{digest(old[1])}", FILE, old[1]))
            if new:
                change |= {"mode": f"{new[0]:o}", "after": digest(new[1])}
                members.append((path, *new))
            changes.append(change)
        manifest = json.dumps({"format": 1, "changes": changes}).encode()
        return [(".reins/overlay.json", FILE, manifest), *members]

    def zipped(members, method):
        out = io.BytesIO()
        with zipfile.ZipFile(out, "w") as archive:
            for name, mode, content in members:
                info = zipfile.ZipInfo(name)
                info.create_system, info.external_attr = (3 if mode else 0), mode << 16
                archive.writestr(info, content, method)
        return out.getvalue()

    def listed(members):
        kinds = {FILE: "f", EXEC: "x", LINK: "l", FOLDER: "d", 0: "w"}
        return b"\f".join(f"{kinds[mode]}{name}\n".encode() + data for name, mode, data in members)

    overlays = [
        with_manifest(("a", (FILE, b"1\n2\n"), (EXEC, b"1\n3")), ("d/b", None, (FILE, b"\0\1"))),
        with_manifest(("gone", (FILE, b"\xe9\n"), None), ("l", (FILE, b""), (LINK, b"a"))),
        [("d/", FOLDER, b""), ("./d/caf\u00e9 x", EXEC, b"text\n" * 9), ("l", LINK, b"d")],
        [("d\\a", 0, b"1\r\n"), ("__MACOSX/a", FILE, b""), ("d/.DS_Store", FILE, b"")],
        [("l", LINK, b".."), ("l/a", FILE, b"1")],
        [("d/../a", FILE, b"1"), (".git/a", FILE, b"1")],
    ]
    methods = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED
    return [*map(listed, overlays), *(zipped(o, method) for o in overlays for method in methods)]


ARGUMENTS = '{"n":[-0.5,10e2,true],"s":"\\ud83d\\ude00\\u0000\u00e9"}'
ERROR = {"type": "error", "error": {"type": "overloaded_error", "code": 429, "message": "M"}}


def anthropic_streams():
    def block(start, *deltas):
        return [
            {"type": "content_block_start", "index": 0, "content_block": start},
            *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        ]

    usage = {"input_tokens": 3, "cache_read_input_tokens": 2, "cache_creation_input_tokens": 1}
    call = {"type": "tool_use", "id": "c", "name": "read", "input": {}}
    text = block({"type": "text", "text": ""}, {"text": "hi"})
    return [
        [{"type": "message_start", "message": {"usage": usage}}, *text, {"type": "message_stop"}],
        block(call, {"partial_json": ARGUMENTS[:4]}, {"partial_json": ARGUMENTS[4:]}),
        block(call | {"input": {"a": 1}}) + block({"type": "redacted_thinking", "data": "D"}),
        block({"type": "thinking", "thinking": ""}, {"thinking": "T"}, {"signature": "S"}) + text,
        [*block(call), {"type": "message_delta", "delta": {"stop_reason": "max_tokens"}}],
        [ERROR],
    ]


def chat_streams():
    def chunk(stop=None, **delta):
        return {"choices": [{"delta": delta, "finish_reason": stop}]}

    def call(arguments, **more):
        return chunk(tool_calls=[{"function": {"name": "read", "arguments": arguments}, **more}])

    detail = {"type": "reasoning.text", "index": 0, "text": "T", "signature": "S"}
    usage = {"prompt_tokens": 3, "completion_tokens": 2, "total_tokens": 5}
    return [
        [chunk(content="hi", refusal="no"), chunk("length"), {"usage": usage}, "[DONE]"],
        [call(ARGUMENTS[:4], id="c", index=0), call(ARGUMENTS[4:], index=0)],
        [call({"a": 1}, extra_content={"google": {}}), call("{}"), chunk("tool_calls")],
        [chunk(reasoning_details=[detail, detail, {"data": "D"}], reasoning="T", content="hi")],
        [chunk(reasoning_content="T", content=[{"text": "hi"}, {"thinking": [{"text": "T"}]}])],
        [ERROR],
    ]


def responses_streams():
    def item(stage, value, index=0):
        return {"type": f"response.output_item.{stage}", "output_index": index, "item": value}

    def end(status, **more):
        return {"type": f"response.{status}", "response": {"status": status, **more}}

    call = {"type": "function_call", "call_id": "c", "name": "read", "arguments": ARGUMENTS}
    text = {"type": "message", "id": "i", "phase": "final", "content": [{"text": "hi"}]}
    thought = {"type": "reasoning", "summary": [{"text": "T"}], "encrypted_content": "E"}
    delta = {"type": "response.output_text.delta", "output_index": 0, "delta": "h"}
    return [
        [item("added", text), delta, item("done", text)],
        [item("done", thought), item("done", call, 1)],
        [end("completed", output=[text, call], usage={"input_tokens": 3, "output_tokens": 2})],
        [delta, end("incomplete", incomplete_details={"reason": "content_filter"})],
        [end("failed", error={"message": "M"}), ERROR],
    ]


def stream_seeds() -> list[bytes]:
    def framed(events, end):
        lines = (e if isinstance(e, str) else json.dumps(e, separators=(",", ":")) for e in events)
        return "".join(f": ping{end}data: {line}{end}{end}" for line in lines).encode()

    # 0xC0 picks Anthropic's protocol in an AWS event stream, with its checksums fixed.
    failure = aws_stream.exception("throttlingException", "M")
    in_aws_stream = [
        b"\xc0\x06" + b"".join(aws_stream.from_sse(framed(events, "\n"), headers)) + end
        for events in anthropic_streams()
        for headers, end in [(b"", b""), (aws_stream.OTHER_HEADERS, failure)]
    ]
    return in_aws_stream + [
        bytes([protocol, step]) + framed(events, end)
        for protocol, streams in enumerate([anthropic_streams, chat_streams, responses_streams])
        for events in streams()
        for step, end in [(6, "\n"), (0, "\r\n")]
    ]


def patch_seeds() -> list[bytes]:
    sections = [
        "*** Add File: d/new\n+one\n+\n*** Update File: /work/d/new\n@@\n-one\n+1",
        "*** Delete File: link\n*** Add File: link/below\n+x",
        "*** Delete File: folder/run\n*** Add File: src\n+x",
        "*** Update File: a.txt\n@@ one\n two\n\n-three\n+3\n@@\n-two\n*** End of File",
        "*** Update File: src/run\n*** Move to: folder/moved\n@@ def f():\n-  return 1\n+  pass",
        "*** Update File: crlf\n one\n+more\n*** Update File: open\n-two\n+2",
        "*** Update File: empty\n@@\n+first\n*** Update File: link\n-thre\n two",
        "*** Update File: latin\n-cafe\n+x",
        "*** Add File: out\n+x",
        "*** Delete File: build/\\x41",
        "*** Update File: loop\n+x",
    ]
    return [f"*** Begin Patch\n{section}\n*** End Patch\n".encode() for section in sections]


def frame_seeds() -> list[bytes]:
    file, output, done = 9, 12, 13
    first, last = 1, 2

    def frame(kind, *fields):
        body = b"".join(
            struct.pack("<Q", len(field)) + field
            if isinstance(field, bytes)
            else struct.pack("<Q", field)
            for field in fields
        )
        return struct.pack("<4I", len(body), kind, 1, 1) + body

    return [
        frame(file, b"a", FILE, first | last, b"setup\n2\njob\n"),
        frame(file, b"l/x", EXEC, first, b"one") + frame(file, b"l/x", EXEC, last, b"two"),
        frame(file, b"d", LINK, first | last, b"..") + frame(file, b"d/b", FILE, 3, b"x"),
        frame(file, b"a", 0, first | last, b"") + frame(file, b".git/x", FILE, 3, b"x"),
        frame(output, 1, b"text"),
        frame(done, 0, 0, b"head", 0, b"tail", b"log", 2, b"one", b"two"),
    ]


def broker_seeds() -> list[bytes]:
    # The first byte is the size of the pieces and, if it is odd, says that this is in a tunnel.
    # The target puts the placeholder for the byte 1.
    return [
        b"\x10GET http://api.test/v1/a?b HTTP/1.1\r\nHost: api.test\r\nX-Key: \x01\r\n\r\n",
        b"\x21POST /v1/ HTTP/1.1\r\nAuthorization: Bearer \x01\r\nContent-Length: 2\r\n\r\nab",
        b"\x03PUT /v1 HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\nT: t\r\n\r\n",
        b"\x40CONNECT api.test:443 HTTP/1.1\r\nProxy-Authorization: Basic cmVpbnM6cA==\r\n\r\n",
        b"\x00GET https://u@[2001:db8::1]/ HTTP/1.0\r\nX: \x01\r\nUpgrade: h2c\r\n\r\n",
    ]


def commit_seeds():
    def stored(kind, content):
        return b"%s %s %d\n%s\n" % (b"1" * 40, kind, len(content), content)

    head = stored(b"commit", b"tree t\n\nFix #1 [skip ci]\n\nCo-authored-by: A <a@b>\n")
    added = b":000000 100644 0 1 A\0a/b\0:100644 000000 1 0 D\0c\0" + stored(b"blob", b"x\n")
    link = b":100644 120000 1 2 T\0a\0" + stored(b"blob", b"c")
    return [head, head + added + head + link]


SEEDS = {
    "fuzz_commits": commit_seeds,
    "fuzz_broker": broker_seeds,
    "fuzz_overlay": overlay_seeds,
    "fuzz_stream": stream_seeds,
    "fuzz_apply_patch": patch_seeds,
    "fuzz_frames": frame_seeds,
}


def fuzz(binaries: Path, target: str, seconds: int) -> bool:
    folder = binaries / "runs" / target
    corpus, log = folder / "corpus", folder / "log"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[target]()):
        (corpus / f"seed-{number}").write_bytes(seed)
    command = [
        binaries / target,
        f"-max_total_time={seconds}",
        "-max_len=8192",
        "-timeout=30",
        f"-artifact_prefix={folder}/",
        corpus,
    ]
    with log.open("wb") as output:
        status = subprocess.run(command, stdout=output, stderr=output).returncode
    lines = log.read_text(errors="replace").splitlines()
    if status:
        print(*lines[-60:], f"{target}: FAILED; the whole log is {log}", sep="\n", flush=True)
    else:
        print(f"{target}: {lines[-1]}, no finding", flush=True)
    return status == 0


def main() -> int:
    if len(sys.argv) < 3 or not sys.argv[2].isdigit() or not int(sys.argv[2]):
        sys.exit(__doc__)
    targets = sys.argv[3:] or sorted(path.stem for path in Path(__file__).parent.glob("fuzz_*.c"))
    if unknown := [target for target in targets if target not in SEEDS]:
        sys.exit(f"There are no seeds for {', '.join(unknown)}.")
    passed = [fuzz(Path(sys.argv[1]).resolve(), target, int(sys.argv[2])) for target in targets]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
