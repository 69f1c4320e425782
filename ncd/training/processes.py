"""Several processes that train one backbone under torchrun.

Rank 0 runs the whole stage and alone writes. The others wait until it starts to train a backbone, run
the same code from the same seed up to that point, share the training, and exit when it ends.
"""

import logging
import os
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import torch
from torch import distributed

from ncd.core.machine import processes, workers
from ncd.errors import NcdError

# The others wait while rank 0 downloads weights or writes a checkpoint.
TIMEOUT = timedelta(hours=2)

_sharing = False


def is_under_torchrun() -> bool:
    return "TORCHELASTIC_RUN_ID" in os.environ


def is_rank_zero() -> bool:
    return not is_under_torchrun() or os.environ["RANK"] == "0"


def rank_and_count() -> tuple[int, int]:
    """This process's place among those that share the work at this moment."""
    return (distributed.get_rank(), distributed.get_world_size()) if _sharing else (0, 1)


def _relaunch(count: int, device: torch.device) -> None:
    """Run this stage's own command under torchrun, and exit as it does. Nothing listens beyond loopback."""
    from torch.distributed import run as torchrun
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError

    if device.type == "cuda" and (device.index is not None or count > torch.cuda.device_count()):
        raise NcdError(f"NCD_PROCESSES={count} needs that many GPUs; choose them with CUDA_VISIBLE_DEVICES")
    cores = str(max(1, workers() // count))
    loopback = socket.if_indextoname(1)
    logging.getLogger("torch.distributed.elastic.multiprocessing.api").disabled = True
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(
            NCD_WORKERS=cores,
            OMP_NUM_THREADS=cores,
            NCD_RENDEZVOUS=Path(folder, "ranks").as_uri(),
            GLOO_SOCKET_IFNAME=loopback,
            NCCL_SOCKET_IFNAME=loopback,
            TORCH_DISABLE_SHARE_RDZV_TCP_STORE="1",
        )
        rendezvous = ["--rdzv-backend=c10d", "--rdzv-conf=store_type=file", f"--rdzv-endpoint={folder}/launcher"]
        options = [f"--nproc-per-node={count}", "--local-addr=127.0.0.1", f"--log-dir={folder}", "--no-python"]
        try:
            torchrun.run(torchrun.parse_args([*rendezvous, *options, sys.executable, *sys.orig_argv[1:]]))
        except ChildFailedError as error:
            rank, failure = error.get_first_failure()
            if failure.exitcode < 0:
                raise NcdError(f"training process {rank} was ended by {failure.signal_name()}") from None
            # It has given its own reason.
            sys.exit(failure.exitcode)
    sys.exit(0)


@contextmanager
def process_group(device: torch.device) -> Iterator[None]:
    """Where a backbone may be trained by `NCD_PROCESSES` processes. The others enter only if rank 0 trains one."""
    if is_under_torchrun():
        _join(device)
    elif processes() > 1:
        _relaunch(processes(), device)
    yield
    if distributed.is_initialized():
        _broadcast_will_train(False)
        _leave()


def _join(device: torch.device) -> None:
    threading.Thread(target=_exit_with_launcher, args=[os.getppid()], daemon=True).start()
    if device.type == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group(
        "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo",
        os.environ.get("NCD_RENDEZVOUS"),
        TIMEOUT,
        world_size=int(os.environ["WORLD_SIZE"]),
        rank=int(os.environ["RANK"]),
    )
    if not is_rank_zero() and not _broadcast_will_train(False):
        _leave()


@contextmanager
def shared_training() -> Iterator[None]:
    """Within this block the processes, if there are several, share each batch. Only rank 0 comes out of it."""
    global _sharing
    if not distributed.is_initialized():
        yield
        return
    if is_rank_zero():
        _broadcast_will_train(True)
    _sharing = True
    try:
        yield
    finally:
        _sharing = False
    _leave()


def _broadcast_will_train(will_train: bool) -> bool:
    flag = torch.tensor([int(will_train)])
    distributed.broadcast(flag, 0)
    return bool(flag)


def _leave() -> None:
    # Nobody closes its connections while another still reads from them.
    distributed.all_reduce(torch.zeros(1))
    distributed.destroy_process_group()
    if not is_rank_zero():
        sys.exit(0)


def _exit_with_launcher(launcher: int) -> None:
    """A process that outlived a killed torchrun would write its outs beside the next run."""
    while os.getppid() == launcher:
        time.sleep(0.5)
    os._exit(1)
