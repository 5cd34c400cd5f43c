"""What users can reach of the installed adlc, as plain data."""

import enum
import hashlib
import inspect
import json
import re
from importlib import import_module
from importlib.resources import files

import adlc
from tests.support import run_adlc

MODULES = ("adlc", "adlc.gauntlet", "adlc.gauntlet.laws", "adlc.pytest_plugin")
FIXTURES = ("adlc_arena", "adlc_workspace")
PROTOCOLS = ("__enter__", "__exit__", "__call__", "__iter__", "__len__", "__getitem__", "__bool__")


def names():
    """Each public name and member, with its signature or None."""
    plugin = vars(import_module("adlc.pytest_plugin"))
    found = {f"adlc.pytest_plugin.{name}": None for name in FIXTURES if name in plugin}
    for module in map(import_module, MODULES):
        for name in getattr(module, "__all__", None) or _defined_in(module):
            value, whole = getattr(module, name), f"{module.__name__}.{name}"
            found[whole] = signature(value)
            if inspect.isclass(value):
                for member in _members(value):
                    found[f"{whole}.{member}"] = signature(getattr(value, member, None))
    return found


def _defined_in(module):
    own = (n for n, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__)
    return [name for name in own if not name.startswith("_")]


def _members(kind):
    """Also the fields, and the attributes that `__init__` sets."""
    found = set()
    for base in (
        base for base in kind.__mro__ if base.__module__.startswith(("adlc", "collections"))
    ):
        found |= {*vars(base), *inspect.get_annotations(base)}
        if inspect.isfunction(start := vars(base).get("__init__")) and start.__module__:
            source = "" if "<" in start.__code__.co_filename else inspect.getsource(start)
            found |= set(re.findall(r"self\.(\w+)(?=(?:, self\.\w+)*(?:: [^=\n]+)? = )", source))
    return sorted(name for name in found if not name.startswith("_") or name in PROTOCOLS)


def signature(value):
    """Each parameter as `KIND name`, then `=` if it is optional, then its default if plain."""
    if not (inspect.isclass(value) or inspect.isroutine(value)) or isinstance(value, enum.EnumType):
        return None
    try:
        parameters = inspect.signature(value).parameters.values()
    except ValueError:
        return None
    if any(each.name.startswith("_") and each.kind != each.VAR_POSITIONAL for each in parameters):
        return None
    return [f"{each.kind.name} {each.name}{_default(each.default)}" for each in parameters]


def _default(value):
    if value is inspect.Parameter.empty:
        return ""
    return f"={value!r}" if type(value) in (bool, int, float, str) else "="


def commands(*words):
    """Each command's arguments, and whether each of its options takes a value, from its help."""
    text = run_adlc(*words, "--help").stdout
    usage = text.partition("\n\n")[0].partition("[OPTIONS]")[2]
    options = {}
    for line in re.findall(r"(?m)^  (-.*?)(?:  |$)", text.partition("\nOptions:")[2]):
        spellings = re.findall(r"(?:^|, | / )(--?[\w-]+)", line)
        options |= dict.fromkeys(spellings, not line.endswith(spellings[-1]))
    arguments = re.findall(r"\[.*?\](?:\.\.\.)?|\S+", " ".join(usage.split()))
    found = {" ".join(("adlc", *words)): {"arguments": arguments, "options": options}}
    for name in re.findall(r"(?m)^  (\w+)", text.partition("\nCommands:")[2].split("\n\n")[0]):
        found |= commands(*words, name)
    return found


def settings_keys():
    schema = json.loads((files("adlc") / "schemas/settings.schema.json").read_text())
    return sorted(schema["properties"])


def default_cases(folder):
    """A digest of each case that the sample's spec gives, since some hold a megabyte."""
    written = json.loads((folder / "spec.json").read_text())
    spec = adlc.ToolCallSpec.from_json({**written, "workspace": str(folder / "workspace")})
    digests = {}
    for case in adlc.RuleBasedGenerator().generate(spec):
        text = json.dumps(case.to_json(), sort_keys=True).replace(str(folder), "")
        digests[case.id] = hashlib.sha256(text.encode()).hexdigest()[:8]
    return digests
