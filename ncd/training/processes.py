"""Several processes that train one backbone under torchrun.

The lead, rank 0, runs the whole stage and alone writes. The others wait until it starts to train a backbone, run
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

from ncd.errors import NcdError
from ncd.pipeline.stage import when_stage_succeeds
from ncd.runtime import workers

# The others wait while the lead downloads weights or writes a checkpoint.
PATIENCE = timedelta(hours=2)

_sharing = False


def is_under_torchrun() -> bool:
    return "TORCHELASTIC_RUN_ID" in os.environ


def is_lead() -> bool:
    return not is_under_torchrun() or os.environ["RANK"] == "0"


def rank_and_count() -> tuple[int, int]:
    """This process's place among those that share the work at this moment."""
    return (distributed.get_rank(), distributed.get_world_size()) if _sharing else (0, 1)


def relaunch(count: int, device: torch.device) -> None:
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
        meeting = ["--rdzv-backend=c10d", "--rdzv-conf=store_type=file", f"--rdzv-endpoint={folder}/launcher"]
        options = [f"--nproc-per-node={count}", "--local-addr=127.0.0.1", f"--log-dir={folder}", "--no-python"]
        try:
            torchrun.run(torchrun.parse_args([*meeting, *options, sys.executable, *sys.orig_argv[1:]]))
        except ChildFailedError as error:
            rank, failure = error.get_first_failure()
            if failure.exitcode < 0:
                raise NcdError(f"training process {rank} was ended by {failure.signal_name()}") from None
            # It has given its own reason.
            sys.exit(failure.exitcode)
    sys.exit(0)


def join(device: torch.device) -> None:
    """Meet the other processes. All but the lead return only if it goes on to train a backbone."""
    threading.Thread(target=_exit_with_launcher, args=[os.getppid()], daemon=True).start()
    if device.type == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group(
        "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo",
        os.environ.get("NCD_RENDEZVOUS"),
        PATIENCE,
        world_size=int(os.environ["WORLD_SIZE"]),
        rank=int(os.environ["RANK"]),
    )
    if is_lead():
        when_stage_succeeds(_dismiss)
    elif not _leads_word(False):
        _part()


@contextmanager
def shared_training() -> Iterator[None]:
    """Within this block the processes, if there are several, share each batch. Only the lead comes out of it."""
    global _sharing
    if not distributed.is_initialized():
        yield
        return
    if is_lead():
        _leads_word(True)
    _sharing = True
    try:
        yield
    finally:
        _sharing = False
    _part()


def _leads_word(will_train: bool) -> bool:
    word = torch.tensor([int(will_train)])
    distributed.broadcast(word, 0)
    return bool(word)


def _dismiss() -> None:
    if distributed.is_initialized():
        _leads_word(False)
        _part()


def _part() -> None:
    # Nobody closes its connections while another still reads from them.
    distributed.all_reduce(torch.zeros(1))
    distributed.destroy_process_group()
    if not is_lead():
        sys.exit(0)


def _exit_with_launcher(launcher: int) -> None:
    """A process that outlived a killed torchrun would write its outs beside the next run."""
    while os.getppid() == launcher:
        time.sleep(0.5)
    os._exit(1)
