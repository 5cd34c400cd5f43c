"""Sabotage inside functions, and the tests that are suggested for it."""

import re
import subprocess

import pytest

CODE = """
    import functools
    import threading

    _locale = threading.local()

    def speak(language): _locale.name = language
    def greeting(): return {"fr": "salut"}.get(getattr(_locale, "name", None), "hi")

    def clamp(value, floor):
        if value < floor:
            return f"<{floor}"
        return str(value)

    def fee(total):
        if total > 900:
            return total // 10
        return 5

    class Shelf:
        def __init__(self, weigh):
            self._weigh, self._items, self._weight = weigh, {}, 0

        def put(self, key, item):
            self._items[key] = item
            self._weight += self._weigh(item)

        def take(self):
            key = next(iter(self._items))
            return key, self._items.pop(key)

        @property
        def weight(self): return self._weight

    def logged(calls):
        def decorator(function):
            @functools.wraps(function)
            def wrapper(*args, **kwargs):
                calls.append(args)
                return function(*args, **kwargs)
            return wrapper
        return decorator
"""
TESTS = """
    import unittest

    import pytest

    import m

    CALLS = []

    @m.logged(CALLS)
    def double(n): return 2 * n

    def test_logged():
        assert double(2) == 4

    @pytest.mark.parametrize("value, shown", [(1, "<5"), (9, "9")])
    def test_clamp(value, shown):
        assert m.clamp(value, 5) == shown

    def test_fee():
        assert m.fee(20) == 5

    def test_french():
        try:
            m.speak("fr")
            assert m.greeting()
        finally:
            m.speak(None)

    def test_english():
        assert m.greeting() == "hi"

    class ShelfTest(unittest.TestCase):
        Shelf = m.Shelf

        def test_it(self):
            scale = 3
            shelf = self.Shelf(lambda item: item * scale)
            shelf.put(1, 1)
            self.assertEqual(shelf.weight, 3)
            shelf.put(2, 2)
            self.assertTrue(shelf.weight)
            self.assertEqual(shelf.take(), (1, 1))
"""


@pytest.fixture(scope="module")
def weak(project):
    made = project({"m.py": CODE, "test_m.py": TESTS})
    return made, made.gauntlet("m", lines=True)


def edit_to(run, function, instead):
    return next(
        ruling
        for ruling in run.rulings.values()
        if (ruling["target"], ruling["outcome"]) == (f"m:{function}", "escaped")
        and ruling["excerpt"]["instead"] == instead
    )


@pytest.mark.slow
def test_escapes_have_witnesses_that_are_built_as_the_tests_build_them(weak):
    made, run = weak
    expected = [
        ("clamp", "value <= floor", "other_input", r'clamp\((\d), \1\) == "\1"'),
        ("fee", "total >= 900", "other_input", r"fee\(900\) == 5"),
        ("fee", "11", "unreached", r"fee\(\d+\) == \d+"),
        (
            "Shelf.put",
            "self._weight = self._weigh(item)",
            "unchecked",
            r"(?s)lambda item.*weight == 9",
        ),
        ("greeting", "'salut?'", "unchecked", r'(?s)== "salut"\n    finally:\n +m.speak\(None\)'),
        ("logged", "function(*args)", "other_input", r"\w=\d"),
    ]
    for function, instead, gap, pattern in expected:
        ruling = edit_to(run, function, instead)
        assert (ruling["outcome"], ruling["gap"]) == ("escaped", gap), ruling
        assert re.search(pattern, ruling["test"]), ruling["test"]
    assert run.outcome("m:Shelf.take:reversed") == "escaped"

    escapes = [run.rulings[name] for name in run.having("escaped")]
    assert not [it["test"] for it in escapes if re.search(r"\b_[a-z]|__new__", it["test"])]
    folded = [it for it in escapes if it["folded_into"]]
    assert folded and all(it["test"] == run.rulings[it["folded_into"]]["test"] for it in folded)

    made.paste(run, "test_m.py")
    done = made.pytest()
    assert f"{7 + len(escapes) - len(folded)} passed" in done.stdout, done.stdout
    assert made.gauntlet("m", lines=True).having("caught") >= run.having("escaped")


def test_a_line_that_runs_only_at_import_is_judged_too(project):
    code = "def scale(n):\n    return n * 10\nSIZE = scale(2)\ndef label(n):\n    return n + 1"
    tests = "import m\nLABEL = m.label(1)\ndef test_it(): assert (m.SIZE, LABEL) == (20, 2)"
    run = project({"m.py": code, "test_m.py": tests}).gauntlet("m", lines=True)
    edits = {name for name in run.rulings if re.search("_[0-9a-f]{6}$", name)}
    assert len(edits) == 6 and edits <= run.having("caught")


def test_what_one_defendant_leaves_in_memory_is_no_catch_of_the_next(project):
    code = "def three():\n    first = 1 + 2\n    idle = 5 - 1\n    return first"
    tests = """
        import m
        spoiled = []
        def test_it():
            if spoiled: assert not spoiled.pop()
            if m.three() != 3: spoiled.append(True)
            assert not spoiled
    """
    run = project({"m.py": code, "test_m.py": tests}).gauntlet("m", lines=True)
    by_line = {(it["location"], it["outcome"]) for it in run.rulings.values()}
    assert ("m.py:2", "caught") in by_line and ("m.py:3", "caught") not in by_line


def test_since_and_without_choose_the_defendants(project):
    made = project({"m.py": "def a(n):\n    n += 1\n    return n\ndef b(): return 1\n"})
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.test"]
    for words in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "first"]):
        subprocess.run(["git", *words], cwd=made.root, check=True)
    (made.root / "m.py").write_text("def a(n):\n    n += 2\n    return n\ndef b(): return 1\n")
    (made.root / "test_m.py").write_text("import m\ndef test(): assert m.a(1) + m.b() == 4")
    run = made.gauntlet("m", "--since", "HEAD", "--without", "constant", lines=True)
    assert {it["location"] for it in run.rulings.values()} == {"m.py:1", "m.py:2"}
    classes = {it["class"] for it in run.rulings.values()}
    assert "Operator" in classes and "Constant" not in classes


@pytest.mark.slow
def test_a_run_that_is_cut_short_keeps_its_rulings_and_is_no_pass(project):
    tests = """
        import time, m
        def test_quick(): assert m.quick() == 1 == m.quick()
        def test_stuck():
            while m.stuck() != 1: time.sleep(1)
    """
    made = project({"m.py": "def quick(): return 1\ndef stuck(): return 1", "test_m.py": tests})
    run = made.gauntlet("m", "--jobs", "1", "--timeout", "100", "--max-time", "8s")
    assert run.status == 3 and "--max-time ended the run with" in run.output
    assert run.outcome("m:quick:zero") == "caught" and "m:stuck:zero" not in run.rulings


def test_a_deadlock_is_caught_without_waiting_for_the_time_limit(project):
    tests = """
        import threading, m
        def test_it():
            (lock := threading.Lock()).acquire()
            if not m.ready() or not m.ready(): lock.acquire()
    """
    made = project({"m.py": "def ready(): return True", "test_m.py": tests})
    run = made.gauntlet("m", "--timeout", "1000")
    assert "timed out" in run.rulings["m:ready:false"]["note"]


def test_a_suggested_test_does_not_depend_on_what_other_tests_leave(project):
    code = """
        import contextlib
        COUNT, LEVEL = 0, 0
        def ticket():
            global COUNT
            COUNT += 1
            return COUNT
        def set_level(level):
            global LEVEL
            LEVEL = level
        def level(): return LEVEL + 1
        @contextlib.contextmanager
        def pushed(stack):
            stack.append(1)
            yield
            stack.pop()
    """
    tests = """
        import m
        def test_ticket(): assert m.ticket()
        def test_level():
            m.set_level(6)
            assert m.level()
        def test_pushed():
            stack = []
            with m.pushed(stack):
                assert stack == [1]
    """
    made = project({"m.py": code, "test_m.py": tests})
    run = made.gauntlet("m:ticket", "m:level", "m:pushed", lines=True)
    for name in ("m:ticket:plus_one", "m:level:plus_one"):
        assert "did not hold when it was pasted" in run.rulings[name]["note"]
    assert "assert stack == []" in edit_to(run, "pushed", "pass")["test"]
    made.paste(run, "test_m.py")
    assert made.pytest().returncode == 0
