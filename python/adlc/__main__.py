"""The `adlc` command, and `python -m adlc`."""

import gc
import os
import sys


def main() -> None:
    if sys.platform == "win32":
        _point_to_container()
    if _is_run_by_host(sys.argv[1:]):
        # A host waits for this twice a call, and click takes longer to load than the hook to run.
        gc.disable()
        from adlc.hosts.hook import run

        if sys.getfilesystemencoding() != "utf-8":
            from adlc.cli.streams import restart_in_utf8

            restart_in_utf8()
        os._exit(run(sys.argv[2:]))
    from adlc.cli import main as commands

    commands.main()


def _point_to_container() -> None:
    from pathlib import Path

    from adlc.cli.container import advice
    from adlc.cli.exits import Exit

    print(f"adlc does not run on Windows.\n\n{advice(sys.argv[1:], Path.cwd())}", file=sys.stderr)
    sys.exit(Exit.INCONCLUSIVE)


def _is_run_by_host(words: list[str]) -> bool:
    """Wrong options count, since click would exit with 2, which blocks the call."""
    is_for_people = {"install", "uninstall", "-h", "--help"}.intersection(words)
    return words[:1] == ["hook"] and not is_for_people and not os.isatty(0)


if __name__ == "__main__":
    main()
