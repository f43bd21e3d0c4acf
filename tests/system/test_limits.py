"""Each limit is tried just past it, in a process with little memory, disk and time."""

import gzip
import resource
import signal
import subprocess
import time
from functools import partial
from itertools import pairwise
from pathlib import Path

import pytest
import zstandard
from mcap.writer import Writer

from selective_replay.datasets.rosbag2.plan import TRANSITIONS
from selective_replay.settings.loading import load_settings

from tests.support.bags import own_bag, texts
from tests.support.helpers import COMMAND, run_command

MIB = 2**20


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (700 * MIB, 700 * MIB))
    resource.setrlimit(resource.RLIMIT_FSIZE, (100 * MIB, 100 * MIB))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


@pytest.fixture
def refused(tmp_path):
    def refused(*arguments):
        done = run_command(*arguments, cwd=tmp_path, preexec_fn=capped)
        assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr[-500:]
        assert len(done.stderr) < 600
        return done.stderr

    return refused


def laughs(levels):
    names = "abcdefghijklmnop"[:levels]
    lists = (f"&{name} [{','.join([f'*{before}'] * 9)}]" for before, name in pairwise(names))
    return f"[&a [x,x,x,x,x,x,x,x,x],{','.join(lists)}]"


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (laughs(5), "aliases"),
        (laughs(12), "aliases"),
        ("[" * 20 + "]" * 20, "nested deeper"),
        (f"left # {'x' * 2**16}", "64 KiB"),
    ],
    ids=["aliases", "more aliases", "depth", "size"],
)
def test_yaml(tmp_path, refused, value, cause):
    (file := tmp_path / "file.yaml").write_text(f"curriculum.tasks: {value}")
    assert cause in refused("train", "--config", file)


def test_aliases_in_a_task_a_value_and_a_bags_metadata(tmp_path, refused):
    (file := tmp_path / "task.yaml").write_text(f"manoeuvre: {laughs(12)}")
    assert "aliases" in refused("evaluate", "go", "--task", file)
    assert "aliases" in refused("train", f"learner.hidden={laughs(12)}")
    bag = own_bag(tmp_path / "bag", texts(3))
    listed = f"rosbag2_bagfile_information: {{relative_file_paths: {laughs(12)}}}"
    (bag / "metadata.yaml").write_text(listed)
    assert "/chatter" in refused("train", "--bag", bag)


def test_a_few_aliases_are_read(tmp_path):
    (file := tmp_path / "file.yaml").write_text("memory: {fifo: &slots 70, episodic: *slots}")
    assert load_settings(file).memory.episodic == 70


@pytest.mark.parametrize("hidden", [[4096] * 8, [4096, 4053]])
def test_a_networks_size(refused, hidden):
    assert "64 MiB" in refused("train", f"learner.hidden={hidden}")
    assert load_settings(None, ["learner.hidden=[4096,4052]"])


def test_a_batchs_size(refused):
    robot = "environment.shape=100000", "environment.actions=2", "learner.hidden=8"
    assert "batch_size" in refused("up", *robot, "learner.batch_size=201")
    assert load_settings(None, [*robot, "learner.batch_size=200"])


@pytest.mark.parametrize("size", [65 * MIB, 1024 * MIB])
def test_a_compressed_bags_expansion(tmp_path, refused, size):
    with zstandard.open(file := tmp_path / "drive.mcap.zstd", "wb") as packed:
        packed.write(b"\x89MCAP0\r\n")
        for _ in range(size // MIB):
            packed.write(bytes(MIB))
    assert "1,000 times its size" in refused("train", "--bag", file)


def test_an_mcap_chunks_size(tmp_path):
    with (path := tmp_path / "drive.mcap").open("wb") as file:
        (writer := Writer(file, chunk_size=512 * MIB)).start("ros2")
        schema = writer.register_schema(TRANSITIONS, "ros2msg", b"uint8 unused")
        channel = writer.register_channel("/transitions", "cdr", schema)
        for second in range(512):
            writer.add_message(channel, second, bytes(MIB), second)
        writer.finish()
    done = run_command("train", "--bag", path, cwd=tmp_path, preexec_fn=capped)
    assert (done.returncode, "limit of 512 MiB" in done.stderr) == (2, True), done.stderr


def test_a_compressed_networks_size(tmp_path, refused):
    with gzip.open(file := tmp_path / "town.net.xml.gz", "wb", compresslevel=1) as packed:
        packed.write(b"<net>")
        for _ in range(256):
            packed.write(b" " * MIB)
    assert "256 MiB" in refused("task", "from-net", file)


@pytest.mark.parametrize("command", [["evaluate", "wait", "--episodes", "9999"], ["train"], ["up"]])
@pytest.mark.parametrize("library", ["_multiarray_umath", "pydantic_core"])
def test_ctrl_c_during_start_up_prints_no_traceback(tmp_path, command, library):
    options = {"cwd": tmp_path, "stderr": subprocess.PIPE, "text": True}
    in_foreground = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([*COMMAND, *command], preexec_fn=in_foreground, **options) as child:
        try:
            while (
                child.poll() is None and library not in Path(f"/proc/{child.pid}/maps").read_text()
            ):
                time.sleep(0.001)
            child.send_signal(signal.SIGINT)
            said = child.communicate(timeout=60)[1]
        finally:
            child.kill()
    assert "Traceback" not in said
    assert child.returncode in (0, 130)
