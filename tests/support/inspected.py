"""A real server in which a test can run code of its own."""

import ast
import os
import subprocess
import sys

from tests.support.server import Server

_MAIN = """
import sys, threading

def answer():
    names = {}
    for line in sys.stdin:
        *steps, last = line.split(";")
        exec(";".join(steps), names)
        print(repr(eval(last, names)), flush=True, file=answers)

answers = open(int(sys.argv.pop(1)), "w")
threading.Thread(target=answer, daemon=True).start()
from dashboard.cli import main
main()
"""


class Inspected(Server):
    def __init__(self, folder, **settings):
        super().__init__(folder, **settings)
        self.launch = self._launch

    def evaluate(self, code):
        """Statements, and then an expression, with semicolons between."""
        print(code, file=self.process.stdin, flush=True)
        return ast.literal_eval(self._answers.readline())

    def _launch(self, arguments, env, folder, stdout, stderr):
        reading, writing = os.pipe()
        self._answers = os.fdopen(reading)
        command = [sys.executable, "-c", _MAIN, str(writing), *arguments]
        with stdout.open("a") as out, stderr.open("a") as err, os.fdopen(writing, "w"):
            pipes = {"stdin": subprocess.PIPE, "stdout": out, "stderr": err, "pass_fds": [writing]}
            return subprocess.Popen(command, env=env, cwd=folder, text=True, **pipes)
