"""Two ways to start the `ullage` command, each as a process of its own."""

import multiprocessing
import os
import signal
import subprocess
import sys

from tests.support import ULLAGE

# Imported once and not in every process, where they take longer than most tests. None of them
# reads the environment or Django's settings as it loads.
LIBRARIES = """
    autobahn.twisted.websocket click django.contrib.admin django.core.asgi
    django.core.management.commands.migrate django.db.backends.sqlite3.base environ
    genai_prices.data httpcore opentelemetry.proto.collector.logs.v1.logs_service_pb2
    prometheus_client psycopg redis.asyncio twisted.internet.asyncioreactor
    twisted.internet.endpoints twisted.web.http ullage.commands.importer ullage.probes.runner
"""

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload([*LIBRARIES.split(), __name__])


def from_scratch(arguments, env, folder, stdout, stderr):
    """As a user's shell would start it."""
    with stdout.open("a") as out, stderr.open("a") as err:
        return subprocess.Popen([ULLAGE, *arguments], env=env, cwd=folder, stdout=out, stderr=err)


class Forked(_context.Process):
    """From a process that has the libraries loaded. Offers what the tests use of `Popen`."""

    def __init__(self, *how):
        super().__init__(target=_run_ullage, args=how)
        self.start()

    @property
    def returncode(self):
        return self.exitcode

    def poll(self):
        return self.exitcode

    def wait(self, timeout):
        self.join(timeout)
        assert self.exitcode is not None, "the process did not end"
        return self.exitcode

    def send_signal(self, number):
        os.kill(self.pid, number)


def _run_ullage(arguments, env, folder, stdout, stderr):
    os.environ.clear()
    os.environ.update(env)
    os.chdir(folder)
    sys.dont_write_bytecode = False  # Or every process compiles Ullage anew.
    for number, path in enumerate((stdout, stderr), 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), number)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    from dashboard.cli import main

    main(arguments, prog_name="ullage")
