"""Run the Streamlit server so that only this machine can reach it."""

import errno
import os
import socket
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from auditor.errors import InputError
from reports.charts import svg

HOST = "127.0.0.1"
LAUNCHER = Path(__file__).parent / "launcher" / "main.py"
_USUAL_PORTS = range(8501, 8601)

# These outrank the user's own Streamlit settings. .streamlit/config.toml repeats them.
SETTINGS: dict[str, object] = {
    "server.address": HOST,  # there is no login
    "server.allowedHosts": [HOST, "localhost"],  # against DNS rebinding
    "server.enableCORS": True,
    "server.enableXsrfProtection": True,
    "server.enableStaticServing": False,
    "server.enableAgentApi": False,
    "server.headless": True,  # or it asks for a mail address, and writes to the home folder
    "server.fileWatcherType": "none",
    # The browser would drop a larger file without telling the app, and the audit would lack it unawares.
    "server.maxUploadSize": 1_000_000,
    "browser.gatherUsageStats": False,
    "client.showErrorDetails": "type",  # a message may quote a trace
    "client.showErrorLinks": False,
    "client.toolbarMode": "minimal",  # no button to deploy it
    "runner.magicEnabled": False,  # or a stray expression would be shown unescaped
    "theme.base": "light",  # the charts have a white background
    "theme.primaryColor": svg.ACCENT,
    "theme.textColor": svg.INK,
    "theme.greenTextColor": svg.GAIN,
    "theme.redTextColor": svg.LOSS,
    "theme.blueTextColor": svg.VERDICT_COLOURS["keep_for_cost"][0],
    "theme.yellowTextColor": svg.VERDICT_COLOURS["unknown"][0],
    "theme.grayTextColor": svg.MUTED,
    "theme.paddingTop": "2.5rem",
    "theme.headingFontSizes": ["1.9rem", "1.4rem", "1.1rem"],
}


def choose_port(wanted: int | None) -> int:
    """Return the port `wanted` or, if that is `None`, the first free port from 8501 to 8600.

    Raises `InputError` if the wanted port, or every port in that range, cannot be opened.
    """
    for port in _USUAL_PORTS if wanted is None else [wanted]:
        try:
            with socket.socket() as probe:
                # The server sets SO_REUSEADDR too. Without it, a port that was just freed counts as busy.
                # On Windows the option would take a port that is in use.
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name != "nt")
                probe.bind((HOST, port))
        except OSError as error:
            cause = "another program is using it" if error.errno == errno.EADDRINUSE else error.strerror
        else:
            return port
    raise InputError(f"port {port} cannot be opened: {cause}. Choose another with --port.")


def serve(arguments: Sequence[str], port: int, on_ready: Callable[[str], None]) -> None:
    """Run the Streamlit app until it is interrupted. `on_ready` is called with its address."""
    from streamlit.web import bootstrap

    forget_other_addresses()
    own = {"server.port": port, "server.baseUrlPath": "", "logger.hideWelcomeMessage": True}
    flags = {name.replace(".", "_"): value for name, value in (SETTINGS | own).items()}
    flags["logger_level"] = "warning"
    bootstrap.load_config_options(flags)
    threading.Thread(target=_announce, args=[port, on_ready], daemon=True).start()
    bootstrap.run(str(LAUNCHER), False, list(arguments), flags)


def forget_other_addresses() -> None:
    """Stop Streamlit from looking up this machine's external and internal addresses.

    Streamlit asks an outside service when a page from elsewhere connects. No setting stops that, and on
    loopback the answer is of no use.
    """
    from streamlit import net_util

    for lookup in ("get_external_ip", "get_internal_ip"):
        setattr(net_util, lookup, lambda: None)


def _announce(port: int, on_ready: Callable[[str], None]) -> None:
    while True:
        with socket.socket() as probe:
            if probe.connect_ex((HOST, port)) == 0:
                break
        time.sleep(0.1)
    on_ready(f"http://{HOST}:{port}")
