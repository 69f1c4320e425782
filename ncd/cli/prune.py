"""`ncd prune`."""

from typing import Annotated

from typer import Option, echo


def prune(
    days: Annotated[float, Option(min=0, help="Keep what any run has used within this many days.")] = 7,
    everything: Annotated[bool, Option("--all", help="Keep nothing, not even what the last run used.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", "-n", help="Only say what would be deleted.")] = False,
) -> None:
    """Free the store of per-clip results and checkpoints.

    What the last run used stays, and so does whatever a running stage uses.
    """
    from ncd.core.machine import store_folder
    from ncd.core.prune import prune_store

    freed_bytes = 0
    for pruned in prune_store(store_folder(), days, everything, dry_run):
        freed_bytes += pruned.freed_bytes
        if pruned.in_use:
            echo(f"{pruned.name}: in use, left alone")
        elif pruned.files:
            echo(f"{pruned.name}: {pruned.files} files, {pruned.freed_bytes / 1e6:.1f} MB")
    echo(f"{'Would free' if dry_run else 'Freed'} {freed_bytes / 1e6:.1f} MB in {store_folder()}")
