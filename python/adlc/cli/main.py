"""The entry point: signals, errors and exit codes for every command."""

import signal
import sys
import traceback
from types import FrameType
from typing import NoReturn

import click

from adlc import __version__
from adlc.cli.exits import Exit
from adlc.cli.lazy import LazyGroup
from adlc.cli.streams import guard_streams, restart_in_utf8
from adlc.model.errors import AdlcError, InputError, NoSandbox
from adlc.model.text import printable

_COMMANDS = (
    "test replay compare demo init merge hook proxy history undo gauntlet generate run report "
    "snapshot diff"
)


@click.group(
    cls=LazyGroup,
    modules={name: name for name in _COMMANDS.split()},
    context_settings={
        "help_option_names": ["-h", "--help"],
        "max_content_width": 100,
        "show_default": True,
    },
    epilog="Exit codes: 0 passed, 1 failed or found something, 2 wrong usage, 3 could not judge.",
)
@click.version_option(__version__, prog_name="adlc")
def adlc() -> None:
    """Test MCP tools by what their calls really change."""


def main() -> NoReturn:
    restart_in_utf8()
    guard_streams()
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, _unwind)
    try:
        with adlc.make_context("adlc", sys.argv[1:]) as context:
            adlc.invoke(context)
        sys.exit(Exit.PASSED)
    except click.exceptions.Exit as done:
        sys.exit(done.exit_code)
    except click.ClickException as error:
        error.show()
        sys.exit(Exit.USAGE)
    except InputError as error:
        _stop(str(error), Exit.USAGE)
    except BrokenPipeError:
        sys.exit(128 + signal.SIGPIPE)
    except NoSandbox as error:
        _stop(f"{error}{_way_to_linux()}", Exit.INCONCLUSIVE)
    except (AdlcError, OSError) as error:
        _stop(str(error), Exit.INCONCLUSIVE)
    except KeyboardInterrupt:
        _stop("interrupted", 128 + signal.SIGINT)
    except Exception:
        # Python's own status for a crash is 1, which would read as a finding.
        _stop(f"internal error\n{traceback.format_exc()}", Exit.INCONCLUSIVE)


def _way_to_linux() -> str:
    from pathlib import Path

    from adlc.cli import container
    from adlc.sandbox.linux import IS_LINUX

    if IS_LINUX or not container.can_run(sys.argv[1:]):
        return ""
    return f"\n\n{container.advice(sys.argv[1:], Path.cwd())}"


def _unwind(number: int, frame: FrameType | None) -> None:
    """Leave through every `finally`, so that servers stop and arenas go."""
    sys.exit(128 + number)


def _stop(message: str, code: int) -> NoReturn:
    click.echo("adlc: " + printable(message, keep="\n"), err=True)
    sys.exit(code)
