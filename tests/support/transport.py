"""Sends a test's commands through a real server, so that one test covers both transports."""

import json

ON_THE_STATE_FOLDER = {"serve", "user", "gc", "store", "check", "init", "overlay"}


class ThroughServer:
    """Makes every command that uses the service go to `server`, as the admin ann.

    The server starts with the first such command and reloads when `reins.config` has changed, so a
    test sets up its config just as it would for commands that run in-process."""

    def __init__(self, reins, server, groups):
        self.groups = groups
        self.reins, self.server, self.loaded = reins, server, None
        self.start_command, reins.start = reins.start, self.start

    def start(self, *arguments, **options):
        if arguments[0] not in ON_THE_STATE_FOLDER:
            self.prepare_server()
        return self.start_command(*arguments, **options)

    def prepare_server(self):
        config = json.dumps(self.reins.config)
        if self.loaded is None:
            token = self.server.user("ann", *self.groups, admin=True).token
            self.reins.env.update(REINS_TOKEN=token, REINS_SERVER=self.server.url)
        elif config != self.loaded:
            assert "reloaded" in self.server.reload()
        self.loaded = config

    def close(self):
        self.reins.start = self.start_command
        self.reins.env.pop("REINS_SERVER", None)
