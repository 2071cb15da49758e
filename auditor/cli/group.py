"""The `boundary-audit` command group: its subcommands, its error handling and its exit codes."""

import errno
import os
import os.path
import sys
import traceback
from importlib import import_module
from typing import Any

import click

from auditor.cli.console import discard, fill_closed_streams, tell
from auditor.errors import InputError, NothingToAuditError

# Each name is a module of this package that defines `command`, and keeps heavy imports inside that function.
COMMANDS = [
    "demo",
    "audit",
    "init",
    "fix",
    "trial",
    "record",
    "check",
    "pull",
    "pack",
    "ui",
    "tokenizer",
]

BAD_INPUT, NOTHING_TO_AUDIT, BUG, INTERRUPTED = 2, 3, 4, 130
_FAILED_WRITES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EBADF)


class _Commands(click.Group):
    """A click group that imports each subcommand on demand, and turns exceptions into exit codes."""

    def main(self, *args: Any, **kwargs: Any) -> Any:
        fill_closed_streams()
        try:
            return super().main(*args, **kwargs)
        except OSError as error:  # click could not print its help or its complaint
            discard(sys.stdout)
            tell(f"error: a write failed: {error.strerror}.")
            sys.exit(BAD_INPUT)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"auditor.cli.{cmd_name}").command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        first = args[0] if args and not ctx.resilient_parsing else ""
        named = [arg for arg in args if arg in COMMANDS]
        if first not in (*COMMANDS, "-h", "--help", "--version") and (named or os.path.lexists(first)):
            command = named[0] if named else "audit"
            ctx.fail(f"The command comes first: boundary-audit {command} [TRACES]... [OPTIONS]")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except InputError as error:
            tell(f"error: {error}")
            ctx.exit(NOTHING_TO_AUDIT if isinstance(error, NothingToAuditError) else BAD_INPUT)
        except (KeyboardInterrupt, click.Abort):
            tell("Interrupted. Nothing was written.")
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:  # from `--help | head`; for a report, the code that prints it catches this
            discard(sys.stdout)
            ctx.exit(0)
        except Exception as error:
            from auditor.workers import WorkerDiedError

            if isinstance(error, OSError) and error.errno in _FAILED_WRITES:
                raise
            if isinstance(error, WorkerDiedError):
                tell(f"error: {error}")
                ctx.exit(BUG)
            tell(f"{traceback.format_exc()}\nThis is a bug in boundary-audit. Please report the lines above.")
            ctx.exit(BUG)


@click.group("boundary-audit", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="boundary-audit", prog_name="boundary-audit")
def main() -> None:
    """Find which subagents earn their boundary, and measure what collapsing the others saves.

    Start with `boundary-audit demo`.
    """
    from auditor.workers.pool import LEAN_LIBRARIES, collect_garbage_rarely

    collect_garbage_rarely()
    if click.get_current_context().invoked_subcommand not in (
        "record",
        "trial",
    ):  # they run the user's program
        os.environ.update(LEAN_LIBRARIES | dict(os.environ))
