"""Real Phoenix and MLflow servers on loopback, from the environments that `.ci/run` installs."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import psutil
import pytest

_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
SERVERS = Path(os.environ.get("BOUNDARY_AUDIT_SERVERS") or _CACHE / "boundary-audit" / "servers")
_START_S = 300
MLFLOW_OFFLINE = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
}

# Phoenix has no setting that keeps its gRPC port on loopback, so that port is never opened.
_PHOENIX = """
from phoenix.server.grpc_server import GrpcServer
from phoenix.server.main import main

async def stay_closed(self): pass
GrpcServer.__aenter__ = stay_closed
main()
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def phoenix(folder):
    port = free_port()
    settings = {
        "PHOENIX_HOST": "127.0.0.1",
        "PHOENIX_PORT": str(port),
        "PHOENIX_WORKING_DIR": str(folder),
        "PHOENIX_TELEMETRY_ENABLED": "false",
        "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
        "PHOENIX_DISABLE_AGENT_ASSISTANT": "true",
        "PHOENIX_ENABLE_MCP_SERVER": "false",
        "PHOENIX_ALLOWED_SANDBOX_PROVIDERS": "NONE",
    }
    return _running("phoenix", ["-c", _PHOENIX, "serve"], settings, folder, port, "/healthz")


def mlflow(folder):
    port = free_port()
    command = ["-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    command += ["--backend-store-uri", f"sqlite:///{folder}/mlflow.db"]
    return _running("mlflow", command, MLFLOW_OFFLINE, folder, port, "/health")


@contextmanager
def _running(name, arguments, settings, folder, port, health):
    """Yield a client of the server. None of the user's own variables reach the server."""
    if not (SERVERS / name / "installed").exists():
        pytest.skip(f"{name} is not installed; .ci/run installs it")
    programs = SERVERS / name / "bin"
    environment = {"PATH": f"{programs}{os.pathsep}{os.defpath}", "HOME": str(folder), **settings}
    with (folder / "log").open("w") as log:
        server = psutil.Popen(
            [programs / "python", *arguments],
            cwd=folder,
            env=environment,
            stdout=log,
            stderr=subprocess.STDOUT,
        )
    try:
        with httpx2.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=120) as client:

            def is_up():
                assert server.poll() is None, (folder / "log").read_text()
                with suppress(httpx2.TransportError):
                    return client.get(health).is_success

            wait_until(is_up)
            yield client
    finally:
        with suppress(psutil.NoSuchProcess):
            for process in [*server.children(recursive=True), server]:
                process.kill()
        server.wait()


def wait_until(holds):
    deadline_s = time.monotonic() + _START_S
    while not holds():
        assert time.monotonic() < deadline_s, "the server did not get ready"
        time.sleep(0.3)
