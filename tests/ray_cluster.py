"""A Ray cluster on 127.0.0.1 that contacts no other address."""

import contextlib
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

from plyground.support.processes import ProcessGroup

ROOT = Path(__file__).parent.parent


@contextlib.contextmanager
def local_cluster(cores=2):
    """Yields the address. Meanwhile this process holds the cluster's token."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    # pytest's own folders are too deep for the names of Ray's sockets.
    folder = tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True)
    token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    with folder as home, mock.patch.dict(os.environ, token):
        # Without this file Ray asks the clouds' metadata services where it is, even with usage
        # statistics and the dashboard off. With a TPU, it would ask them about that.
        Path(home, "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
        environment = os.environ | {
            "HOME": home,
            "PYTHONPATH": str(ROOT),
            # At their usual low priority, workers starve on a busy machine.
            "RAY_worker_niceness": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            # Ray would still send one report, to say that reports are off.
            "RAY_USAGE_STATS_REPORT_URL": "",
            # Keeps to the loopback address, where Ray would probe for an outward one.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }
        command = [sys.executable, "-u", "-m", "ray.scripts.scripts", "start", "--head", "--block"]
        command += ["--node-ip-address=127.0.0.1", f"--port={port}", f"--num-cpus={cores}"]
        command += ["--include-dashboard=false", "--disable-usage-stats", "--num-gpus=0"]
        command += ['--resources={"TPU": 0}', "--object-store-memory=100000000"]
        # With a range of ports, Ray would try each one on every interface.
        command += ["--min-worker-port=0", "--max-worker-port=0"]
        log, group = Path(home, "start.log"), ProcessGroup()
        with log.open("w") as output:
            head = group.start(
                [*command, f"--temp-dir={home}"],
                env=environment,
                stdout=output,
                stderr=output,
            )
        try:
            deadline = time.monotonic() + 120
            while "Ray runtime started" not in log.read_text():
                assert head.poll() is None, log.read_text()
                assert time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield f"127.0.0.1:{port}"
        finally:
            head.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                head.wait(20)
            group.close()
            head.wait()
