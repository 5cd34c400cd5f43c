"""Starting a server that is written on the spot, with no run around it."""

from adlc.config.settings import Settings
from adlc.lab.lab import Lab
from adlc.lab.target import Target
from adlc.model.case import ArenaCase
from adlc.model.step import Call
from tests.safety.running import server


def lab_of(folder, code="", **settings):
    (project := folder / "project").mkdir(exist_ok=True)
    settings.setdefault("command", tuple(server(project, code)))
    return Lab(Target.of(Settings(project=project, settle=0.02, **settings)))


def call(lab, tool, **arguments):
    return lab.run(ArenaCase((Call(tool, arguments),)))
