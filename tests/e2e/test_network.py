"""What a VM can reach through the broker. Every name leads to a server of the test's own."""

import pytest

from tests.support.harness import wait_for
from tests.support.model import bash, closed_port
from tests.support.sites import SECRET

RAW = """python3 - <<'END'
import base64, os, socket, urllib.parse
proxy = urllib.parse.urlsplit(os.environ["http_proxy"])
word = base64.b64encode(f"{{proxy.username}}:{{proxy.password}}".encode())
AUTH = b"Proxy-Authorization: Basic " + word + b"\\r\\n"
def dial():
    return socket.create_connection((proxy.hostname, proxy.port))
{}
END"""


@pytest.mark.smoke
def test_with_no_network_a_refusal_names_the_rule(reins, sites):
    reins.config["vms"] = {"box": {"resolve": sites.vm["resolve"]}}
    plain, secure = reins.run(
        bash(f"curl -s {sites.plain.url('/open')}"), bash(f"curl -s {sites.secure.url()}"), "Done."
    )
    assert plain.startswith(f"reins: no rule allows api.test:{sites.plain.port}")
    assert f'add "api.test:{sites.secure.port}" to the VM\'s "network"' in secure
    assert not sites.plain.seen and not sites.secure.seen
    assert not list(reins.state.glob("broker-ca*"))


def test_rules_hold_for_names_stars_and_ports(reins, sites):
    site = sites.plain
    sites.vm["network"] = [f"*.wild.test:{site.port}", "other.test", "127.0.0.1:*"]
    names = ["a.wild.test", "A.Wild.Test.", "127.0.0.1", "wild.test", "other.test"]
    results = reins.run(*[bash(f"curl -s {site.url('/open', name)}") for name in names], "Done.")
    assert results[:3] == ["public\n"] * 3
    assert all("no rule allows" in result for result in results[3:])
    assert len(site.seen) == 3


@pytest.mark.parametrize("network", ["open", ["other.test:*"], ["*:*", "127.0.0.1:1"]])
def test_a_private_address_must_be_listed_itself(reins, sites, network):
    sites.vm["network"] = network
    urls = [site.url("/open", "other.test") for site in (sites.plain, sites.secure)]
    for result in reins.run(*[bash(f"curl -s {url}") for url in urls], "Done."):
        assert "other.test is at 127.0.0.1, a private" in result and 'add "127.0.0.1:' in result
    assert not sites.plain.seen and not sites.secure.seen


def test_allow_adds_to_the_rules_and_the_prompt_tells(reins, sites):
    sites.vm["network"] = "open"
    flags = ["--allow", f"127.0.0.1:{sites.plain.port}"]
    results = reins.run(bash(f"curl -s {sites.plain.url('/open')}"), "Done.", flags=flags)
    assert results == ["public\n"]
    (prompt,) = [event["data"]["system"] for event in reins.events() if event["type"] == "prompt"]
    assert flags[1] in prompt and "$TOKEN" in prompt and "has no network" not in prompt
    assert "is not a host" in reins(*reins.job_arguments("--allow", "https://x/"), code=2).err


def test_the_boxs_own_servers_and_nothing_else_are_reached_directly(reins, sites):
    sites.vm["network"] = "none"
    reins.files({"page": "mine\n"})
    own = "python3 -m http.server 8123 -b 127.0.0.1 &>/dev/null & "
    own += "until curl -s http://127.0.0.1:8123/page; do sleep 0.05; done"
    around = f"curl -s --noproxy '*' {sites.plain.url('/open', '127.0.0.1')}; echo $?"
    assert reins.run(bash(own), bash(around), "Done.") == ["mine\n", "7\n"]


def test_only_a_secrets_hosts_are_read(reins, sites):
    issuer = "curl -sv {} 2>&1 | grep issuer:"
    urls = [sites.secure.url("/open", name) for name in ("other.test", "api.test")]
    tunnelled, read = reins.run(*[bash(issuer.format(url)) for url in urls], "Done.")
    assert "O=sites" in tunnelled and "reins broker" in read


@pytest.mark.parametrize("name", ["api.test", "other.test"])
@pytest.mark.parametrize("kind", ["plain", "secure"])
def test_bodies_of_every_framing_pass_whole(reins, sites, kind, name):
    site = getattr(sites, kind)
    url, big = site.url("/open", name), site.url("/big?mb=30", name)
    results = reins.run(
        bash(f"head -c 5000000 /dev/urandom >/tmp/a; curl -s -T /tmp/a {url} | cmp - /tmp/a"),
        bash(f"curl -s -T - {url} </tmp/a | cmp - /tmp/a"),
        bash(f"curl -s {big} | wc -c; curl -s {site.url('/endless', name)}"),
        bash(f"curl -sI {url} {url} | grep -c 'Length: 7'; curl -s0 {url}"),
        "Done.",
    )
    assert results[:2] == ["(no output)"] * 2
    assert results[2].startswith("30000000\nuntil the end") and results[3] == "2\npublic\n"
    assert site.seen[-2][3] == site.seen[-3][3], "the connection was not kept"


def test_more_connections_than_the_limit_wait_their_turn(reins, sites):
    script = f"""
request = b"GET {sites.plain.url("/open")} HTTP/1.0\\r\\n" + AUTH + b"\\r\\n"
held, late = [dial() for _ in range(64)], dial()
late.sendall(request)
late.settimeout(0.3)
try:
    print(late.recv(99))
except TimeoutError:
    print("waits")
held.pop().close()
late.settimeout(None)
print(late.makefile().read()[-7:])"""
    assert reins.run(bash(RAW.format(script)), "Done.") == ["waits\npublic\n\n"]


def test_sockets_that_a_client_forgets_to_close_do_not_use_up_the_limit(reins, sites):
    script = f"""
held = []
for _ in range(150):
    held.append(dial())
    held[-1].sendall(b"GET {sites.plain.url("/open")} HTTP/1.0\\r\\n" + AUTH + b"\\r\\n")
    assert held[-1].makefile().read().endswith("public\\n")"""
    assert reins.run(bash(RAW.format(script)), "Done.") == ["(no output)"]
    assert len(sites.plain.seen) == 150


def test_the_proxy_wants_the_jobs_password(reins, sites):
    ask = f"curl -s -o /dev/null -w '%{{http_code}} ' {sites.plain.url('/open')} -x "
    wrong = f"{ask} ${{http_proxy#*@}}; {ask} reins:guess@${{http_proxy#*@}}"
    assert reins.run(bash(wrong), "Done.")[0].startswith("407 407 ")
    assert not sites.plain.seen


def test_malformed_requests_get_400(reins, sites):
    script = f"""
line = b"POST {sites.plain.url("/open")} HTTP/1.1\\r\\n" + AUTH
for request in [b"\\x00junk", b"GET /open HTTP/1.1\\r\\n" + AUTH + b"\\r\\n",
                line + b"Content-Length: 1\\r\\nTransfer-Encoding: chunked\\r\\n\\r\\n",
                line + b"Transfer-Encoding : chunked\\r\\n\\r\\n",
                line + b"X: " + b"x" * 300000]:
    with dial() as proxy_socket:
        proxy_socket.sendall(request)
        print(proxy_socket.recv(12).decode()[9:])"""
    assert reins.run(bash(RAW.format(script)), "Done.")[0].startswith("400\n" * 5)
    assert not sites.plain.seen


def test_a_server_that_is_down_is_named(reins, sites):
    closed = closed_port()
    port = closed.getsockname()[1]
    sites.vm["network"] = [f"127.0.0.1:{port}"]
    (result,) = reins.run(bash(f"curl -s https://127.0.0.1:{port}/"), "Done.")
    assert f"cannot connect to 127.0.0.1:{port}: Connection refused" in result
    closed.close()


def test_setup_network_and_its_connections_end_with_setup(reins, sites):
    url = sites.plain.url("/open")
    hold = f"""
held = dial()
held.sendall(b"CONNECT api.test:{sites.plain.port} HTTP/1.1\\r\\n" + AUTH + b"\\r\\n")
assert b" 200 " in held.recv(999)
if not os.fork():
    held.recv(1)
    open("/tmp/cut", "w")"""
    sites.vm.update(setup_network=sites.vm.pop("network"), secrets=[])
    sites.vm["setup"] = f"curl -sf {url} >/tmp/got\n{RAW.format(hold)}"
    reins.agent["check"] = f"grep public /tmp/got && ! curl -sf {url}"
    (result,) = reins.run(
        bash(f"until [ -e /tmp/cut ]; do sleep 0.02; done; cat /tmp/got; curl -s {url}"), "Done."
    )
    assert result.startswith("public\nreins: no rule allows") and "once setup is over" in result
    assert len(sites.plain.seen) == 2


def test_a_failed_setup_says_what_was_refused(reins, sites):
    sites.vm.update(network="none", setup=f"curl -sf {sites.secure.url()}")
    reins.run(bash("true"), "Done.", code=1)
    assert '"setup_network"' in reins.result["reason"]


def test_an_open_connection_does_not_keep_the_vm_awake(reins, sites):
    sites.vm["idle_s"] = 0.1
    hold = f"""
held = dial()
held.sendall(b"CONNECT other.test:{sites.plain.port} HTTP/1.1\\r\\n" + AUTH + b"\\r\\n")
held.recv(999)
os.fork() or held.recv(1)"""
    again = bash(f"curl -s {sites.plain.url('/open')}")
    results = reins.run(
        bash(RAW.format(hold)),
        lambda _: wait_for(lambda: reins.vm_states() == ["asleep"]) and again,
        "Done.",
    )
    assert results[1] == "public\n"


def test_a_running_command_keeps_its_network_across_a_kill(reins, sites):
    ask = f'curl -s -H "Authorization: Bearer $TOKEN" {sites.secure.url()}'
    wait = "touch ~/waits; until [ -e ~/go ]; do sleep 0.02; done"
    reins.model.script = [bash(f"{ask}; {wait}; {ask}"), "Done."]
    job = reins.start_job()
    wait_for(lambda: reins.box_has("waits"))
    job.kill()
    reins.touch_in_box("go")
    assert reins.run() == ["welcome\nwelcome\n"]


@pytest.mark.parametrize("more", [{"keep": True}, {"warm": 1}, {"setup": "echo made >~/made"}])
def test_each_job_on_a_reused_vm_has_a_placeholder_of_its_own(reins, sites, more):
    sites.vm.update(more)
    ask = f'curl -s -H "Authorization: Bearer {{}}" {sites.secure.url()}'
    old, _ = reins.run(bash("printf $TOKEN"), bash("true"), "Done.", id="one")
    reins.model.requests.clear()
    results = reins.run(bash(ask.format(old)), bash(ask.format("$TOKEN")), "Done.", id="two")
    assert results == ["who?\n", "welcome\n"]
    assert sites.secure.credentials == [old, SECRET]


def test_overlay_build_and_a_terminal_have_the_network_too(reins, sites):
    ask = f'curl -s -H "X-Key: $TOKEN" {sites.secure.url()}'
    reins.run(bash("touch new"), "Done.")
    build = ["overlay", "build", reins.out / "overlay.zip", "-C", reins.project]
    assert reins(*build, "--", "bash", "-c", ask).out == "welcome\n"
    assert reins("ssh", "job", "--", "bash", "-c", ask).out == "welcome\n"


def test_an_ssh_host_uses_the_broker_and_check_says_it_is_not_enforced(reins, sites, sshd):
    reins.config["vms"]["host"].update(sites.vm)
    ask = f'curl -s -H "X-Key: $TOKEN" {sites.secure.url()}'
    assert reins.run(bash(ask), "Done.") == ["welcome\n"]
    reins.model.script = ["ok"] * 9
    said = reins("check").out
    assert "your firewall must" in said and "secret api: it can be read" in said


@pytest.mark.parametrize(
    "vm, secret, words",
    [
        ({"network": ["https://a.test"]}, {}, "is not a host"),
        ({"setup_network": ["a.test:99999"]}, {}, "is not a host"),
        ({"secrets": ["apj"]}, {}, "unknown secret"),
        ({"resolve": {"a.test": "b.test"}}, {}, "not a name with an address"),
        ({}, {"hosts": ["*"]}, "any host"),
        ({}, {"hosts": []}, 'no "hosts"'),
        ({}, {"file": "x"}, "exactly one source"),
        ({}, {"paths": ["v1"]}, "slash"),
        ({}, {"as": "a b"}, "variable's name"),
    ],
)
def test_a_wrong_config_is_explained(reins, sites, vm, secret, words):
    sites.vm.update(vm)
    sites.secret.update(secret)
    assert words in reins(*reins.job_arguments(), code=2).err
