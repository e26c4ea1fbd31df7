"""What the model asks for, in a form that each harness translates to its own tools."""

from dataclasses import dataclass

FILES = 1000


def path_of(number):
    return f"src/d{number % 40}/f{number}.c"


def first_line(number, version):
    return f"/* file {number}, version {version} */"


@dataclass
class Read:
    path: str
    shows: str


@dataclass
class Edit:
    path: str
    old: str  # a whole line, which suits a patch too
    new: str


@dataclass
class Shell:
    command: str
    shows: str = ""


@dataclass
class Finish:
    pass


def script(job, kinds):
    """The steps of one job. It keeps to a file of its own, so that jobs can share a project."""
    path, version, steps = path_of(job), 0, []
    for kind in kinds:
        line = first_line(job, version)
        if kind == "read":
            steps.append(Read(path, line))
        elif kind == "edit":
            version += 1
            steps.append(Edit(path, line, first_line(job, version)))
        elif kind == "bash":
            steps.append(Shell("true"))
        else:
            assert kind == "proof"  # `true` leaves no trace, so this shows that a shell runs
            steps.append(Shell(f"head -n 1 {path}", line))
    return [*steps, Finish()]
