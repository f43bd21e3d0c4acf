# The launch tests need upstream `launch`, which only a whole ROS 2 has.
# This workflow has been linted, but has not yet run.
name: ROS 2

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  launch:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        distribution: [humble, jazzy, kilted]
    container: ros:${{ matrix.distribution }}-ros-base
    defaults:
      run:
        shell: bash
    env:
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
      ROS_AUTOMATIC_DISCOVERY_RANGE: LOCALHOST
    steps:
      - uses: actions/checkout@v4
      - name: Set up
        run: |
          apt-get update
          apt-get install --yes --no-install-recommends python3-venv libgl1 libxrender1 libatomic1
          # shellcheck source=/dev/null
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          make setup
      - name: Build the workspace and run the launch tests
        run: |
          # shellcheck source=/dev/null
          for script in "/opt/ros/$ROS_DISTRO/setup.bash" .venv/bin/activate; do source "$script"; done
          (cd ros2_ws && python -m colcon build)
          # shellcheck source=/dev/null
          source ros2_ws/install/setup.bash
          python -c "import launch_testing"  # Or the tests would skip.
          pytest tests/system/launch
      - name: Install as the manual says, and run the README's command
        run: |
          # shellcheck source=/dev/null
          for script in "/opt/ros/$ROS_DISTRO/setup.bash" .venv/bin/activate; do source "$script"; done
          mkdir -p "$RUNNER_TEMP/ws/src/selective_replay"
          tar --create --exclude=.venv --exclude=./ros2_ws/{build,install,log} . |
            tar --extract --directory "$RUNNER_TEMP/ws/src/selective_replay"
          cd "$RUNNER_TEMP/ws"
          rosdep update && rosdep install --from-paths src --ignore-src --default-yes
          colcon build
          # shellcheck source=/dev/null
          source install/setup.bash
          ros2 launch selective_replay sim.launch.py
          test -s runs/launch/summary.json
