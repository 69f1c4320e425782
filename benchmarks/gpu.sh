#!/usr/bin/env bash
# Everything that needs a GPU, for a Linux machine with torch, torchvision, transformers, numba, OpenCV, scikit-learn,
# pytest and hypothesis, but no network, ffmpeg or DVC.
#   benchmarks/gpu.sh pack [VIDEOS]    puts wheels, ffmpeg and some short clips of these class folders in .gpu/
#   benchmarks/gpu.sh run [OPTION...]  on that machine: all tests and benchmarks. The options are benchmarks.backbones'
#   benchmarks/gpu.sh shards           on that machine: only makes the shards and the split of the packed clips
#   benchmarks/gpu.sh exec COMMAND...  on that machine: any command, in the folder that holds videos/ and data/
set -euo pipefail
script=$(realpath "$0")
repo=$(dirname "$(dirname "$script")")
pack=$repo/.gpu

# With 33 MB of wheels, this keeps the pack under 50 MB.
most_bytes=10000000
most_clips=256

pack_clips() {
  local bytes=0 clips=0 size path
  # Larger files are recordings. The shuffle spreads the choice over the classes, and repeats.
  while IFS=' ' read -r -d '' size path && ((clips < most_clips && bytes + size <= most_bytes)); do
    install -D -m 644 "$path" "$pack/videos/$(basename "$(dirname "$path")")/$(basename "$path")"
    bytes=$((bytes + size)) clips=$((clips + 1))
  done < <(find -L "$1" -type f -name '*.mp4' -size -500k -not -path '*/recordings/*' \
    -printf '%s %p\0' | sort -z -k2 | shuf -z --random-source=<(yes))
  ((clips)) || { echo "error: $1 has no .mp4 files under 500 kB" >&2; exit 1; }
}

download() {
  python -m pip download --quiet --dest "$pack/wheels" --constraint "$repo/constraints.txt" --only-binary=:all: \
    --python-version "${PYTHON_VERSION:-3.12}" --platform manylinux2014_x86_64 "$@"
}

enter() {
  local work=$pack/work
  if [[ ! -x $work/bin/ffmpeg ]]; then
    python3 -m pip install --quiet --no-index --no-deps --no-compile --upgrade --target "$work/site" "$pack"/wheels/*.whl
    install -D "$work"/site/imageio_ffmpeg/binaries/ffmpeg-* "$work/bin/ffmpeg"
    ln -sfn ../videos "$work/videos"
  fi
  export PYTHONPATH=$repo:$work/site PATH=$work/bin:$PATH PYTHONUNBUFFERED=1 NCD_DEVICE=${NCD_DEVICE:-cuda}
  cd "$work"
  sed 's|root: data/demo|root: videos|' "$repo/params.yaml" > params.yaml
}

part() {
  echo "== ${*:2}, at $SECONDS s"
  timeout --kill-after=5 "$@" || { echo "error: ${*:2} ended with status $?" >&2; failed=1; }
}

case "${1:-}" in
pack)
  rm -rf "$pack"
  pack_clips "${2:-$repo/data/demo}"
  download ffmpeg-python filelock imageio-ffmpeg lazy-loader pydantic ruamel.yaml
  download --no-deps webdataset braceexpand # the machine has its own numpy
  du -sh --si "$pack"
  ;;
run)
  shift
  enter
  # A part that fails or hangs costs only its own figures. The limits add up to under ten minutes.
  failed=0
  part 170 python3 -m benchmarks.tvl1_cuda videos
  part 80 bash "$script" shards
  part 140 python3 -m benchmarks.embed_cuda
  part 170 python3 -m benchmarks.backbones "$@"
  exit $failed
  ;;
shards)
  enter
  for stage in scan split decode flow shard; do python3 -m "stages.$stage"; done
  ;;
exec)
  shift
  enter
  "$@"
  ;;
*)
  sed -n 's/^#   //p' "$script" >&2
  exit 2
  ;;
esac
