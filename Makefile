# Every target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
# tests/markers.py groups and orders the tests.
PYTEST := $(BIN)/pytest --dist loadgroup --no-loadscope-reorder
# Many tests wait for a device or a broker, so two spare workers keep every core busy.
WORKERS ?= $(shell expr $$(nproc 2> /dev/null || getconf _NPROCESSORS_ONLN) + 2)

.PHONY: install demo console quick test campaigns lint benchmark

install: .venv/agent

demo: .venv/agent
	$(BIN)/hushgate demo

console: .venv/agent
	$(BIN)/hushgate demo --console

quick: .venv/dev
	$(PYTEST) --numprocesses auto -m "not outside and not slow and not campaign"

test: .venv/dev
	$(PYTEST) --numprocesses $(WORKERS) -m "not campaign"

campaigns: .venv/dev
	$(PYTEST) --numprocesses auto -m campaign

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	npx --yes @biomejs/biome@2.6.12 lint --error-on-warnings agent

benchmark: .venv/dev
	$(BIN)/pip install --quiet --editable '.[benchmark]'
	$(BIN)/python -m benchmarks.faces
	$(BIN)/python -m benchmarks.face_groups pairs
	$(BIN)/python -m benchmarks.face_groups sites
	$(BIN)/python -m benchmarks.scheme_faces
	$(BIN)/python -m benchmarks.degraded_faces
	$(BIN)/python -m benchmarks.own_samples
	$(BIN)/python -m benchmarks.fingers accuracy
	$(BIN)/python -m benchmarks.fingers times
	$(BIN)/python -m benchmarks.finger_nbis
	$(BIN)/python -m benchmarks.finger_guessing
	$(BIN)/python -m benchmarks.gate
	$(BIN)/python -m benchmarks.slow_gate $(if $(RELEASED),--released $(RELEASED))
	$(BIN)/python -m benchmarks.gate_strangers faces
	$(BIN)/python -m benchmarks.gate_strangers faces --badges
	$(BIN)/python -m benchmarks.gate_strangers fingers
	$(BIN)/python -m benchmarks.gate_badges times
	$(BIN)/python -m benchmarks.gate_badges hands-free
	$(BIN)/python -m benchmarks.gate_badges crowd
	$(BIN)/python -m benchmarks.door_control
	$(BIN)/python -m benchmarks.door_screen
	$(BIN)/python -m benchmarks.capture_check
	$(BIN)/python -m benchmarks.leaks
	$(BIN)/python -m benchmarks.badges
	$(BIN)/python -m benchmarks.badge_pictures reading
	$(BIN)/python -m benchmarks.badge_pictures sheet
	$(BIN)/python -m benchmarks.modes face
	$(BIN)/python -m benchmarks.modes finger
	$(BIN)/python -m benchmarks.scale
	$(BIN)/python -m benchmarks.startup
	$(BIN)/python -m benchmarks.console
	$(BIN)/python -m benchmarks.roster
	$(BIN)/python -m benchmarks.log
	$(BIN)/python -m benchmarks.encryption
	$(BIN)/python -m benchmarks.stolen_store
	$(BIN)/python -m benchmarks.faults
	$(BIN)/python -m benchmarks.fuzz
	$(BIN)/python -m benchmarks.soak

.venv/agent: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/dev: .venv/agent
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
