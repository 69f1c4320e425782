import json
import os
import time

from ncd.core.prune import DAY_SECONDS, prune_store
from ncd.core.store import Cache


def use(store, names, settings=0, days_ago=0):
    cache = Cache(store, "work", [], settings)
    earlier = set(cache.folder.glob("*.claim"))
    cache.fill({name: name for name in names}, lambda batch: [name.encode() for name in batch], 4)
    for record in set(cache.folder.glob("*.claim")) - earlier:
        os.utime(record, (time.time() - days_ago * DAY_SECONDS,) * 2)
    cache.close()
    return cache.folder


def held(folder):
    return {path.name for path in folder.glob("[!.]*") if not path.suffix}


def test_old_caches_and_unused_entries_go_but_the_last_run_stays(tmp_path):
    old = use(tmp_path, "ab", settings=1, days_ago=40)
    use(tmp_path, "abc", days_ago=30)
    current = use(tmp_path, "bcd", days_ago=20)
    before = set(tmp_path.rglob("*"))
    foreseen = list(prune_store(tmp_path, 7, dry_run=True))
    assert set(tmp_path.rglob("*")) == before
    assert list(prune_store(tmp_path, 7)) == foreseen
    assert not old.exists()
    assert held(current) == set("bcd")


def test_what_a_recent_run_used_stays(tmp_path):
    other = use(tmp_path, "ab", settings=1, days_ago=3)
    use(tmp_path, "c")
    list(prune_store(tmp_path, 7))
    assert held(other) == set("ab")


def test_a_cache_in_use_is_left_alone(tmp_path):
    folder = use(tmp_path, "ab")
    running = Cache(tmp_path, "work", [], 0)
    assert next(prune_store(tmp_path, 0, everything=True)).in_use
    assert held(folder) == set("ab")
    running.close()
    list(prune_store(tmp_path, 0, everything=True))
    assert not folder.exists()


def test_nothing_that_the_store_did_not_write_is_deleted(tmp_path):
    store = tmp_path / "home"
    cache = use(store, "ab")
    elsewhere = use(tmp_path / "elsewhere", "a", settings=1)
    (store / elsewhere.name).symlink_to(elsewhere)
    own = [store / "video.mp4", store / f"trip-{'0' * 20}" / f".{'0' * 32}.partial", cache / "notes"]
    for path in own:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    (cache / f"{'0' * 20}.claim").write_text(json.dumps(["../video.mp4", str(own[0])]))
    list(prune_store(store, 0, everything=True))
    assert held(cache) == {"notes"} and held(elsewhere) == {"a"}
    assert all(path.exists() for path in own)
