import os
import socket
import subprocess
import sys
from pathlib import Path


def launch(launcher, n_processes, *arguments):
    """Run `python -m ARGUMENTS` on loopback, under "torchrun" or "accelerate"."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    command = {
        "torchrun": f"torch.distributed.run --nproc-per-node {n_processes} "
        f"--master-addr 127.0.0.1 --master-port {port}",
        "accelerate": f"accelerate.commands.launch --multi_gpu --num_processes {n_processes} "
        f"--main_process_ip 127.0.0.1 --main_process_port {port}",
    }[launcher]
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    ended = subprocess.run(
        [sys.executable, "-m", *command.split(), "-m", *map(str, arguments)],
        env=os.environ | {"GLOO_SOCKET_IFNAME": loopback, "NCCL_SOCKET_IFNAME": loopback},
        cwd=Path(__file__).parent.parent,
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert ended.returncode == 0, ended.stderr
    return ended.stderr
