"""The image under Podman's AppArmor profile, in an emulated machine whose kernel has AppArmor."""

import json
import re
import subprocess
import tarfile

from tests.support.harness import BINARY
from tests.support.machine import PACKAGES, Machine

RUN = "podman run --rm --network none --user 10001 -e XDG_STATE_HOME=/state"
RUN += " --tmpfs /state:exec,mode=777 --security-opt 'unmask=/proc/*'"


def unpack_image(folder):
    """Loading the image under emulation would take minutes."""
    folder.mkdir()
    with tarfile.open(BINARY.parent / "image-reins.tar") as image:
        (layer,) = json.load(image.extractfile("manifest.json"))[0]["Layers"]
        subprocess.run(["tar", "-xzC", folder], input=image.extractfile(layer).read(), check=True)


def test_only_a_rootful_engine_needs_the_option(debian, tmp_path):
    debian.install(*PACKAGES, *"podman crun uidmap apparmor dbus-user-session".split())
    unpack_image(debian / "/srv/image")
    with Machine(debian, tmp_path) as machine:

        def check(command):
            return machine.run(f"{command} --rootfs /srv/image /usr/bin/reins check || :")

        assert re.search("FAIL +vm local: .*apparmor=unconfined", check(f"sudo {RUN}"))
        assert "copy-on-write view" in check(f"sudo {RUN} --security-opt apparmor=unconfined")
        assert "copy-on-write view" in check(RUN)
