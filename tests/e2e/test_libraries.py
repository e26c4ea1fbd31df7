"""Library features that reins needs, and that a custom build of the libraries could leave out."""

import gzip
import os
import random
import re
import shutil
import ssl
import subprocess

import pytest

from tests.support.model import Model, Stream, call
from tests.support.postgres import Cluster
from tests.support.service import add_tool
from tests.support.sites import make_certificate

# A proxy that speaks only HTTP/2, and forwards each request to the scripted model.
HTTP2_FRONT = """
const [cert, key] = process.argv.slice(1, 3).map(path => fs.readFileSync(path));
const front = http2.createSecureServer({cert, key}, (request, response) => {
    const fields = Object.entries(request.headers).filter(([name]) => name[0] != ':');
    const url = `http://127.0.0.1:${process.argv[3]}${request.url}`;
    request.pipe(http.request(url, {method: 'POST', headers: Object.fromEntries(fields)}, got => {
        response.writeHead(got.statusCode, {'content-type': got.headers['content-type']});
        got.pipe(response);
    }));
});
front.listen(0, '127.0.0.1', () => console.log(String(front.address().port)));
"""


def test_version_names_the_libraries(reins):
    assert re.fullmatch(r"reins \d+\.\d+\.\d+", reins("--version").out.splitlines()[0])
    libraries = reins.libraries()
    assert {
        "libcurl",
        "OpenSSL",
        "libssh2",
        "llhttp",
        "SQLite",
        "libpq",
        "libgit2",
    } <= libraries.keys()
    assert all(re.match(r"\d+\.\d+", version) for version in libraries.values())
    assert libraries["PCRE2"].endswith(" (JIT)")


def test_a_model_is_reached_by_http2(reins):
    certificate, key = make_certificate(reins.folder, "front")
    command = ["node", "-e", HTTP2_FRONT, certificate, key, str(reins.model.port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as front:
        try:
            reins.entry["url"] = f"https://127.0.0.1:{int(front.stdout.readline())}/v1"
            reins.env["SSL_CERT_FILE"] = str(certificate)
            reins.run("Done.")
        finally:
            front.kill()
    assert reins.result["status"] == "done" and len(reins.model.requests) == 1


def serve_with_tls(reins):
    """Each reply ends its connection. Returns the certificate."""
    certificate, key = make_certificate(reins.folder, "model")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    reins.model.close()
    reins.model = Model(tls)
    reins.model.script = [Stream([], cut=True), "Done."]
    reins.entry["url"] = f"https://127.0.0.1:{reins.model.port}/v1"
    return certificate


def test_the_file_of_authorities_is_not_read_for_each_connection(reins):
    certificate = serve_with_tls(reins)
    reins.entry["ca"] = str(certificate)
    reins.model.script[0] = lambda _: certificate.write_text("spoilt") and Stream([], cut=True)
    reins.run()
    assert reins.model.connections == 2


@pytest.mark.skipif(os.geteuid() != 0, reason="it mounts, which needs root")
@pytest.mark.parametrize("is_there", [True, False])
def test_the_systems_folder_of_authorities_counts_beside_its_file(reins, is_there):
    folder = reins.folder / "certs"
    folder.mkdir()
    shutil.copy("/etc/ssl/certs/ca-certificates.crt", folder)
    certificate = serve_with_tls(reins)
    if is_there:
        name = subprocess.check_output(["openssl", "x509", "-hash", "-noout", "-in", certificate])
        shutil.copy(certificate, folder / f"{name.decode().strip()}.0")
    script = 'mount --bind "$0" /etc/ssl/certs && exec "$@"'
    before = ["unshare", "--mount", "sh", "-c", script, folder]
    reins(*reins.job_arguments(), before=before, code=0 if is_there else 1)
    assert len(reins.model.requests) == 2 * is_there


def as_brotli(data):
    script = "process.stdout.write(zlib.brotliCompressSync(fs.readFileSync(0)))"
    return subprocess.check_output(["node", "-e", script], input=data)


def as_zstd(data):
    """A frame of one raw block."""
    block = (len(data) << 3 | 1).to_bytes(3, "little")
    return b"\x28\xb5\x2f\xfd\x20" + bytes([len(data)]) + block + data


@pytest.mark.parametrize(
    "coding, pack", [("gzip", gzip.compress), ("br", as_brotli), ("zstd", as_zstd)]
)
def test_a_compressed_answer_is_unpacked(reins, service, coding, pack):
    body = pack(b"unpacked")
    head = f"HTTP/1.1 200 OK\r\nContent-Encoding: {coding}\r\nContent-Length: {len(body)}\r\n\r\n"
    service.answer = lambda _: head.encode() + body
    add_tool(reins, "fetch", "http", url=service.url)
    assert reins.run(call("fetch")) == ["unpacked"]
    assert coding in service.seen[0].headers["Accept-Encoding"]


def test_postgres_with_tls_and_scram(reins):
    cluster = Cluster()
    cluster.sql("postgres", "CREATE ROLE ann LOGIN PASSWORD 'secret'; CREATE DATABASE d OWNER ann")
    cluster.crash()
    certificate, key = make_certificate(cluster.folder, "database")
    if os.geteuid() == 0:
        shutil.chown(key, "postgres")
    with (cluster.folder / "data/pg_hba.conf").open("a") as access:
        access.write("hostssl all all 127.0.0.0/8 scram-sha-256\n")
    # The server gets its own loopback address, so that no other test can take its port.
    address = "127." + ".".join(str(random.randrange(1, 255)) for _ in range(3))
    cluster.command += ["-h", address, "-l", f"--ssl_cert_file={certificate}"]
    cluster.command += [f"--ssl_key_file={key}"]
    cluster.start()
    options = f"hostaddr={address}&sslmode=verify-full&sslrootcert={certificate}"
    reins.config["store"] = f"postgresql://ann@api.test/d?{options}&channel_binding=require"
    reins.env["PGPASSWORD"] = "wrong"
    assert "password authentication failed" in reins("ls", code=None).err
    reins.env["PGPASSWORD"] = "secret"
    reins("user", "add", "bob")
    assert "bob" in reins("user", "ls").out
