import numpy as np
import pytest

from selective_replay import InputError, RankedStrategy, ReplayMemory
from selective_replay.memory.strategies import VARIABLE

from tests.support.helpers import numbered_rows

FIRST = """from selective_replay import RankedStrategy
class First(RankedStrategy):
    def rank(self, rows):
        return -rows["id"]
"""


def named(tmp_path, monkeypatch, source):
    if source:
        (tmp_path / "First.py").write_bytes(source.encode())
    monkeypatch.setenv(VARIABLE, str(tmp_path / "First.py"))
    return ReplayMemory((3,), episodic=3, strategy="first")


@pytest.mark.parametrize("source", [FIRST, "\ufeff" + FIRST.replace("\n", "\r\n")])
def test_a_file_is_a_strategy_under_its_own_name(tmp_path, monkeypatch, source):
    memory = named(tmp_path, monkeypatch, source)
    memory.add(**numbered_rows(0, 10))
    assert memory.episodic.contents().id.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("", "no file"),
        ("1 +", "SyntaxError"),
        ("x = 1", "one"),
        (FIRST.replace("rank", "r"), "rank"),
    ],
)
def test_a_file_that_is_no_strategy_is_named(tmp_path, monkeypatch, source, cause):
    with pytest.raises(InputError, match=cause):
        named(tmp_path, monkeypatch, source)


@pytest.mark.parametrize("ranks", [[1.0, np.nan], [1.0]])
def test_bad_ranks_change_nothing(ranks):
    class Bad(RankedStrategy):
        def rank(self, rows):
            return ranks

    memory = ReplayMemory((3,), strategy=Bad)
    with pytest.raises(InputError, match="one finite number a transition"):
        memory.add(**numbered_rows(0, 2))
    assert (len(memory), memory.offered) == (0, 0)
