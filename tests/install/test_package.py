"""What the package holds beside the binary: its manual, its manual page and its completions."""

import os
import pty
import re
import select
import subprocess

import pytest

from tests.support.harness import BINARY, ROOT, wait_for

# Ctrl-T adds the line to a file, and clears it.
SHELLS = {
    "bash": """exec bash --noprofile --rcfile <(echo '
        . "$USR/share/bash-completion/completions/reins"
        note() { echo "$READLINE_LINE" >>"$NOTES"; READLINE_LINE=; }
        bind -x "\\"\\C-t\\": note"; PS1=ready') -i""",
    "zsh": """echo '
        fpath=($USR/share/zsh/vendor-completions $fpath); autoload compinit; compinit -u -D
        note() { print -r -- "$BUFFER" >>$NOTES; BUFFER=; }
        zle -N note; bindkey -e "^T" note; PS1=ready' >.zshrc; exec zsh -d -i""",
}


def help_of(*command):
    return subprocess.check_output([BINARY, *command, "--help"], text=True)


@pytest.fixture(scope="module")
def flags():
    """Each command, with its flags."""
    names = [line[8:24].strip() for line in help_of().split("\n\n")[1].splitlines()]
    assert {"run", "memory proposals", "audit", "audit verify"} <= set(names)
    return {name: re.findall(r"(?m)^  (-[\w-]+)", help_of(*name.split())) for name in names}


@pytest.fixture(scope="module")
def usr(package, tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    subprocess.run(["dpkg-deb", "-x", package, folder], check=True)
    return folder / "usr"


@pytest.fixture(params=SHELLS)
def complete(request, usr, tmp_path):
    """Types a line and a tab into a real shell, and returns the line that results."""
    notes = tmp_path / "notes"
    notes.touch()
    (tmp_path / "some folder").mkdir()
    (tmp_path / "some.zip").touch()
    env = {"PATH": f"{usr}/bin:/usr/bin:/bin", "TERM": "xterm", "HOME": tmp_path}
    ours, theirs = pty.openpty()
    shell = subprocess.Popen(
        ["setsid", "--ctty", "bash", "-c", SHELLS[request.param]],
        **dict.fromkeys(["stdin", "stdout", "stderr"], theirs),
        env={**env, "USR": usr, "NOTES": notes},
        cwd=tmp_path,
    )
    shown = bytearray()

    def watch(condition):
        while select.select([ours], [], [], 0)[0]:
            shown.extend(os.read(ours, 65536))
        return condition()

    def type_in(line):
        notes.write_text("")
        # Unless a character follows, zsh removes the = or / that it added.
        os.write(ours, f"{line}\tZ\x14".encode())
        wait_for(lambda: watch(lambda: notes.read_text().endswith("\n")), every=0.002)
        return notes.read_text().removesuffix("Z\n")

    wait_for(lambda: watch(lambda: b"ready" in shown))
    yield type_in
    shell.kill()
    shell.wait()
    os.close(ours)
    os.close(theirs)


def test_every_command_and_flag_is_completed(complete, flags):
    """A shell appends a space or = to a word that it recognises."""
    common = set(flags["ls"]) - {"--json"}
    for name in flags:
        assert complete(f"reins {name}") == f"reins {name} "
        for flag in flags[name] if name == "ls" else set(flags[name]) - common:
            line = f"reins {name} {flag}"
            is_prefix = any(other != flag and other.startswith(flag) for other in flags[name])
            assert complete(line) in ((line,) if is_prefix else (f"{line} ", f"{line}="))


def test_words_and_values_are_completed(complete):
    assert complete("reins ove") == "reins overlay "
    assert complete("reins overlay app") == "reins overlay apply "
    assert complete("reins overlay apply --rev") == "reins overlay apply --reverse "
    assert complete("reins run Task. --appl") == "reins run Task. --apply "
    assert complete("reins overlay diff some.") == "reins overlay diff some.zip "
    assert complete("reins apply some.") == "reins apply some.zip "
    assert complete("reins run -C som").startswith("reins run -C some\\ folder")
    assert complete("reins run --out=som").startswith("reins run --out=some\\ folder")
    for line in ["reins ls --rev", "reins run --id some.", "reins show some.", "reins nothing"]:
        assert complete(line) == line


def test_the_manual_page_has_every_command_and_flag(usr, flags):
    command = ["man", "--warnings", "-l", usr / "share/man/man1/reins.1.gz"]
    shown = subprocess.run(command, capture_output=True, text=True, check=True)
    assert shown.stderr == ""
    common, *sections = re.split(r"(?m)^   reins ", shown.stdout)
    for (name, own), section in zip(flags.items(), sections, strict=True):
        assert section.startswith(name)
        assert set(own) <= set(re.findall(r"(?m)^       (-[\w-]+)", common + section))


def test_lintian_has_no_warning(package):
    command = ["lintian", "--allow-root", "--fail-on", "error,warning", package]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_it_holds_every_file_that_its_manual_names(usr):
    doc, missing, named = usr / "share/doc/reins", [], set()
    for page in [doc / "README.md", doc / "CHANGELOG.md", *doc.glob("docs/**/*.md")]:
        text = page.read_text()
        prose = re.sub(r"(?ms)^```.*?^```|`[^`\n]*`", "", text)
        paths = [page.parent / link for link in re.findall(r"\]\(([^):#]+)[)#]", prose)]
        paths += [doc / path for path in re.findall(r"config/examples/[\w/.-]*[\w/]", text)]
        named |= {path.resolve() for path in paths}
        missing += [(page.name, str(path)) for path in paths if not path.exists()]
    assert missing == [] and doc / "config/examples/ci-fixer/config.json" in named
    for path in (ROOT / "config/examples").rglob("*"):
        if path.is_file() and os.access(path, os.X_OK):
            assert os.access(doc / path.relative_to(ROOT), os.X_OK)
