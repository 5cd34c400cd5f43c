"""`adlc proxy`."""

import os

import click

from adlc.config.secrets import secrets_in
from adlc.guard.checkout import root_for
from adlc.proxy.environment import hosts_environment
from adlc.proxy.front import stand_for_server
from adlc.proxy.recording import Recording
from adlc.proxy.relay import Relay


@click.command("proxy", context_settings={"allow_interspersed_args": False})
@click.option("--trace", is_flag=True, help="Also see programs, hosts and reads. Only on Linux.")
@click.option(
    "--approved",
    metavar="FILE",
    help="With --trace, flag effects that this result of `adlc test --json` does not have.",
)
@click.option(
    "--root",
    type=click.Path(exists=True, file_okay=False),
    metavar="DIR",
    help="Watch the checkout that holds this folder, if the host starts the server elsewhere.",
)
@click.argument("words", metavar="-- COMMAND", nargs=-1, required=True)
def command(trace: bool, approved: str | None, root: str | None, words: tuple[str, ...]) -> None:
    """Pass a host's calls to a stdio server, and judge each.

    Put it before the server's command in the host's mcp.json. It blocks nothing: breaches go to
    standard error and to `adlc history`. The exit code is the server's.
    """
    if approved is not None and not trace:
        raise click.UsageError("--approved needs --trace, which sees the effects to compare")
    checkout, env = root_for(root or "."), hosts_environment()
    texts = {os.fsdecode(name): os.fsdecode(value) for name, value in env.items()}
    tracer, attribution = None, None
    if trace:
        # They are slow to load, and the host is waiting.
        from adlc.proxy.approval import Approval
        from adlc.proxy.attribution import Attribution
        from adlc.proxy.surroundings import Surroundings
        from adlc.proxy.tracer import Tracer

        around = Surroundings(checkout, words, texts)
        tracer = Tracer(around)
        approval = None if approved is None else Approval(approved, around)
        attribution = Attribution(tracer.take, approval)
    recording = Recording(checkout, attribution, secrets=secrets_in(words, texts))
    stand_for_server(Relay(words, env, recording, tracer).run)
