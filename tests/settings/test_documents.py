import pytest

from selective_replay.errors import InputError
from selective_replay.settings.loading import load_settings
from selective_replay.worlds.tasks import load_task


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# A\tcomment\nmemory:\n\tepisodic: 5\n", "line 3 has a tab"),
        ("seed:\xa03\nmemory:\n  episodic: 5\n", "line 1 has a no-break space"),
        ("```yaml\nseed: 3\n```\n", "line 1 is a Markdown fence"),
        ("seed: 3\n  episodic: 5\nsim:\n", "at line 2, 'episodic: 5': mapping values"),
    ],
)
def test_a_fault_in_yaml_is_named_with_its_line(tmp_path, text, cause, encoding):
    (file := tmp_path / "settings.yaml").write_text(text, encoding)
    with pytest.raises(InputError, match=cause):
        load_settings(file)


def test_an_empty_task_file_is_called_empty(tmp_path):
    (file := tmp_path / "corner.yaml").touch()
    with pytest.raises(InputError, match="is empty"):
        load_task(str(file))
