# `make run` and `make test` do all set-up, into .venv/ and ros2_ws/.
SHELL := bash
PYTHON ?= python3
MESSAGES := ros2_ws/src/selective_replay_msgs
ACTIVATE := source .venv/bin/activate

# Use a sourced ROS 2 if there is one, and the ROS wheels otherwise.
ifdef ROS_DISTRO
  VENV_OPTIONS := --system-site-packages
  # The messages alone, or a colcon copy of our Python code would hide the one in src/.
  ENTER := $(ACTIVATE) && source ros2_ws/install/selective_replay_msgs/share/selective_replay_msgs/package.bash
else
  EXTRAS := [ros-wheels]
  ENTER := $(ACTIVATE)
endif

.PHONY: run test unit lint bench base setup lock clean

run: .venv/.messages
	@$(ENTER) && exec selective-replay up $(ARGS)

# Python compiles and keeps what the tests import, which is a fraction of what pip would compile.
test unit: export PYTHONDONTWRITEBYTECODE :=
test unit: PIP_OPTIONS := --no-compile
test: .venv/.tools
	@$(MAKE) --no-print-directory --jobs 2 lint .venv/.messages
	$(ENTER) && pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(ARGS)

unit: .venv/.tools .venv/.messages
	$(ENTER) && pytest --numprocesses 2 --dist worksteal --ignore tests/system -m "not slow" $(ARGS)

lint: .venv/.tools
	$(ACTIVATE) && ruff check && ruff format --check && mypy && lint-imports
	$(ACTIVATE) && python docs/make_settings.py --check

bench: .venv/.peers
	$(ENTER) && python -m benchmarks.speed $(ARGS)

base: .venv/.packages
	$(ACTIVATE) && python tools/make_base.py $(ARGS)

setup: .venv/.messages .venv/.tools

# Set-up speaks on standard error, so that `make -s run ARGS=--json` prints JSON alone.
.venv/.packages: pyproject.toml requirements.lock
	@echo "Installing the Python packages into .venv" >&2
	@$(PYTHON) -m venv $(VENV_OPTIONS) .venv
	@.venv/bin/pip install -qq $(PIP_OPTIONS) -c requirements.lock -e ".$(EXTRAS)" >&2
	@touch $@

.venv/.messages: .venv/.packages $(shell find $(MESSAGES) -type f)
	@echo "Building the ROS messages in ros2_ws" >&2
	@# With our --jobs in MAKEFLAGS, colcon would use one core.
	@$(ACTIVATE) && cd ros2_ws && MAKEFLAGS= colcon build --packages-select selective_replay_msgs >&2
ifndef ROS_DISTRO
	@# Beside the wheels' own messages, they need no setup script.
	@cmake --install ros2_ws/build/selective_replay_msgs --prefix "$(CURDIR)/.venv" >/dev/null
endif
	@touch $@

.venv/.tools: .venv/.packages
	@echo "Installing the tools for tests" >&2
	@.venv/bin/pip install -qq --no-compile -c requirements.lock -e ".[dev,map,ray,sb3]" >&2
	@touch $@

.venv/.peers: .venv/.messages
	@.venv/bin/pip install -qq -c requirements.lock -e ".[bench]" >&2
	@touch $@

lock:
	uv pip compile --quiet --universal --python-version 3.10 --all-extras --no-annotate \
	  --custom-compile-command "make lock" pyproject.toml -o requirements.lock

clean:
	rm -rf .venv ros2_ws/build ros2_ws/install ros2_ws/log
