import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pytest
import requests


@pytest.fixture(scope="session")
def cluster():
    """The address of a one-node cluster on loopback. OpenSearch must not run as root, so root runs a copy as nobody."""
    folder, user = Path(tempfile.mkdtemp()), "nobody" if os.geteuid() == 0 else None
    home = shutil.copytree(os.environ["OPENSEARCH"], folder / "home")
    for name in ("plugins", "tmp"):
        (home / name).mkdir()
    for path in (folder, *folder.rglob("*")) if user else ():
        shutil.chown(path, user)
    with socket.create_server(("127.0.0.1", 0)) as free:
        url = f"http://127.0.0.1:{free.getsockname()[1]}"
    settings = {"http.port": url.rpartition(":")[2], "network.host": "127.0.0.1", "discovery.type": "single-node"}
    settings["cluster.routing.allocation.disk.threshold_enabled"] = "false"
    java = shutil.copytree(os.environ["OPENSEARCH_JAVA_HOME"], folder / "java", ignore_dangling_symlinks=True)
    environment = {"PATH": os.defpath, "OPENSEARCH_JAVA_HOME": java, "OPENSEARCH_TMPDIR": home / "tmp"}
    environment["OPENSEARCH_JAVA_OPTS"] = "-Xms512m -Xmx512m -XX:TieredStopAtLevel=1"
    with (folder / "log").open("w") as log:
        command = [home / "bin/opensearch", *(f"-E{key}={value}" for key, value in settings.items())]
        server = subprocess.Popen(command, cwd=home, env=environment, user=user, stdout=log, stderr=log)
    try:
        for _ in range(360):
            assert server.poll() is None, (folder / "log").read_text()
            with suppress(requests.ConnectionError):
                if requests.get(f"{url}/_cluster/health").ok:
                    break
            time.sleep(0.5)
        yield url
    finally:
        server.kill()
        server.wait()
        shutil.rmtree(folder)
