"""Codex tells nobody that a permission was given, so the watcher looks for the command."""

import os
import subprocess
from contextlib import contextmanager

import psutil
import pytest

from ullage.names import digest
from ullage.sources.claude_code.registry import Entry
from ullage.sources.running.grants import Prompt

ASKED = "echo; read line"


@contextmanager
def running(command, thread):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        ["/bin/sh", "-c", command], env={"CODEX_THREAD_ID": thread}, **pipes
    ) as it:
        it.stdout.readline()
        yield psutil.Process(it.pid)


@pytest.mark.parametrize(
    ("command", "thread", "after", "is_granted"),
    [
        (ASKED, "main", 0.1, True),
        (ASKED, "main", -0.1, False),
        (ASKED, "subagent", 5, False),
        ("echo; read other", "main", 0.1, False),
        ("echo; read other", "main", 5, True),
    ],
)
def test_a_command_that_began_before_the_first_look(command, thread, after, is_granted):
    with running(command, thread) as child:
        asked = {"asked_at": child.create_time() - after, "command": digest(ASKED)}
        prompt = Prompt(Entry(os.getpid(), "main", 0, asking="main", **asked))
        assert bool(prompt.look()) == is_granted
