"""Someone who types a page's blocks in, from top to bottom, in a folder of their own."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from sqtui import Client
from tests.docs import props
from tests.docs.pages import PYTHON, SESSION
from tests.terminal import open_and_quit

# The only programs that a block can name, so that none can reach a service manager or a package index.
TOOLS = "bash sh cat cp mv rm mkdir ls head tail grep sed sort cut wc tr tee tar gzip date chmod diff env sleep"
USUAL_ADDRESS = "http://127.0.0.1:8790"
# What the workstation shows once it has heard from its sandbox.
WORKSTATIONS = {(): "BTC-USD", ("demo",): "BTC trend", ("--hosted",): "Afar"}


class Reader:
    def __init__(self, command, monkeypatch, stack, vendors):
        self.monkeypatch, self.stack, self.vendors = monkeypatch, stack, vendors
        self._command, self._names = command, {"__name__": "__main__"}
        tools = Path.cwd().with_name("bin")
        tools.mkdir()
        for program in filter(None, map(shutil.which, TOOLS.split())):
            (tools / Path(program).name).symlink_to(program)
        for name, words in (("sqtui", "-P -m sqtui"), ("python", "")):
            props.write_script(tools / name, f'exec {shlex.quote(sys.executable)} {words} "$@"')
        monkeypatch.setenv("PATH", str(tools))

    def follow(self, block):
        if block.language in PYTHON:
            exec(compile(self._prepared(block.text), block.place, "exec"), self._names)
        elif block.language in SESSION:
            for line, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block.text, re.M):
                pattern = ".*".join(map(re.escape, _trimmed(expected).split("…")))
                assert re.fullmatch(pattern, printed := _trimmed(self._type(line)), re.S), f"It printed:\n{printed}"
        else:
            self._type(block.text)

    def _type(self, text):
        """Plain commands run in this process, which takes a tenth of the time. Anything more needs a real shell."""
        lines = [line for line in text.replace("\\\n", " ").splitlines() if line.strip()[:1] not in ("", "#")]
        if all(map(_is_plain, lines)):
            return "".join(self._sqtui(*shlex.split(self._prepared(line), comments=True)[1:]) for line in lines)
        script = ["bash", "-euo", "pipefail", "-c", self._prepared(text)]
        done = subprocess.run(script, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def _sqtui(self, *arguments):
        if arguments in WORKSTATIONS:
            open_and_quit(["sqtui", *arguments], WORKSTATIONS[arguments])
            return ""
        return self._command(*arguments)

    def _prepared(self, text):
        props.set_out(self, text)
        if USUAL_ADDRESS not in re.sub(r"\s#.*", "", text):
            return text
        # That port may be the user's own sandbox's.
        with Client.local() as client:
            return text.replace(USUAL_ADDRESS, client.url)


def _is_plain(line):
    """`./run` only passes these on to `sqtui`."""
    bare = re.sub(r"""'[^']*'|"[^"$`]*"|\s#.*""", "", line)
    return bool(re.fullmatch(r"(sqtui|\./run)( [^|&;<>$`*~()]*)?", bare.strip()))


def _trimmed(text):
    return re.sub(r" +$", "", text, flags=re.M).strip()
