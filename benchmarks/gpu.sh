#!/usr/bin/env bash
# Everything that needs a GPU, for a machine with torch, torchvision, numba, OpenCV, scikit-learn and pytest,
# but no network, ffmpeg or DVC.
#   benchmarks/gpu.sh pack        after `dvc repro shard split`: puts wheels, shards and the split in .gpu/
#   benchmarks/gpu.sh run [...]   on that machine: the CUDA tests, the flow benchmark, then benchmarks.backbones
set -euo pipefail
cd "$(dirname "$0")/.."

case "${1:-}" in
pack)
  rm -rf .gpu
  mkdir -p .gpu/data
  python -m pip download --quiet --dest .gpu/wheels --constraint constraints.txt --only-binary=:all: \
    --python-version "${PYTHON_VERSION:-3.12}" --platform manylinux2014_x86_64 filelock lazy-loader pydantic ruamel.yaml
  cp -r data/shards data/split .gpu/data/
  du -sh .gpu
  ;;
run)
  shift
  python3 -m pip install --quiet --no-index --no-deps --upgrade --target .gpu/site .gpu/wheels/*.whl
  export PYTHONPATH=$PWD:$PWD/.gpu/site NCD_DEVICE=${NCD_DEVICE:-cuda}
  python3 -m benchmarks.tvl1_cuda
  cp params.yaml .gpu/
  cd .gpu
  python3 -m benchmarks.backbones "$@"
  ;;
*)
  echo "usage: $0 pack | run [options of benchmarks.backbones]" >&2
  exit 2
  ;;
esac
