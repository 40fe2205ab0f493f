"""The entry point of Branchwise: starts the GUI, or runs a command."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from typing import Any


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command that `argv` names, or else the GUI, and return the exit status."""
    from core import runtime
    from core.cli import main as cli

    command_line = list(sys.argv[1:] if argv is None else argv)
    runtime.configure_process()
    if command_line and command_line[0] in cli.COMMAND_NAMES:
        status = cli.run_cli(command_line[0], command_line[1:], render=_render_export)
    else:
        status = cli.run_with_error_handling(
            lambda: _open_window(cli.parse_gui_arguments(command_line))
        )
    # A caller that passes `argv` controls the process, so it must not be terminated here.
    if argv is None:
        runtime.exit_if_fit_is_running(status)
    return status


def _open_window(arguments: Namespace) -> int:
    from gui import app

    return app.run_application(arguments)


def _render_export(*args: Any) -> None:
    """Write an export format that needs Qt, which `core` may not import."""
    from gui import app, export_menu

    app.start_offscreen()
    export_menu.render_export(*args)


if __name__ == "__main__":
    if getattr(sys, "frozen", False):
        import multiprocessing

        # On macOS a library's first lock starts the resource tracker, by running this executable.
        multiprocessing.freeze_support()
    sys.exit(main())
