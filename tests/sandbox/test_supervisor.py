import pytest

from adlc.sandbox import supervisor


@pytest.mark.parametrize(("scope", "works"), [("1\n", True), ("3\n", False)])
def test_a_kernel_that_hides_a_childs_memory_is_an_obstacle(tmp_path, monkeypatch, scope, works):
    (tmp_path / "scope").write_text(scope)
    monkeypatch.setattr(supervisor, "_PTRACE_SCOPE", tmp_path / "scope")
    assert (supervisor.obstacle.__wrapped__() is None) is works
