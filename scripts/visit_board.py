"""Starts the given `ullage`, signs in, and fetches the board and every file that it links."""

import re
import subprocess
import sys

import httpx

command = [sys.argv[1], "serve", "--port", "0"]
with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
    try:
        link = next(line.strip() for line in server.stdout or () if "http" in line)
        with httpx.Client(follow_redirects=True, trust_env=False) as browser:
            board = browser.get(link).raise_for_status()
            files = re.findall(r'"(/static/[^"]+)"', board.text)
            if "Connect your first agent" not in board.text or not files:
                sys.exit("the board did not render")
            for path in files:
                browser.get(board.url.join(path)).raise_for_status()
    finally:
        server.terminate()
