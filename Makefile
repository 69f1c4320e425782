PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)

# PyPI's torch for Linux brings gigabytes of CUDA. Leave this empty to get it without a GPU too.
TORCH_CPU_INDEX ?= https://download.pytorch.org/whl/cpu
NVIDIA ?= $(wildcard /dev/nvidiactl)$(shell command -v nvidia-smi)
INSTALL := .venv/bin/pip install --quiet --constraint constraints.txt
CPU_BUILDS := $(shell sed -nE 's/^torch(vision)?==.*/&+cpu/p' constraints.txt)

.PHONY: setup repro test lint ffmpeg cpu-torch

repro: setup
	dvc repro
	@python -m ncd.workflow.summary

test: setup
	pytest -n auto --dist loadfile --no-loadscope-reorder

lint: setup
	ruff check .
	ruff format --check .
	lint-imports
	mypy

setup: .venv/installed ffmpeg

.venv/installed: pyproject.toml setup.py constraints.txt
	test -x .venv/bin/pip || $(PYTHON) -m venv --clear .venv
	@$(MAKE) --no-print-directory cpu-torch
	$(INSTALL) --editable '.[dev]'
	touch $@

# Where the index is out of reach, PyPI's build follows. That one brings Triton, which the kernels' tests need.
cpu-torch:
	@if [ "$$(uname)" = Linux ] && [ -n "$(TORCH_CPU_INDEX)" ] && [ -z "$(NVIDIA)" ] && \
		$(INSTALL) --no-deps --retries 0 --timeout 10 --index-url "$(TORCH_CPU_INDEX)" $(CPU_BUILDS) 2>/dev/null; \
	then $(INSTALL) triton && echo "There is no NVIDIA GPU, so torch's CPU build is installed."; fi

SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

ffmpeg:
	@if command -v ffmpeg >/dev/null; then :; \
	elif command -v apt-get >/dev/null; then \
		$(SUDO) apt-get update -qq && \
		$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends ffmpeg; \
	elif command -v dnf >/dev/null; then $(SUDO) dnf install -y ffmpeg; \
	elif command -v pacman >/dev/null; then $(SUDO) pacman -S --noconfirm ffmpeg; \
	elif command -v brew >/dev/null; then brew install ffmpeg; \
	else echo "error: install ffmpeg with your package manager, then run make again" >&2; exit 1; fi
