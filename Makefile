PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: setup repro test lint ffmpeg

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
	.venv/bin/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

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
