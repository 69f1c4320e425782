"""Report held-out clips that are near-duplicates of training clips."""

from ncd.core.files import write_json
from ncd.core.tables import write_csv
from ncd.datasets.audit import find_near_duplicates
from ncd.datasets.split import read_split
from ncd.video.media import read_media
from ncd.video.shards import Shards
from ncd.workflow import paths
from ncd.workflow.params import ParamsFile
from ncd.workflow.stage import run_stage

TABLE = paths.AUDIT / "near_duplicates.csv"
HEADER = ["held_out_path", "held_out_start", "training_path", "training_start", "similarity"]
PAIRS_PRINTED = 20


def main(params: ParamsFile) -> None:
    split = read_split(paths.SPLIT)
    found = find_near_duplicates(Shards(paths.SHARDS), [clip.key for clip in split.train], split.held_out)
    places = {clip.key: (clip.path, clip.start_seconds) for clip in read_media(paths.MEDIA)}
    write_csv(TABLE, HEADER, [(*places[pair.held_out], *places[pair.training], pair.similarity) for pair in found])
    for pair in found[:PAIRS_PRINTED]:
        print(f"near-duplicate: {places[pair.held_out][0]} (held out) and {places[pair.training][0]} (training)")
    print(f"audit: {len(found)} near-duplicate pairs across the split" + (f", listed in {TABLE}" if found else ""))
    counts = {"near_duplicate_pairs": len(found), "held_out_clips_affected": len({pair.held_out for pair in found})}
    write_json(paths.METRICS / "audit.json", counts)


if __name__ == "__main__":
    run_stage(main)
