"""A machine on which a test runs shell commands, as an operator would."""

import subprocess


class Host:
    """A subclass has `open_shell`, which is like Popen, and `show_port`, which makes a port of the
    tests' loopback appear at `address`."""

    address = "10.0.2.15"  # its own, in a network that holds nothing else

    def start(self, script):
        """Starts a bash script that stops at its first failure."""
        pipes = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.STDOUT,
        }
        return self.open_shell(["bash", "-e", "-o", "pipefail", "-c", script], text=True, **pipes)

    def run(self, script):
        process = self.start(script)
        output, _ = process.communicate(timeout=1800)
        assert process.returncode == 0, f"{script}\n{output[-8000:]}"
        return output
