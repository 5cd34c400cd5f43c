import sys

import pytest

from adlc._pytest_plugin.settings import settings_for


@pytest.mark.parametrize(
    "given", ["python 'a b.py' {workspace}", ["python", "a b.py", "{workspace}"]]
)
def test_a_command_may_be_one_line_or_one_list(tmp_path, given):
    command = settings_for(tmp_path, None, [given], {}).command
    assert command == (sys.executable, "a b.py", "{workspace}")


def test_a_program_with_a_space_in_its_path_is_not_split(tmp_path):
    (program := tmp_path / "my server").touch()
    assert settings_for(tmp_path, None, [program], {}).command == (str(program),)
