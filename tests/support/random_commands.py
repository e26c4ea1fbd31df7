"""Random shell commands that a person or a model might run in a checkout."""

import os
import shlex

BUILD_FOLDERS = ["build", "dist", "target"]
FOLDERS = ["src", "docs", "lib", "my dätä", *BUILD_FOLDERS]
STEMS = ["a", "b", "keep", "read me", "é"]
# Git attributes match on the extension, so a move keeps the extension.
EXTENSIONS = [".txt", ".txt", ".c", ".log", ".o", ".tmp", ".bin", ".enc"]
FLOATING_RULES = ["*.log", "*.o", "*.tmp", "build/", "dist", "target/", "lib/", "b.*", "*.[co]"]
FLOATING_RULES += ["!keep.*", "!*.log", "!build/", "!lib/", "**/docs/*.txt", "read\\ me.*"]
ANCHORED_RULES = ["/build", "/dist/", "/a.*", "src/*.c", "target/*", "!target/keep.*", "!/b.*"]
ANCHORED_RULES += ["docs/**", "src/**/*.log", "!/dist/"]
RULES = FLOATING_RULES + ANCHORED_RULES


def quote(*paths):
    return " ".join(shlex.quote(str(path)) for path in paths)


def is_generated(name):
    return os.path.splitext(name)[0] in STEMS or name == ".gitignore"


class Commands:
    """Chooses each command by the files that a folder has now, so that most commands succeed.

    It moves and deletes only names of its own, never a submodule, a start folder or attributes.
    """

    def __init__(self, rng, form):
        self.rng, self.form = rng, form
        self.count = 0
        self.folder = None
        self.files, self.folders = [], []
        self.branches, self.new_repositories = [], []

    def look_at(self, folder):
        self.folder, self.files, self.folders = folder, [], []
        for parent, folders, names in os.walk(folder):
            folders[:] = sorted(name for name in folders if name in FOLDERS)
            for found, kept in [(self.folders, folders), (self.files, filter(is_generated, names))]:
                found += sorted(os.path.relpath(f"{parent}/{name}", folder) for name in kept)

    def unique(self):
        self.count += 1
        return self.count

    def text(self):
        """Returns unique text, because git is inconsistent about files that differ only in line
        endings."""
        ending = self.rng.choice(["\n", "\r\n"]) if self.form.converts_line_endings else "\n"
        number = self.unique()
        return "".join(f"line {line} of text {number}{ending}" for line in range(3))

    def new_folder(self):
        return "/".join(self.rng.sample(FOLDERS, self.rng.choice([1, 1, 2])))

    def new_file(self, extension=None):
        name = self.rng.choice(STEMS) + (extension or self.rng.choice(EXTENSIONS))
        return name if self.rng.random() < 0.3 else f"{self.new_folder()}/{name}"

    def old_file(self):
        """Picks an existing file. It skips links, since their targets may have other attributes."""
        files = [path for path in self.files if not path.endswith(".gitignore")]
        files = [path for path in files if not (self.folder / path).is_symlink()]
        return self.rng.choice(files or ["a.txt"])

    def old_folder(self):
        return self.rng.choice(self.folders or ["src"])

    def old_path(self):
        return self.rng.choice(self.files + self.folders or ["a.txt"])

    def writing(self, path, operator=">"):
        text = self.text().replace("\r", "\\r").replace("\n", "\\n")
        return f"{self.making_parent(path)}printf '{text}' {operator} {quote(path)}"

    def making_parent(self, path):
        parent = os.path.dirname(path)
        return f"mkdir -p {quote(parent)} && " if parent else ""

    def moving(self, program):
        if self.rng.random() < 0.5:
            source = self.old_file()
            target = self.new_file(os.path.splitext(source)[1])
        else:
            source, target = self.old_folder(), self.new_folder()
        return f"{self.making_parent(target)}{program} {quote(source, target)}"

    def create(self):
        return self.writing(self.new_file())

    def edit(self):
        return self.writing(self.old_file(), self.rng.choice([">", ">>", ">>"]))

    def delete(self):
        return f"rm -rf {quote(self.old_path())}"

    def move(self):
        return self.moving("mv")

    def chmod(self):
        path = self.old_file()
        return f"chmod {'-' if os.access(self.folder / path, os.X_OK) else '+'}x {quote(path)}"

    def link(self):
        path = self.new_file(".link")
        return f"{self.making_parent(path)}ln -sfn absent-{self.unique()} {quote(path)}"

    def build(self):
        folder = self.rng.choice(["", "", "src/"]) + self.rng.choice(BUILD_FOLDERS)
        steps = [self.writing(f"{folder}/{name}") for name in ["a.txt", "keep.o", "lib/b.log"]]
        if self.rng.random() < 0.4:
            steps.insert(0, f"rm -rf {folder}")
        if self.rng.random() < 0.1:
            steps.append(f"echo '*' > {folder}/.gitignore")
        return " && ".join(steps)

    def add_rule(self):
        path = self.rng.choice([".gitignore", ".gitignore", f"{self.old_folder()}/.gitignore"])
        return f"printf '%s\\n' {quote(self.rng.choice(RULES))} >> {quote(path)}"

    def remove_rule(self):
        paths = [path for path in self.files if path.endswith(".gitignore")]
        path = quote(self.rng.choice(paths or [".gitignore"]))
        return self.rng.choice([f"sed -i 1d {path}", f"sed -i '$d' {path}", f"rm {path}"])

    def exclude(self):
        path = '"$(git rev-parse --git-path info/exclude)"'
        if self.form.subfolder_alone:
            # In the sandbox this file belongs to the subfolder, and has the rules from above too.
            rules = [rule for rule in FLOATING_RULES if not rule.startswith("!")]
            return f"printf '%s\\n' {quote(self.rng.choice(rules))} >> {path}"
        operator = self.rng.choice([">", ">>", ">>"])
        return f"printf '%s\\n' {quote(self.rng.choice(RULES))} {operator} {path}"

    def git_add(self):
        return "git add " + self.rng.choice(["-A", "-u", quote(self.old_path())])

    def git_add_ignored(self):
        return f"git add -f {quote(self.old_path())}"

    def git_rm(self):
        flags = self.rng.choice(["-rf", "-rf --cached"])
        return f"git rm {flags} {quote(self.old_path())}"

    def git_mv(self):
        return self.moving("git mv")

    def git_checkout(self):
        source = self.rng.choice(["", "HEAD "])
        return f"git checkout {source}-- {quote(self.rng.choice(['.', self.old_path()]))}"

    def git_clean(self):
        return "git clean " + self.rng.choice(["-fd", "-fd", "-fdx", "-fdX"])

    def git_stash(self):
        return "git stash" + self.rng.choice(["", " -u"])

    def git_stash_pop(self):
        return "git stash pop"

    def git_commit(self):
        start = self.rng.choice(["git commit", "git commit -a", "git add -A && git commit"])
        return f"{start} -m 'Commit {self.unique()}'"

    def git_reset(self):
        return self.rng.choice(["git reset --hard", "git reset --hard", "git reset"])

    def git_switch(self):
        if not self.branches or self.rng.random() < (0.6 if len(self.branches) < 2 else 0.2):
            self.branches.append(f"topic-{self.unique()}")
            return f"git switch -c {self.branches[-1]}"
        return f"git switch {self.rng.choice(self.branches)}"

    def git_init(self):
        name = f"cloned-{len(self.new_repositories)}"
        self.new_repositories.append(self.folder / name)
        inside = f"git init && {self.writing('README')} && git add -f README && git commit -m First"
        return f"mkdir {name} && cd {name} && {inside}"

    def choose(self, folder, weights):
        self.look_at(folder)
        return self.rng.choices(list(weights), list(weights.values()))[0]()

    def file_commands(self):
        weights = {self.create: 3, self.edit: 5, self.delete: 3, self.move: 2, self.chmod: 1}
        return weights | {self.link: 1, self.build: 3, self.add_rule: 3, self.remove_rule: 2}

    def index_commands(self):
        return {self.git_add: 2, self.git_add_ignored: 2, self.git_rm: 3, self.git_mv: 3}

    def for_user(self, folder):
        """A command that leaves uncommitted work."""
        staging = self.index_commands() if self.form.has_git else {}
        return self.choose(folder, self.file_commands() | staging)

    def for_job(self, folder, previous, in_submodule):
        weights = self.file_commands() | self.index_commands()
        weights |= {self.exclude: 1, self.git_checkout: 3, self.git_clean: 2, self.git_reset: 2}
        weights |= {self.git_commit: 4, self.git_stash: 2, self.git_init: 0.3}
        if any("git stash" in command for command in previous):
            weights[self.git_stash_pop] = 4
        if self.form.has_history and not in_submodule:
            weights[self.git_switch] = 5
        return self.choose(folder, weights)
