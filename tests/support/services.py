"""Real PostgreSQL, Redis and an OpenID provider, each in a scratch folder on a loopback port."""

import json
import os
import shutil
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import psycopg

from tests.support import confined, eventually, free_port, missing, program


class Service:
    def __init__(self, folder):
        self.folder, self.port, self.process = folder, free_port(), None

    def launch(self, *command):
        with (self.folder / f"{type(self).__name__}.log").open("a") as log:
            self.process = subprocess.Popen(
                command, env={"HOME": str(self.folder)}, cwd=self.folder, stdout=log, stderr=log
            )
        eventually(self.is_ready, 60)
        return self

    def stop(self, how=signal.SIGINT):
        if self.process and self.process.poll() is None:
            self.process.send_signal(how)
            self.process.wait(60)


class Postgres(Service):
    def __init__(self, folder, copy_of=None):
        super().__init__(folder)
        found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
        self.programs = Path(found[0] or missing("PostgreSQL is not installed")).parent
        # It refuses to run as root, so root gives it a user namespace in which it is not.
        self.as_user = [program("unshare"), "--map-user=1000"] if os.geteuid() == 0 else []
        if copy_of:
            shutil.copytree(copy_of.folder / "pg", folder / "pg")
            return
        create = [self.programs / "initdb", "-D", folder / "pg", "-U", "ullage", "-E", "UTF8", "-N"]
        subprocess.run([*self.as_user, *create], env={}, check=True, capture_output=True)

    def url(self, database="postgres"):
        return f"postgres://ullage@127.0.0.1:{self.port}/{database}"

    def start(self):
        options = ["-D", self.folder / "pg", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        return self.launch(*self.as_user, self.programs / "postgres", *options, "-F")

    def is_ready(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url()):
            return True


class Redis(Service):
    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}"

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        return self.launch(program("redis-server"), *options)

    def is_ready(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True


class OidcProvider(Service):
    """npm's `oidc-provider`, from the folder that `NODE_PATH` names."""

    is_ready = Redis.is_ready

    @property
    def url(self):
        return f"http://localhost:{self.port}"

    def start(self, callback):
        modules = Path(os.environ.get("NODE_PATH", ""))
        if not (modules / "oidc-provider").is_dir():
            missing("oidc-provider is not installed in NODE_PATH")
        script = Path(__file__).with_name("oidc_provider.cjs")
        return self.launch(confined("node"), script, str(self.port), callback, modules)

    def knows(self, **people):
        (self.folder / "people.json").write_text(json.dumps(people))
