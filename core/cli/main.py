"""Parses the command line, dispatches to a command, and maps errors to exit statuses."""

import argparse
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Protocol

from core import __version__, i18n
from core.cli.output import ProgressPrinter
from core.errors import CancelledError, UserError, describe_out_of_memory
from core.i18n import _
from core.progress import Progress
from core.runtime import reduce_garbage_collection

COMMAND_NAMES = ("inspect", "train", "explain", "predict", "update", "export")
EXIT_USER_ERROR = 2
EXIT_INTERRUPTED = 130


class Command(Protocol):
    """The functions that a command's module defines."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None: ...

    def run_command(self, arguments: argparse.Namespace, progress: Progress) -> int | None: ...


def _import_command(name: str) -> Command:
    """Return the module of the command `name`, without importing other commands' dependencies."""
    match name:
        case "inspect":
            from core.cli import inspect

            return inspect
        case "train":
            from core.cli import train

            return train
        case "explain":
            from core.cli import explain

            return explain
        case "predict":
            from core.cli import predict

            return predict
        case "update":
            from core.cli import update

            return update
        case "export":
            from core.cli import export

            return export
    raise ValueError(f"name must be one of {COMMAND_NAMES}, got {name!r}")


def _get_command_descriptions() -> dict[str, str]:
    return {
        "inspect": _("Show how a file is read: its columns, their kinds and their blanks."),
        "train": _("Train and compare models, and save them as a project."),
        "explain": _("Say which columns a model uses, and how they move its answer."),
        "predict": _("Score the rows of a new file."),
        "update": _("Train a project again on a newer file, with the same choices."),
        "export": _("Write a model as rules, code, a workbook, a picture or a report."),
    }


def parse_gui_arguments(argv: Sequence[str]) -> argparse.Namespace:
    """Parse `argv` for a launch without a command. Raise `UserError` for a misspelled command."""
    is_bare_word = argv and not Path(argv[0]).suffix
    if is_bare_word and (close_matches := get_close_matches(argv[0], COMMAND_NAMES, 1)):
        message = _("There is no command “{name}”. Did you mean “{nearest}”?")
        raise UserError(message.format(name=argv[0], nearest=close_matches[0]))
    command_list = "\n".join(
        f"  {name:<9}{description}" for name, description in _get_command_descriptions().items()
    )
    parser = argparse.ArgumentParser(
        prog="branchwise",
        description=_(
            "Turns a spreadsheet into a classifier that you can read, trust and hand on."
        ),
        epilog=_("Commands, each with its own --help:") + "\n" + command_list,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "file", nargs="?", type=Path, metavar="FILE", help=_("a table or a project to open")
    )
    parser.add_argument("--version", action="version", version=f"Branchwise {__version__}")
    parser.add_argument(
        "--self-test",
        type=Path,
        metavar="FOLDER",
        help=_("go through every step and tab, and save a picture of each in this folder"),
    )
    parser.add_argument("--target", metavar="COLUMN", help=_("the outcome, for --self-test"))
    parser.add_argument(
        "--language",
        choices=i18n.LANGUAGE_NAMES,
        help=_("the window's language, for this launch"),
    )
    parser.add_argument(
        "--theme", choices=("light", "dark"), help=_("the window's colours, for this launch")
    )
    return parser.parse_args(argv)


def run_cli(name: str, argv: Sequence[str], render: Callable[..., None]) -> int:
    """Run the command `name` with `argv`, and return its exit status.

    `render` writes the exports that need Qt. The command receives it as `arguments.render`.
    """
    reduce_garbage_collection()
    command = _import_command(name)
    parser = argparse.ArgumentParser(
        prog=f"branchwise {name}", description=_get_command_descriptions()[name]
    )
    command.add_arguments(parser)
    parser.set_defaults(render=render)
    arguments = parser.parse_args(argv)
    progress = Progress(on_report=ProgressPrinter())
    try:
        with _cancel_on_interrupt(progress):
            return run_with_error_handling(lambda: command.run_command(arguments, progress))
    finally:
        # Without cancellation, worker threads would delay the exit after an error.
        progress.cancel_event.set()


@contextmanager
def _cancel_on_interrupt(progress: Progress) -> Iterator[None]:
    """Cancel `progress` on Ctrl+C, before `KeyboardInterrupt` makes thread pools join workers."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    if not is_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return

    def handle_interrupt(_signal_number: int, _frame: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        progress.cancel_event.set()
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, handle_interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def run_with_error_handling(task: Callable[[], int | None]) -> int:
    """Run `task` and return its exit status. Expected errors print a message, not a traceback."""
    try:
        return task() or 0
    except UserError as error:
        print(error, file=sys.stderr)
        return EXIT_USER_ERROR
    except MemoryError:
        print(describe_out_of_memory(), file=sys.stderr)
        return EXIT_USER_ERROR
    except (CancelledError, KeyboardInterrupt):
        print(_("Stopped."), file=sys.stderr)
        return EXIT_INTERRUPTED
    except BrokenPipeError:
        # The reader, such as `head`, closed the pipe. Python must not flush to it again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
