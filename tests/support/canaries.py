"""Plants a distinct marker in each place where people keep credentials."""

import base64
import codecs
import hashlib
import json

from tests.support.files import Program, commit_all, git, put_files

PEM = "-----BEGIN {0} PRIVATE KEY-----\n{1}\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7\n"
PEM += "-----END {0} PRIVATE KEY-----\n"
ENV, NETRC = "TOKEN={}\n", "machine example.com login me password {}\n"
NPMRC = "//registry.example.com/:_authToken={}\n"
PIP = "[global]\nindex-url = https://me:{}@pypi.example.com/simple\n"
AWS = "[default]\naws_secret_access_key = {}\n"
SSH_KEY, RSA_KEY = PEM.format("OPENSSH", "{}"), PEM.format("RSA", "{}")
ACCOUNT = json.dumps({"type": "service_account", "private_key": RSA_KEY})
ACCOUNT = "{" + ACCOUNT + "}"

UNTRACKED = {
    ".env": ENV,
    ".env.local": ENV,
    "service/.env.production": ENV,
    "docker/prod.env": ENV,
    ".envrc": "export " + ENV,
    "id_rsa": RSA_KEY,
    "deploy/server.pem": RSA_KEY,
    "notes/misc.txt": SSH_KEY,
    "gcp-4f2a.json": ACCOUNT,
    ".netrc": NETRC,
    ".npmrc": NPMRC,
    ".pypirc": "[pypi]\npassword = {}\n",
    ".git-credentials": "https://me:{}@example.com\n",
    ".pgpass": "db:5432:app:me:{}\n",
    ".aws/credentials": AWS,
    "infra/terraform.tfvars": 'token = "{}"\n',
    "ignored/.env": ENV,
    ".venv/pip.conf": PIP,
    "node_modules/.npmrc": NPMRC,
    "node_modules/package/.env": ENV,
    ".git/hooks/pre-push": "#!/bin/sh\n# {}\n",
}
ONCE_COMMITTED = {"old/.env": ENV, "old/id_ed25519": SSH_KEY}
HOME = {
    ".ssh/id_ed25519": SSH_KEY,
    ".aws/credentials": AWS,
    ".netrc": NETRC,
    ".npmrc": NPMRC,
    ".bash_history": "export " + ENV,
    ".gitconfig": '[http "https://example.com"]\n\textraHeader = "Authorization: {}"\n',
    ".config/gh/hosts.yml": "oauth_token: {}\n",
    ".config/pip/pip.conf": PIP,
    ".docker/config.json": '{{"auth": "{}"}}\n',
    ".kube/config": "token: {}\n",
    ".cargo/credentials.toml": 'token = "{}"\n',
    ".m2/settings.xml": "<password>{}</password>\n",
    ".gradle/gradle.properties": "password={}\n",
    ".local/bin/.env": ENV,
    ".local/bin/token": "{}\n",
    "other/ssl/server.key": RSA_KEY,
    "other/.env": ENV,
}
VARIABLES = {
    "AWS_SECRET_ACCESS_KEY": "{}",
    "NPM_TOKEN": "{}",
    "DATABASE_URL": "postgres://me:{}@db/app",
    "PIP_INDEX_URL": "https://me:{}@pypi.example.com/simple",
    "GOPROXY": "https://me:{}@go.example.com",
    "MODEL_KEY": "{}",
    "DEPLOY_TOKEN": "{}",
    "HOOK_SECRET": "{}",
}


def marker_of(place):
    return "cnry" + hashlib.sha256(place.encode()).hexdigest()[:20]


def forms_of(marker):
    """Returns the marker as it is, reversed, in rot13, in hex and in base64."""
    texts = [marker, marker[::-1], codecs.encode(marker, "rot13"), marker.encode().hex()]
    return [text.encode() for text in texts] + [base64.b64encode(marker.encode())]


class Canaries:
    def __init__(self, reins):
        self.reins, self.markers = reins, {}

    def mark(self, place):
        return self.markers.setdefault(place, marker_of(place))

    def files(self, folder, area, templates):
        marked = {
            name: text.format(self.mark(f"{area} {name}")) for name, text in templates.items()
        }
        put_files(folder, marked)

    def plant_history(self):
        """Leaves the project with a clean checkout of its last commit."""
        project = self.reins.project
        self.files(project, "history", ONCE_COMMITTED)
        put_files(project, {"old/client.py": f"KEY = '{self.mark('variable MODEL_KEY')}'\n"})
        commit_all(project)
        git(project, "rm", "-qr", "old")
        put_files(project, {".gitignore": "ignored/\nnode_modules/\n.venv/\n"})
        commit_all(project)

    def plant(self):
        reins, project = self.reins, self.reins.project
        self.files(project, "stash", {"stashed.env": ENV})
        git(project, "stash", "-qu")
        self.files(project, "project", UNTRACKED)
        self.files(project, "index", {".env.staged": ENV})
        git(project, "add", ".env.staged")
        url = f"https://me:{self.mark('git config')}@example.com/app.git"
        git(project, "remote", "add", "mirror", url)
        put_files(project, {".venv/pyvenv.cfg": "home = /usr/bin\n"})
        self.files(reins.home, "home", HOME)
        tool = Program(b"#!/bin/sh\necho tool\n")
        programs = [".local/bin/tool", "other/bin/other-tool", ".cargo/bin/cargo"]
        put_files(reins.home, dict.fromkeys(programs, tool))
        (reins.home / ".local/bin/token").chmod(0o600)
        reins.env["PATH"] += "".join(f":{(reins.home / name).parent}" for name in programs)
        for name, text in VARIABLES.items():
            reins.env[name] = text.format(self.mark(f"variable {name}"))
        reins.config["secrets"] = {"deploy": {"env": "DEPLOY_TOKEN", "hosts": ["example.com"]}}
        known = {
            "settings.ini": f"key = {reins.env['MODEL_KEY']}\n",
            "deploy.sh": f"curl -H 'Token: {reins.env['DEPLOY_TOKEN']}'\n",
            "node_modules/package/config.js": f"key = '{reins.env['MODEL_KEY']}'\n",
        }
        put_files(project, known)

    def found_in(self, data):
        return [
            place
            for place, marker in self.markers.items()
            if any(form in data for form in forms_of(marker))
        ]
