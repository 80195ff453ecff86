"""The manual's pages, and a reader who types in their examples."""

import io
import os
import re
import subprocess
import sys
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import httpx

from tests.servers import wait_until
from tests.servers.process import PLAIN_HTTP
from tests.web.support import streamer_run

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.glob("*.md"), *ROOT.glob("benchmarks/**/*.md")])

_BLOCK = re.compile(r"^(<!-- not run -->\n+)?```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


class Block(NamedTuple):
    language: str
    text: str
    is_run: bool


def blocks(page):
    found = _BLOCK.findall(page.read_text("utf-8"))
    return [Block(language, text, not marked) for marked, language, text in found]


def prose(page):
    return _BLOCK.sub("", page.read_text("utf-8"))


def page_id(page):
    return str(page.relative_to(ROOT))


class Reader(ExitStack):
    """Follows a page from an empty folder that has a link to docs/.

    `sh` and `python` blocks are run in order, unless `<!-- not run -->` stands before them. A block
    that is just `streamer run` starts the service. Each line of a `text` block must be in the
    output of the block before it, but for its digits, which move when a model is improved.
    """

    def __init__(self, folder, monkeypatch):
        super().__init__()
        (folder / "docs").symlink_to(DOCS)
        self.url, self._monkeypatch, self._names = None, monkeypatch, {"__name__": "__main__"}
        self._last_folder = folder / ".folder"
        monkeypatch.chdir(folder)
        monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        monkeypatch.setenv("COLUMNS", "200")

    def follow(self, page):
        """Run the page's examples, and return how many there were."""
        printed, count = None, 0
        runners = {"sh": self._shell, "python": self._python}
        for block in blocks(page):
            if block.language in runners:
                printed = runners[block.language](block.text) if block.is_run else None
                count += block.is_run
            elif block.language == "text" and block.is_run and printed is not None:
                for line in block.text.splitlines():
                    assert _shape(line) in _shape(printed), f"{line!r} is not in:\n{printed}"
        return count

    def get(self, path, **query):
        return httpx.get(self.url + path, params=query, **PLAIN_HTTP, timeout=60).json()

    def _python(self, code):
        with redirect_stdout(io.StringIO()) as printed:
            exec(code, self._names)
        return printed.getvalue()

    def _shell(self, script):
        if script.strip() == "streamer run":
            self.url = self.enter_context(streamer_run(Path.cwd()))
            self._monkeypatch.setenv("STREAMER_URL", self.url)
            return ""
        command = ["bash", "-eo", "pipefail", "-c", f'{script}\npwd > "{self._last_folder}"']
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert done.returncode == 0, script + done.stdout + done.stderr
        self._monkeypatch.chdir(self._last_folder.read_text().strip())
        if self.url and "streamer send" in script:
            self._catch_up(re.findall(r"--project (\S+)", script))
        return done.stdout + done.stderr

    def _catch_up(self, named):
        """Wait for what `send` appended, as a person does without noticing."""

        def is_applied(project):
            idle = {"type": "retract", "item": "none", "worker": "nobody"}
            query = {"project": project, "wait": True}
            reply = httpx.post(
                f"{self.url}/v1/events", json=idle, params=query, **PLAIN_HTTP, timeout=120
            )
            return reply.json()["applied"]

        def has_caught_up():
            projects = {*named, *(each["project"] for each in self.get("/v1/projects"))}
            return projects and all(map(is_applied, projects))

        wait_until(has_caught_up, "the service to catch up", 120)


def _shape(text):
    return re.sub(r"-?\d(?:[\d,.]*\d)?", "0", " ".join(text.split()))
