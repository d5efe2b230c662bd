"""The README's commands run, the manual's name real flags, and its links lead somewhere."""

import functools
import os
import re
import shlex
import signal
import subprocess
import urllib.request

import pytest
from conftest import BUILD, ROOT, run

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]

# What keeps a README command short. `./shoal test` is a stage of CI by itself.
SHORTER = {"demo": ["--seconds=2"], "reproduce": ["--effort=smoke"]}


def blocks(page):
    return "".join(re.findall(r"^```\w*\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE))


@pytest.mark.parametrize(
    "line", [line for line in blocks(PAGES[0]).splitlines() if line != "./shoal test"]
)
def test_the_readmes_commands_run(line, tmp_path):
    (tmp_path / "shoal").symlink_to(ROOT / "shoal")
    words = shlex.split(line, comments=True)
    if words[1] != "view":
        assert run(*words, *SHORTER.get(words[1], []), cwd=tmp_path)
        return
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(words, cwd=tmp_path, **pipes) as viewer:
        try:
            link = next(
                found[0] for text in viewer.stdout if (found := re.search(r"http://127\S+", text))
            )
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert b"<html" in direct.open(link).read()
        finally:
            viewer.send_signal(signal.SIGINT)
    assert viewer.returncode == 0


@functools.cache
def help_of(*command):
    return run(BUILD / "bin/shoal", *command, "--help")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: os.path.relpath(page, ROOT))
def test_commands_name_flags_that_exist(page):
    text = page.read_text().replace("\\\n", " ")
    for line in re.findall(r"(?:^|`)(?:\./)?shoal ([a-z][^`\n#]*)", text, re.MULTILINE):
        words = line.split()
        if words[0] in ("test", "build", "exec"):  # The launcher's.
            continue
        known = help_of(*words[: 2 if words[0] in ("arena", "token") else 1])
        for flag in re.findall(r"--[a-z-]+", line):
            assert re.search(rf"{flag}\b(?!-)", known), f"shoal {line}"


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: os.path.relpath(page, ROOT))
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
