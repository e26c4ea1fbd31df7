"""The Compose commands of docs/deploy.md, with Podman and with Docker."""

import re
import subprocess
from contextlib import closing, contextmanager

from tests.support.deploy_page import COMPOSE_SECTIONS, Deployment, make_certificate
from tests.support.harness import BINARY, ROOT, wait_for
from tests.support.host import Host
from tests.support.model import bash

PODMANS_PROFILE = "/usr/share/containers/seccomp.json"


class LocalHost(Host):
    """This machine, in the tests' own network namespace."""

    def __init__(self, home, env):
        self.env = env | {"HOME": home, "PATH": f"{BINARY.parent}:{env['PATH']}"}
        self.env["CURL_CA_BUNDLE"] = self.env["SSL_CERT_FILE"] = home / "reins/chain.pem"

    def open_shell(self, words, **options):
        return subprocess.Popen(words, env=self.env, **options)

    def show_port(self, port):
        match = f"-p tcp -d {self.address} --dport {port}"
        self.run(f"iptables -t nat -I PREROUTING {match} -j DNAT --to 127.0.0.1")


def for_podman(commands):
    return commands.replace("docker compose", "podman-compose").replace("docker ", "podman ")


@contextmanager
def deployed(home, env, translate=str):
    (home / "reins").mkdir()
    host = LocalHost(home, env)
    make_certificate(home / "reins", host.address)
    host.run(f"ln -s {BINARY.parent}/image-*.tar ~/reins")
    host.run(f"cp {ROOT}/config/examples/compose/compose.yaml ~/reins")
    with closing(Deployment(host, home / "reins", translate)) as deployment:
        deployment.prepare(authority="/run/secrets/chain.pem")
        try:
            yield deployment
        finally:
            print(deployment.run("docker logs reins || :; docker logs reins-postgres || :"))
            deployment.run("docker compose down -t 0")


def inside(deployment, command):
    return deployment.run(f"docker exec {command}")


def check_the_database(deployment):
    assert "store.db" not in inside(deployment, "reins ls /var/lib/reins").split()
    query = "select count(*) > 0, bool_or(rolsuper) from jobs, pg_roles where rolname = 'reins'"
    assert "t|f\n" in inside(deployment, f'reins-postgres psql -At reins -c "{query}"')
    wrong = "reins-postgres sh -c 'PGPASSWORD=wrong psql -U reins reins 2>&1; :'"
    assert "password authentication failed" in inside(deployment, wrong)


def restart_during_a_command(deployment, name, restart):
    """Returns what the model is told about the command."""
    waiting = f"touch ~/{name}; until [ -e ~/go ]; do sleep 0.1; done; echo outlived"
    model = deployment.model
    model.script = [bash(f"echo {name} >before"), bash(waiting), bash("cp before after"), "Done."]
    deployment.reins(f"run Task. -C app --id {name} --detach")
    boxes = "/var/lib/reins/boxes/*/home"
    wait_for(lambda: name in inside(deployment, f"reins sh -c 'ls {boxes}; :'").split())
    deployment.run(restart)
    deployment.await_server()
    inside(deployment, f"reins sh -c 'for home in {boxes}; do touch $home/go; done; :'")
    deployment.reins(f"wait {name} --apply -C app")
    assert deployment.run("cat app/after") == f"{name}\n"
    return str(model.requests[-2].last)


def follow_the_page(deployment):
    deployment.follow(COMPOSE_SECTIONS)
    check_the_database(deployment)
    assert "outlived" in restart_during_a_command(
        deployment, "one", "docker compose restart postgres"
    )
    deployment.run("""echo "PGPASSWORD=it's-new" >secrets/database""")
    told = restart_during_a_command(deployment, "two", "docker compose up -d --force-recreate")
    assert "lost" in told and "outlived" not in told


def test_podman(rootful, tmp_path):
    rootful.keep_working_folder()
    env = {"PATH": f"{rootful.folder}:/usr/sbin:/usr/bin"}
    with deployed(tmp_path, env, for_podman) as deployment:
        deployment.run(f"echo SECCOMP_PROFILE={PODMANS_PROFILE} >.env")
        follow_the_page(deployment)
        deployment.run("podman healthcheck run reins; podman healthcheck run reins-postgres")


def check_with(deployment, *options):
    flags = " ".join(f"--security-opt {option}" for option in options)
    return deployment.run(f"docker run --rm --network none {flags} localhost/reins check || :")


def test_docker(docker, tmp_path):
    with deployed(tmp_path, docker) as deployment:
        follow_the_page(deployment)
        wait_for(lambda: deployment.run("docker compose ps").count("(healthy)") == 2)

        options = {"seccomp=unconfined", "systempaths=unconfined"}
        for missing in options:
            said = check_with(deployment, "apparmor=unconfined", *options - {missing})
            assert re.search(f"FAIL +vm local: .*{missing}", said)
        options = ["apparmor=unconfined", "systempaths=unconfined", f"seccomp={PODMANS_PROFILE}"]
        assert "copy-on-write view" in check_with(deployment, *options)
