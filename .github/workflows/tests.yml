name: Tests

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: tests-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
          cache: pip
      - run: make test
      - if: ${{ !cancelled() }}
        run: make lint

  test-without-make:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {os: macos-latest, ffmpeg: brew install ffmpeg}
          - {os: windows-latest, ffmpeg: choco install ffmpeg --yes --no-progress}
    name: test (${{ matrix.os }})
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    # The tests compare digits with those of a CPU, and macOS would choose its GPU.
    env:
      NCD_DEVICE: cpu
    steps:
      # DVC hashes a file's bytes, so Windows must not change its line ends.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
          cache: pip
      - run: ${{ matrix.ffmpeg }}
      - run: python -m pip install --constraint constraints.txt --editable ".[dev]"
      - run: python -m pytest -n auto --dist loadfile
