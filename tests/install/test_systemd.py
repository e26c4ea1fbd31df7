"""The package's unit under real systemd, on Debian's kernel in an emulated machine."""

import subprocess
from pathlib import Path

UNIT = """[Unit]
After=multi-user.target
SuccessAction=poweroff-immediate
FailureAction=poweroff-immediate
[Service]
Type=oneshot
ExecStart=/srv/under-systemd
StandardOutput=tty
TTYPath=/dev/console
"""


def test_a_command_outlives_a_restart_and_an_upgrade(debian, package, tmp_path):
    debian.put(package, "/srv/reins.deb")
    debian.put(Path(__file__).with_name("under-systemd"), "/srv/under-systemd")
    debian.install("/srv/reins.deb", "bubblewrap", "openssh-server", "systemd-sysv", "dbus")
    debian.install("linux-image-cloud-amd64", "zstd")
    debian.write("/etc/systemd/system/trial.service", UNIT)
    (debian / "/usr/sbin/policy-rc.d").unlink()
    disk = tmp_path / "disk"
    subprocess.run(
        ["/sbin/mke2fs", "-q", "-t", "ext4", "-d", debian.folder, disk, "2G"], check=True
    )
    (kernel,), (initrd,) = (
        debian.folder.glob(f"boot/{name}-*") for name in ["vmlinuz", "initrd.img"]
    )
    line = "root=/dev/vda rw quiet console=ttyS0 panic=-1 systemd.wants=trial.service"
    line += " systemd.mask=serial-getty@ttyS0.service"
    command = "qemu-system-x86_64 -m 1024 -nic none -nographic -no-reboot".split()
    command += ["-kernel", kernel, "-initrd", initrd, "-append", line]
    command += ["-drive", f"file={disk},format=raw,if=virtio,cache=unsafe"]
    try:
        console = subprocess.check_output(command, input=b"", timeout=900).decode(errors="replace")
    finally:
        disk.unlink()
    print(console)
    assert "ALL PASSED\r" in console
