import pytest

"""Tests that assert nothing let everything escape, and the suggested tests close every gap."""

CODE = """
    import asyncio
    import enum
    from dataclasses import dataclass

    class Size(enum.Enum):
        SMALL = 1
        LARGE = 2

    @dataclass(frozen=True)
    class Point:
        x: float

        @classmethod
        def origin(cls): return cls(0.5)

        @staticmethod
        def size(): return Size.SMALL

        @property
        def is_far(self): return self.x > 10

    class Stack:
        def __init__(self): self._items = []
        def __len__(self): return len(self._items)
        def push(self, item): self._items.append(item)
        def pop(self): return self._items.pop()

    def _pad(name): return name + " "

    def greet(name, /, *, loud=False):
        if not name:
            raise ValueError("no name")
        return _pad(name).upper() if loud else _pad(name)

    def count():
        yield from (1, 2)

    async def later():
        await asyncio.sleep(0)
        return True

    async def ticks():
        yield "a"

    def save(path): path.write_text("saved")
    def shout(): print("hey")
"""
TESTS = """
    import asyncio
    from m import *

    def test_nothing_is_checked(tmp_path):
        Point.origin(), Point.size(), Point(1.0).is_far
        stack = Stack()
        vars(stack).setdefault("_items", []).append(5)
        stack.push(4), stack.pop()
        greet("ann"), list(count()), asyncio.run(later()), save(tmp_path / "a.txt"), shout()
        asyncio.run(drain())

    async def drain():
        async for _ in ticks(): pass
"""
EXPECTED = {
    "Point.origin:wrong_x": "assert Point.origin().x == 0.5",
    "Point.size:other": 'assert Point.size().name == "SMALL"',
    "Point.is_far:false": "assert Point(x=",
    "Stack.push:skipped": "assert len(stack) == 1",
    "Stack.pop:forgets": "stack.pop()\n    assert len(stack) == 0",
    "_pad:no_last": 'assert greet("ann") == "ann "',
    "greet:ignores_loud": 'assert greet("ann", loud=True) == "ANN "',
    "greet:swallows": "with pytest.raises(ValueError):",
    "count:no_last": "assert list(count()) == [1, 2]",
    "later:false": "assert asyncio.run(later()) is True",
    "ticks:empty": 'assert asyncio.run(all_items(ticks())) == ["a"]',
    "save:skipped": 'assert (tmp_path / "a.txt").read_bytes() == b"saved"',
    "shout:skipped": 'assert capsys.readouterr().out == "hey\\n"',
}


@pytest.mark.slow
def test_each_escape_has_a_test_that_passes_and_then_catches_it(project):
    weak = project({"m.py": CODE, "test_m.py": TESTS})
    first = weak.gauntlet("m")
    assert first.status == 1
    for name, line in EXPECTED.items():
        assert line in (first.rulings[f"m:{name}"]["test"] or ""), name
    assert first.outcome("m:later:true") == "inconclusive"

    weak.paste(first, "test_m.py")
    done = weak.pytest()
    tests = {first.rulings[name]["test"] for name in first.having("escaped")}
    assert f"{1 + len(tests)} passed" in done.stdout, done.stdout
    assert weak.gauntlet("m").having("caught") >= first.having("escaped")


def test_an_untested_boundary_is_found_from_the_constants_of_the_function(project):
    files = {
        "m.py": "def adult(age): return age >= 18",
        "test_m.py": "from m import *\ndef test(): assert [*map(adult, (-40, 0, 40))] == [0, 0, 1]",
    }
    run = project(files).gauntlet("m")
    assert run.having("escaped") == {"m:adult:age_plus_one", "m:adult:age_minus_one"}
    assert run.rulings["m:adult:age_plus_one"]["witness"].startswith("adult(17) returns False")
    assert run.rulings["m:adult:age_minus_one"]["witness"].startswith("adult(18) returns True")


def test_what_differs_from_run_to_run_is_no_witness(project):
    code = """
        import os
        def letters(): return list(set("abcdefg"))
        def token(): return os.urandom(8).hex()
    """
    tests = """
        import m
        def test_letters(): assert sorted(m.letters()) == list("abcdefg")
        def test_token(): assert m.token()
    """
    run = project({"m.py": code, "test_m.py": tests}).gauntlet("m")
    assert run.outcome("m:letters:reversed") == "inconclusive"
    assert run.outcome("m:token:no_last") == "inconclusive"


def test_long_text_keeps_its_grammar(project):
    code = """
        import re

        def minutes(text): return int(re.fullmatch(r"P([0-9]+)M", text)[1])
    """
    tests = "from m import minutes\ndef test_it(): assert minutes('P5M') == 5"
    found = project({"m.py": code, "test_m.py": tests}).gauntlet("m")
    assert 'minutes("P" + "0" * 1024 + "5M") == 5' in found.rulings["m:minutes:above_1kb"]["test"]


def test_no_private_keyword_is_passed(project):
    code = """
        def logged(function):
            def wrapper(*args, **kwargs): return function(*args, **kwargs)
            wrapper.__wrapped__ = function
            return wrapper

        def size(text, _scale=1): return len(text) * _scale
    """
    tests = """
        from m import *
        def test_it():
            logged(lambda _value: 1)(0), size("ab", _scale=2), size("abc")
    """
    found = project({"m.py": code, "test_m.py": tests}).gauntlet("m")
    suggested = "".join(found.rulings[name]["test"] for name in found.having("escaped"))
    assert 'size("abc") == 3' in suggested
    assert "_scale=" not in suggested and "_value=" not in suggested
