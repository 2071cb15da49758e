"""`boundary-audit ui`."""

import os
import sys

import click

from auditor.cli import options
from auditor.cli.console import tell


@click.command("ui", short_help="Explore an audit in the browser, and try what-ifs.")
@options.traces
@options.system
@click.option(
    "--port", type=click.IntRange(1, 65535), help="The port to use.  [default: the first free from 8501]"
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def command(traces: tuple[str, ...], systems: tuple[str, ...], port: int | None, no_browser: bool) -> None:
    """Explore an audit in the browser, and try what-ifs.

    TRACES are files or folders, or one saved audit. With none, the app offers an upload and the demo.
    It listens on this machine only and sends no usage statistics.
    """
    from auditor.dashboard import server
    from auditor.dashboard.opening import check_paths

    def announce(address: str) -> None:
        tell(f"The app is at {address}, for this machine only. Ctrl-C stops it.")
        if not no_browser and _has_desktop():
            import webbrowser

            webbrowser.open(address)

    check_paths(traces, systems)
    arguments = [*(f"--system={path}" for path in systems), "--", *traces]
    server.serve(arguments, server.choose_port(port), announce)


def _has_desktop() -> bool:
    """Whether there is a graphical desktop. Without one, a text browser would take over the terminal."""
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
