"""Random checkouts, in the forms that git supports and with ignore rules from every source."""

import os
import shutil
from dataclasses import dataclass

from tests.support.files import Program, put_files
from tests.support.random_commands import FLOATING_RULES, FOLDERS, RULES, quote
from tests.support.reference import Repository, copy_folder

SUBFOLDER, SUBMODULE, OUTSIDE_SPARSE = "apps/tool", "module", "archive"
FEATURES = [
    "feature branch",
    "detached HEAD",
    "no commit",
    "linked worktree",
    "submodule",
    "LFS",
    "autocrlf",
    "eol attributes",
    "filter",
    "shallow",
    "sparse",
    "partial",
    "SHA-256",
    "another owner",
    "ordinary user",
    "-C subfolder",
    "start in subfolder",
    "no git",
]
NEED_A_COMMIT = {"feature branch", "detached HEAD", "linked worktree", "submodule"}
NEED_A_COMMIT |= {"shallow", "sparse", "partial"}
NEED_ROOT = {"another owner", "ordinary user"}
CONFLICTS = [
    ({"no git"}, set(FEATURES) - {"no git"} - NEED_ROOT),
    ({"no commit"}, NEED_A_COMMIT),
    ({"-C subfolder"}, {"start in subfolder", "submodule"}),
    ({"detached HEAD"}, {"feature branch"}),
    ({"another owner"}, {"ordinary user"}),
]
ATTRIBUTES = {
    "eol attributes": ["*.txt text eol=crlf", "*.c text=auto", "*.log text eol=lf"],
    "LFS": ["*.bin filter=lfs diff=lfs merge=lfs -text"],
    # The sandbox commits a changed file without the filter, so a merge by lines would differ.
    "filter": ["*.enc filter=rot13 -merge -text"],
}
ROT13 = "tr a-zA-Z n-za-mN-ZA-M"
SETTINGS = {
    "autocrlf": {"core.autocrlf": "true"},
    "filter": {"filter.rot13.clean": ROT13, "filter.rot13.smudge": ROT13},
    "LFS": {
        "filter.lfs.clean": "git-lfs clean -- %f",
        "filter.lfs.smudge": "git-lfs smudge -- %f",
        "filter.lfs.process": "git-lfs filter-process",
        "filter.lfs.required": "true",
    },
}
USER_SETTINGS = {
    "user.name": "test",
    "user.email": "test@example.invalid",
    "init.defaultBranch": "main",
    "core.fsync": "none",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "protocol.file.allow": "always",
    "uploadpack.allowFilter": "true",
}


@dataclass(frozen=True)
class Form:
    features: frozenset

    @classmethod
    def random(cls, rng, seed):
        """The seed picks one feature in turn, so that a short run of seeds has them all."""
        others = rng.sample(FEATURES[:-1], rng.choice([0, 1, 2, 3, 5]))
        chosen = set()
        for feature in [FEATURES[seed % len(FEATURES)], *others]:
            both = chosen | {feature}
            if not any(both & one and both & other for one, other in CONFLICTS):
                chosen = both
        return cls(frozenset(chosen if os.geteuid() == 0 else chosen - NEED_ROOT))

    def __contains__(self, feature):
        return feature in self.features

    def __str__(self):
        return ", ".join(feature for feature in FEATURES if feature in self)

    @property
    def has_git(self):
        return "no git" not in self

    @property
    def subfolder_alone(self):
        return "-C subfolder" in self

    @property
    def has_history(self):
        """Whether the sandbox's repository has the checkout's commits and branches."""
        return self.has_git and not self.subfolder_alone

    @property
    def converts_line_endings(self):
        return "autocrlf" in self or "eol attributes" in self


def config_text(settings):
    lines = []
    for key, value in settings.items():
        section, *middle, name = key.split(".")
        heading = " ".join([section, *(f'"{part}"' for part in middle)])
        lines.append(f'[{heading}]\n\t{name} = "{value}"\n')
    return "".join(lines)


def append(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.write(text)


class Checkout:
    """Makes a user's checkout below `folder`, and their git settings in the home that `env` has.

    Everything that a copy needs is in `root`. `log` says what was made, for a failure's report.
    """

    def __init__(self, folder, env, commands, log):
        self.folder, self.home, self.root = folder, folder / "home", folder / "user"
        self.commands, self.rng, self.form, self.log = commands, commands.rng, commands.form, log
        self.variables, self.local_settings = {}, {}
        self.root.mkdir()
        self.configure()
        self.env = env | self.variables
        self.name = "linked" if "linked worktree" in self.form else "main"
        in_subfolder = self.form.subfolder_alone or "start in subfolder" in self.form
        self.start = SUBFOLDER if in_subfolder else "."
        self.project = SUBFOLDER if self.form.subfolder_alone else "."
        self.submodules = [SUBMODULE] if "submodule" in self.form else []
        # The folders in which commands run, relative to the top of the checkout.
        self.places = sorted({self.start, self.project, *self.submodules})
        self.top = self.top_in(self.root)
        self.make()

    def top_in(self, root):
        return Repository(root / self.name, self.env)

    def write_rules(self, path, rules, max_rules=3):
        chosen = self.rng.sample(rules, self.rng.randint(1, max_rules))
        append(path, "".join(f"{rule}\n" for rule in chosen))
        self.log(f"rules in {path.relative_to(self.folder)}: {chosen}")

    def configure(self):
        settings, config = dict(USER_SETTINGS), self.home / ".gitconfig"
        for feature in SETTINGS:
            if feature in self.form:
                self.rng.choice([settings, self.local_settings]).update(SETTINGS[feature])
        if self.rng.random() < 0.3:
            config = self.folder / "settings/gitconfig"
            self.variables["GIT_CONFIG_GLOBAL"] = str(config)
        if self.rng.random() < 0.5:
            self.write_rules(self.home / ".config/git/ignore", RULES)
        if self.rng.random() < 0.4:
            self.write_rules(self.home / "excludes", RULES)
            scopes = [settings, self.local_settings] if self.form.has_git else [settings]
            value = self.rng.choice(["~/excludes", str(self.home / "excludes")])
            self.rng.choice(scopes)["core.excludesFile"] = value
        append(config, config_text(settings))
        added = {key: value for key, value in settings.items() if key not in USER_SETTINGS}
        self.log(f"settings in {config.relative_to(self.folder)}: {added}")
        self.log(f"settings in the repository: {self.local_settings}")

    def init(self, path, settings):
        path.mkdir(exist_ok=True)
        repository = Repository(path, self.env)
        hash_name = "sha256" if "SHA-256" in self.form else "sha1"
        repository.git("init", "-q", f"--object-format={hash_name}")
        append(path / ".git/config", config_text(settings))
        return repository

    def add_files(self, folder, count):
        paths = [self.commands.new_file() for _ in range(count)]
        paths += [self.commands.new_file(".bin")] * ("LFS" in self.form)
        paths += [self.commands.new_file(".enc")] * ("filter" in self.form)
        for path in paths:
            text = self.commands.text().encode()
            put_files(folder, {path: Program(text) if self.rng.random() < 0.15 else text})
        self.log(f"files in {folder.relative_to(self.folder)}: {paths}")

    def fill(self, folder):
        self.add_files(folder, 7)
        put_files(folder, {"README": "No command removes this, so its folder stays.\n"})
        for place in [".", self.rng.choice(FOLDERS)]:
            if self.rng.random() < 0.7:
                self.write_rules(folder / place / ".gitignore", RULES, 4)

    def fill_top(self, folder):
        self.fill(folder)
        if self.start != ".":
            self.fill(folder / SUBFOLDER)
            above = [f"/{SUBFOLDER}/build/", "apps/*/dist", "apps/**/a.*", f"!{SUBFOLDER}/*.log"]
            self.write_rules(folder / ".gitignore", above, 2)
            self.write_rules(folder / "apps/.gitignore", [*FLOATING_RULES, "/tool/src/*.txt"], 2)
        if "sparse" in self.form:
            put_files(folder, {f"{OUTSIDE_SPARSE}/old.md": "Not checked out.\n"})
        if lines := [line for name in ATTRIBUTES if name in self.form for line in ATTRIBUTES[name]]:
            append(folder / ".gitattributes", "".join(f"{line}\n" for line in lines))

    def commit(self, repository, message):
        """Commits everything, with `add -f` so that some tracked files match ignore rules."""
        repository.git("add", "-A", "-f")
        repository.git("commit", "-q", "-m", message)

    def commit_more(self, repository, message):
        self.log(f"commit: {message}")
        self.add_files(repository.path / self.start, 2)
        self.commit(repository, message)

    def make_history(self, path):
        repository = self.init(path, self.local_settings)
        self.fill_top(path)
        if self.submodules:
            library = self.init(self.folder / "library", {})
            self.fill(library.path)
            self.commit(library, "The library")
            repository.git("submodule", "add", "-q", library.path, SUBMODULE)
        self.commit(repository, "The first commit")
        self.commit_more(repository, "The second commit")
        return repository

    def clone(self):
        upstream = self.make_history(self.folder / "upstream")
        flags = ["--depth=1"] * ("shallow" in self.form)
        flags += ["--filter=blob:none"] * ("partial" in self.form)
        flags += [f"--config={key}={value}" for key, value in self.local_settings.items()]
        upstream.git("clone", "-q", *flags, f"file://{upstream.path}", self.root / "main")
        return Repository(self.root / "main", self.env)

    def make_branches(self, main):
        """Leaves the default branch, which may then move on, and makes work that is not in HEAD."""
        if "linked worktree" in self.form:
            main.git("worktree", "add", "-q", "-b", "feature", self.top.path)
        elif "feature branch" in self.form or "detached HEAD" in self.form:
            main.git("switch", "-q", "-c", "feature")
        else:
            return
        if self.rng.random() < 0.8:
            self.commit_more(self.top, "On the feature branch")
        if "detached HEAD" in self.form:
            self.top.git("switch", "-q", "--detach")
        if self.rng.random() < 0.5:
            self.log("commit: On main, after the merge base")
            newer = main.git("commit-tree", "-p", "main", "-m", "Newer", "main^{tree}").strip()
            main.git("update-ref", "refs/heads/main", newer)

    def make_sparse(self):
        if self.rng.random() < 0.5:
            self.top.git("sparse-checkout", "set", "--no-cone", "/*", f"!/{OUTSIDE_SPARSE}/")
            self.log("sparse by patterns")
        else:
            # git adds no file outside the cone, so it has every folder that a command can make.
            made = [f"cloned-{number}" for number in range(20)]
            cone = ["apps", SUBMODULE, *FOLDERS, *made]
            self.top.git("sparse-checkout", "set", "--cone", "--skip-checks", *cone)
            self.log("sparse by cone")

    def make_repository(self):
        if "no commit" in self.form:
            main = self.init(self.top.path, self.local_settings)
            self.fill_top(main.path)
        else:
            cloned = "shallow" in self.form or "partial" in self.form or self.rng.random() < 0.2
            main = self.clone() if cloned else self.make_history(self.root / "main")
            self.make_branches(main)
            if self.submodules:
                self.top.git("submodule", "update", "-q", "--init")
            if "sparse" in self.form:
                self.make_sparse()
            if self.rng.random() < 0.3:
                self.log("the user has a stash and another branch")
                append(self.top.path / "README", "Stashed.\n")
                self.top.git("stash", "-q")
                self.top.git("branch", "other", "stash")
        if self.rng.random() < 0.5:
            self.write_rules(main.path / ".git/info/exclude", RULES)

    def make(self):
        if self.form.has_git:
            self.make_repository()
        else:
            self.fill_top(self.top.path)
        for _ in range(self.rng.choice([0, 2, 4, 6])):
            place = self.rng.choice(self.places)
            command = self.commands.for_user(self.top.path / place)
            self.log(f"the user runs: cd {quote(place)} && {command}")
            (self.top / place).bash(command)
        if "filter" in self.form:
            # The sandbox treats the user's edit of a filtered file as HEAD's version, so that edit
            # alone would not produce a commit of uncommitted work.
            (self.top.path / self.project / "notes.md").write_text("Uncommitted.\n")

    def copy(self, name):
        return self.top_in(copy_folder(self.root, self.folder / name))

    def plain_copy(self):
        """A copy in the state that a job starts from: the uncommitted work is one commit, ignored
        files are absent, and the only other branch is the default one, at the merge base."""
        top = self.copy("plain")
        if not self.form.has_git:
            top.git("init", "-q")
        if "linked worktree" in self.form:
            Repository(top.path.with_name("main"), self.env).git("switch", "-q", "--detach")
        for repository in [*(top / name for name in self.submodules), top]:
            repository.commit_work()
            repository.git("clean", "-qfdx")
            repository.git("reflog", "expire", "--expire=all", "HEAD")
        current = top.git("branch", "--show-current").strip()
        for branch in top.git("for-each-ref", "--format=%(refname:short)", "refs/heads").split():
            if branch not in (current, "main"):
                top.git("branch", "-q", "-D", branch)
        if current != "main":
            top.git("branch", "-f", "main", top.git("merge-base", "main", "HEAD").strip())
        top.git("stash", "clear")
        if self.form.has_history:
            # The sandbox has older versions of LFS and filtered files only as git stores them.
            filtered = [":(attr:filter=lfs)", ":(attr:filter=rot13)"]
            differing = top.changed_paths("main", "--", *filtered)
            self.commands.branches = sorted({current, "" if differing else "main"} - {""})
        return top

    def dissolve_new_repositories(self):
        """A repository that a command made is delivered as its files."""
        for path in self.commands.new_repositories:
            if path.exists():
                shutil.rmtree(path / ".git")
                Repository(path.parent, self.env).git("update-index", "--force-remove", path.name)
