"""Write a witness as a sentence, and as a test to paste."""

import ast
import re
import textwrap
from collections.abc import Iterator, Sequence

from adlc.gauntlet.suite.borrowed import OWN_FIXTURES
from adlc.gauntlet.suite.observe import OPAQUE, Seen, is_inexact
from adlc.gauntlet.suite.program import Setting, Step, indented, step
from adlc.gauntlet.suite.script import MODULES, SourceWriter, literal
from adlc.gauntlet.suite.targets import Definition
from adlc.model.text import printable

Played = Sequence[tuple[Step, Seen]]
_DRAIN = "async def all_items(stream):\n    return [item async for item in stream]\n"
_LOOSE = ast.Compare | ast.BoolOp | ast.IfExp | ast.Lambda | ast.NamedExpr
_TOLD, _WORDS, _SHOWN = 6, 4, 120
_UNTELLING = re.compile(
    r"\b(await|asyncio\.run|zlib|repr|encode\(\)|b(?=[\"'])|\w+(\(\))?\.(?=\w+\())|^\w+ = "
)
_STRING = re.compile(r"""'{3}|"(?:\\.|[^"\\\n])*"|'([^'"\n]*)(?<!\\)'|'(?:\\.|[^'\\\n])*'""")
_IN_UNITTEST = {
    r"with pytest\.raises\(": "with self.assertRaises(",
    r"with pytest\.warns\(": "with self.assertWarns(",
    r"caught\[0\]\.filename": "caught.filename",
    r"assert (.*) == pytest\.approx\((.*)\)$": r"assert math.isclose(\1, \2, rel_tol=1e-6)",
    r"capsys\.readouterr\(\)\.out": "printed.getvalue()",
}
_FIXTURES_IN_UNITTEST = {
    "tmp_path": "tmp_path = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))\n",
    "printed.get": "printed = self.enterContext(contextlib.redirect_stdout(io.StringIO()))\n",
}


def source_of_test(setting: Setting, played: Played) -> str:
    """Its imports are inside, so that it needs no other change to its file."""
    writer = SourceWriter()
    writer.imports.update(each.source for each, _ in played if each.is_import)
    steps = [(each, seen) for each, seen in played if not each.is_import and each.role != "finally"]
    said = [_statement(*it, writer, is_last=at == len(steps)) for at, it in enumerate(steps, 1)]
    body = _nested([each for each, _ in steps], said)
    if last := "".join(each.source + "\n" for each, _ in played if each.role == "finally"):
        body = f"try:\n{indented(body)}finally:\n{indented(last)}"
    if setting.is_unittest:
        body = _without_pytest(body)
    used = {node.id for node in ast.walk(ast.parse(body)) if isinstance(node, ast.Name)}
    bound = {name for each, _ in played for name in each.binds}
    writer.imports.update(f"import {module}" for module in MODULES if module in used - bound)
    imports = sorted(writer.imports, key=lambda line: (line[0] == "f", line))
    head = "".join(line + "\n" for line in imports) + "\n" * bool(imports)
    head += (_DRAIN + "\n") * ("all_items" in used)
    # A fixture that is not used may be what keeps the code from real data.
    own = (it for it in OWN_FIXTURES if it in used and not setting.is_unittest)
    return _double_quoted(setting.around(head + body, dict.fromkeys([*setting.parameters, *own])))


def what_it_checks(played: Played) -> str:
    """In a few words, for the test's name."""
    each, seen = [it for it in played if it[0].role != "finally"][-1]
    if cls := seen.raised or (seen.warned and seen.warned[0]):
        return f"{'raises' if seen.raised else 'warns with'} {cls.qualname}"
    outcome = "works" if seen.value is OPAQUE else f"is {_few_words(literal(seen.value))}"
    subject = _UNTELLING.sub("", each.source.rpartition("\n")[2])
    # What is read from a result says more than the arguments of the call.
    subject = part[1] if (part := re.search(r"\)([.\[][^()]*)\)*$", subject)) else subject
    return f"{_few_words(subject)} {outcome}"


def _few_words(source: str) -> str:
    words = re.findall(r"\\.|([A-Z]*[a-z0-9]+|[A-Z]+)", re.sub(r"\B-(?=\d)", "minus ", source))
    return " ".join([it[:16] for it in words if it][:_WORDS]) or "empty"


def _nested(steps: Sequence[Step], sources: Sequence[str]) -> str:
    body, depth = "", 0
    for each, text in zip(steps, sources, strict=True):
        if isinstance(each.node, Definition | ast.ClassDef):
            text = "\n" * (body[-2:] not in ("", "\n\n")) + text.replace(":\n\n", ":\n") + "\n"
        body += textwrap.indent(text, "    " * depth) + "\n"
        depth += "with" in each.role
    return body


def _without_pytest(body: str) -> str:
    for pattern, instead in _IN_UNITTEST.items():
        body = re.sub(pattern, instead, body, flags=re.M)
    return "".join(made for name, made in _FIXTURES_IN_UNITTEST.items() if name in body) + body


def sentence(played: Played, at: int, found: Seen) -> str:
    """What happens, and what is `found` at step `at` under sabotage."""
    steps = [each for each, _ in played[: at + 1] if not each.is_import]
    told = [_statement(each, Seen(), SourceWriter(), is_last=False) for each in steps]
    if any("\n" in it.source or "with" in it.role for it in steps):
        text = _double_quoted(_nested(steps, told)).replace("\n\n", "\n").rstrip()
        text += "\n#" if "\n" in steps[-1].source or "with" in steps[-1].role else "  #"
    else:
        told = [*map(_double_quoted, told)]
        text = "; ".join(told if len(told) <= _TOLD else [*told[:2], "...", *told[-3:]])
    expected = played[at][1]
    was, now = (printable(literal(it.value), _SHOWN) for it in (expected, found))
    if expected.warned and expected.warned != found.warned and not found.raised:
        how = "it points elsewhere" if found.warned else "it does not"
        if found.warned and found.warned[0] != expected.warned[0]:
            how = f"with {found.warned[0].qualname}"
        return f"{text} warns with {expected.warned[0].qualname}; sabotaged, {how}"
    if expected.raised:
        text += f" raises {expected.raised.qualname}"
    elif expected.value is OPAQUE:
        text += " works"
    else:
        text += f" {'returns' if steps[-1].source.endswith(')') else 'is'} {was}"
    if found.raised:
        return f"{text}; sabotaged, it raises {found.raised.qualname}"
    if found.value is OPAQUE or was[:_SHOWN] == now[:_SHOWN]:
        return f"{text}; sabotaged, it {'does not' if expected.raised else 'is another value'}"
    return f"{text}; sabotaged, {'it returns ' * bool(expected.raised)}{now}"


def inlined(steps: Sequence[Step]) -> Iterator[list[Step]]:
    """Each way to do without a variable that is used once at most. It may not hold."""
    for at, each in enumerate(steps):
        match each.node:
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if each.role == "plain":
                users = [
                    n for n in range(at + 1, len(steps)) for it in steps[n].reads if it == name
                ]
            case _:
                continue
        if not users:
            yield [*steps[:at], step(ast.unparse(ast.Expr(value))), *steps[at + 1 :]]
        if len(users) != 1 or each.is_patch or "\n" in (user := steps[users[0]]).source:
            continue
        tree = ast.parse(user.source)
        source = ast.unparse(_Substitution(name, value).visit(tree))
        is_short = len(source) <= 70 or isinstance(value, ast.Constant | ast.Name)
        if is_short and (not each.calls or user.is_expression):
            rest = [*steps[: users[0]], step(source, user.role), *steps[users[0] + 1 :]]
            yield rest[:at] + rest[at + 1 :]


class _Substitution(ast.NodeTransformer):
    def __init__(self, name: str, value: ast.expr) -> None:
        self._name, self._value = name, value

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self._value if node.id == self._name and isinstance(node.ctx, ast.Load) else node


def _statement(each: Step, seen: Seen, writer: SourceWriter, *, is_last: bool) -> str:
    text = each.source
    if "with" in each.role:
        target, _, value = text.partition(" = ")
        return f"{each.role} {value}{f' as {target}' * (target != '_')}:"
    if seen.raised:
        return f"with pytest.raises({writer.source(seen.raised)}):\n{indented(text)}"
    if is_last and seen.value is not OPAQUE:
        text = _assertion(each, seen.value)
    if not seen.warned:
        return text
    opening = f"with pytest.warns({writer.source(seen.warned[0])})"
    if is_last and seen.warned[1]:
        return f"{opening} as caught:\n{indented(text)}\nassert caught[0].filename == __file__"
    return f"{opening}:\n{indented(text)}"


def _assertion(each: Step, expected: object) -> str:
    text = each.source
    if isinstance(each.node, ast.Expr) and isinstance(each.node.value, _LOOSE):
        node = each.node.value
        if isinstance(node, ast.Compare) and type(expected) is bool and not node.ops[1:]:
            if expected:
                return f"assert {text}"
            if isinstance(node.ops[0], ast.In):
                return (
                    f"assert {ast.unparse(ast.Compare(node.left, [ast.NotIn()], node.comparators))}"
                )
        text = f"({text})"
    if expected is None or type(expected) is bool:
        return f"assert {text} is {expected}"
    if is_inexact(expected):
        return f"assert {text} == pytest.approx({literal(expected)})"
    return f"assert {text} == {literal(expected)}"


def _double_quoted(source: str) -> str:
    return _STRING.sub(lambda it: it[0] if it[1] is None else f'"{it[1]}"', source)
