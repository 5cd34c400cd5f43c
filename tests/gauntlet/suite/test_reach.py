"""However a test gets to a function, sabotage is there, and a test that notices gets the credit."""

import pytest

CODE = """
    import functools
    import warnings

    def imported(): return 3
    def in_table(): return 3
    def in_parameters(): return 3
    def at_import(): return 3
    def in_shared_fixture(): return 3
    def in_unittest(): return 3
    def behind_a_memo(): return 3
    def forgotten(): return 3

    @functools.cache
    def cached(): return 3

    def warns():
        warnings.warn("old", stacklevel=2)
        return 3

    def depth(n): return n and 1 + depth(n - 1)

    TABLE = {"three": in_table}
    CONSTANT = at_import()
"""
TESTS = """
    import unittest

    import pytest

    from pkg import code
    from pkg.code import imported

    seen = []

    @pytest.fixture(scope="module")
    def shared(): return code.in_shared_fixture()

    def memo():
        seen.extend([] if seen else [code.behind_a_memo()])
        return seen[0]

    def test_warm_up(shared): code.cached(), memo()
    def test_imported(): assert imported() == 3
    def test_table(): assert code.TABLE["three"]() == 3
    def test_constant(): assert code.CONSTANT == 3
    def test_shared(shared): assert shared == 3
    def test_cached(): assert code.cached() == 3
    def test_memo(): assert memo() == 3
    def test_deep(): assert code.depth(800) == 800

    @pytest.mark.parametrize("function", [code.in_parameters])
    def test_parameters(function): assert function() == 3

    def test_warning_points_at_the_caller():
        with pytest.warns(UserWarning) as caught:
            assert code.warns() == 3
        assert caught[0].filename == __file__

    class Classic(unittest.TestCase):
        def test_it(self): self.assertEqual(code.in_unittest(), 3)
"""
CATCHERS = {
    "imported": "test_imported",
    "in_table": "test_table",
    "in_parameters": "test_parameters[in_parameters]",
    "at_import": "test_constant",
    "in_shared_fixture": "test_shared",
    "in_unittest": "Classic::test_it",
    "behind_a_memo": "test_memo",
    "cached": "test_cached",
    "warns": "test_warning_points_at_the_caller",
    "depth": "test_deep",
}


@pytest.mark.slow
def test_each_route_to_a_function_is_sabotaged_in_a_src_layout(project):
    files = {
        "src/pkg/__init__.py": "",
        "src/pkg/code.py": CODE,
        "src/pkg/unused.py": "def lonely(): return 1",
        "tests/test_code.py": TESTS,
    }
    run = project(files).gauntlet("pkg")
    assert {name: run.rulings[f"pkg.code:{name}:plus_one"]["caught_by"] for name in CATCHERS} == {
        name: [f"tests/test_code.py::{test}"] for name, test in CATCHERS.items()
    }
    for name in ("pkg.code:forgotten", "pkg.unused:lonely"):
        assert run.outcome(f"{name}:unreached") == "inconclusive"
        assert f"no test reaches {name}" in run.output


def test_xdist_coverage_and_reports_in_addopts_are_set_aside(project):
    options = "-p xdist.plugin -p pytest_cov -n 2 --cov=m --cov-fail-under=100 --junitxml=out.xml"
    files = {
        "pytest.ini": f"[pytest]\naddopts = {options} --import-mode=importlib\nlog_file = run.log",
        "m.py": "def even(n): return n % 2 == 0",
        "test_m.py": "import m\ndef test(): assert [*map(m.even, (-1, 0, 1, 2))] == [0, 1, 0, 1]",
    }
    run = project(files).gauntlet("m")
    assert run.status == 0, run.output
    assert run.outcome("m:even:unsigned") == "inconclusive"


def test_a_test_that_needs_an_earlier_one_is_not_mistaken_for_a_catch(project):
    tests = """
        import m
        ready = []
        def test_first(): ready.append(1)
        def test_second(): assert ready and m.three()
    """
    run = project({"m.py": "def three(): return 3", "test_m.py": tests}).gauntlet("m")
    assert run.outcome("m:three:plus_one") == "escaped"
    assert run.outcome("m:three:zero") == "caught"


@pytest.mark.parametrize(
    ("targets", "untried"),
    [(["m:even", "m:idle"], "m:idle"), (["m:even", "other"], "other"), (["m"], None)],
)
def test_a_named_target_that_no_test_reaches_is_no_pass_beside_caught_ones(
    project, targets, untried
):
    files = {
        "m.py": "def even(n): return n % 2 == 0\ndef idle(): return 1",
        "other.py": "def lonely(): return 1",
        "test_m.py": "import m\ndef test(): assert [*map(m.even, (-1, 0, 1, 2))] == [0, 1, 0, 1]",
    }
    run = project(files).gauntlet(*targets)
    assert run.having("caught") and not run.having("escaped")
    assert run.status == (3 if untried else 0), run.output
    assert (f"no test reaches {untried}, which you named" in run.output) == bool(untried)
