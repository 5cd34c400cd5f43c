import json
import random

import pytest

from adlc.hosts.json_text import added, removed, replaced, without_comments

GAPS = ["", "", " ", "\n", "\r\n\t", ' /* "a", ] */ ', ' // {, "\n']
ATOMS = [1, -2.5e30, None, True, "", 'a "//" \\', "/* é */", "],"]


def some_value(chance, depth):
    if not depth or chance.random() < 0.2:
        return chance.choice(ATOMS)
    items = [some_value(chance, depth - 1) for _ in range(chance.randrange(4))]
    return chance.choice([items, {f'"{n}//': it for n, it in enumerate(items)}])


def tokens_of(value):
    if not isinstance(value, list | dict):
        return [json.dumps(value, ensure_ascii=False)]
    if isinstance(value, list):
        return ["[", *[token for it in value for token in (",", *tokens_of(it))][1:], "]"]
    pairs = ([",", json.dumps(key), ":", *tokens_of(it)] for key, it in value.items())
    return ["{", *[token for pair in pairs for token in pair][1:], "}"]


def read(text):
    return json.loads(without_comments(text))


def test_an_edit_of_any_text_is_that_edit_of_its_value():
    chance = random.Random(1)
    for _ in range(1_500):
        whole = {"top": [some_value(chance, 3)]}
        text = "".join(it + chance.choice(GAPS) for it in tokens_of(whole))
        trail, parent = ["top"], whole["top"]
        while parent:
            step = chance.choice([*parent] if isinstance(parent, dict) else range(len(parent)))
            if not isinstance(parent[step], list | dict) or chance.random() < 0.3:
                break
            trail, parent = [*trail, step], parent[step]
        key = "new" if isinstance(parent, dict) else None
        place = key or len(parent)
        longer = added(text, trail, {"a": [1]}, key)
        restored = removed(longer, [*trail, place])
        assert read(restored) == whole
        assert "".join(restored.split()) == "".join(text.split())
        if parent:
            parent[step] = {"b": 2}
            assert read(replaced(text, [*trail, step], {"b": 2})) == whole
            del parent[step]
            assert read(removed(text, [*trail, step])) == whole
        assert read(replaced(longer, trail, 0)) == read(replaced(text, trail, 0))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('{"a": 1}', '{"a": 1, "b": [2]}'),
        ("{}", '{\n  "b": [\n    2\n  ]\n}'),
        ('{\r\n\t"a": 1 // é\r\n}', '{\r\n\t"a": 1, // é\r\n\t"b": [\r\n\t\t2\r\n\t]\r\n}'),
    ],
)
def test_what_is_added_is_laid_out_like_the_rest(before, after):
    assert added(before, [], [2], "b") == after
    assert removed(after, ["b"]) == before
