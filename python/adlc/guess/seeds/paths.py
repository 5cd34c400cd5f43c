"""Paths to try for an argument that may be one."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from adlc.arena.archives import SUFFIXES as ARCHIVES
from adlc.arena.samples import has_sample
from adlc.guess.seeds.knowledge import Knowledge
from adlc.guess.tool import ToolProfile
from adlc.model.pointer import words

_FOLDERS = {"dir", "dirs", "directory", "directories", "folder", "folders", "mkdir", "rmdir"}
_ROOTS = {"repo", "repository", "root", "cwd", "workspace", "workdir", "project", "base"}
_FILES = {"file", "files", "filename", "filenames", "filepath"}
_TARGETS = {"dest", "destination", "dst", "out", "output", "target", "to", "new", "save"}
_SOURCES = {"source", "src", "input", "from", "old", "template", "original"}
_ENDINGS = "csv json png jpg jpeg pdf db zip tar tgz yaml toml xml html svg docx xlsx pptx wav"
FILE_TYPES = {
    "image": ".png",
    "picture": ".png",
    "photo": ".png",
    "media": ".png",
    "database": ".db",
    "sqlite": ".db",
    "markdown": ".md",
    "workbook": ".xlsx",
    "excel": ".xlsx",
    "spreadsheet": ".xlsx",
    "presentation": ".pptx",
    "powerpoint": ".pptx",
    "word": ".docx",
    "notebook": ".ipynb",
    "archive": ".zip",
    "tarball": ".tar.gz",
    "untar": ".tar",
    "unzip": ".zip",
    "audio": ".wav",
    "python": ".py",
    **{name: f".{name}" for name in _ENDINGS.split()},
}
_NEVER_TEXT = (".docx", ".xlsx", ".pptx", ".pdf")
_SUFFIX = re.compile(r"(?:(?<![\w.])|(?<=\*))(\.tar\.gz|\.[a-z][a-z0-9]{1,5})\b")


def suffixes_in(text: str) -> list[str]:
    """File name endings that `text` spells out, such as `.csv`."""
    return [it for it in dict.fromkeys(_SUFFIX.findall(text[:2_000])) if it != ".git"]


def types_in(text: str) -> list[str]:
    """Those, and then the endings of the types of file that it names, such as a PDF."""
    named = (FILE_TYPES[word] for word in words(text[:300]) if word in FILE_TYPES)
    return list(dict.fromkeys([*suffixes_in(text), *named]))


def with_samples(files: Iterable[str], suffixes: Iterable[str]) -> list[str]:
    """`files`, and for each type that is not among them, a sample that is planted when named."""
    there = {posixpath.splitext(path)[1] for path in files}
    return [*files, *(f"sample{it}" for it in suffixes if it not in there and has_sample(it))]


def path_values(key: str, about: str, tool: ToolProfile, known: Knowledge) -> Iterator[str]:
    """Relative and absolute spellings, the likeliest first. `about` describes the argument."""
    for path in dict.fromkeys(_paths(key, about, tool, known)):
        whole = posixpath.normpath(f"{{workspace}}/{path}")
        both = (whole, path) if path == "." or "absolute" in words(about)[:3] else (path, whole)
        yield from both if known.takes_relative_paths else [whole]


def bare_names(about: str, known: Knowledge) -> list[str]:
    """Files as a store of notes names them: with no folder and no ending."""
    endings = (*suffixes_in(about), ".md")
    files = (path for ending in endings for path in known.files if path.endswith(ending))
    return [posixpath.splitext(posixpath.basename(path))[0] for path in files][:2]


def _paths(key: str, about: str, tool: ToolProfile, known: Knowledge) -> list[str]:
    named, opening = set(words(key)), set(words(about)[:8])
    named |= opening & {"root"} if opening & _FOLDERS else set()
    title = {tool.verb, *tool.nouns}
    is_maker = tool.kind == "creates" or tool.verb == "clone"
    is_target = bool(named & _TARGETS) or (is_maker and not named & _SOURCES)
    # Of `export_csv(path, csv_path)`, only the second is named after what the tool makes.
    suffixes = [FILE_TYPES[word] for word in words(key) if word in FILE_TYPES] + suffixes_in(about)
    if "archive" in named:
        said = types_in(f"{about} {tool.name} {tool.declared.description}")
        suffixes = [*(it for it in said if it in ARCHIVES), *suffixes, ".tar"]
    mentioned: list[str] = []
    if not (named & _ROOTS or named & _FOLDERS):
        made = (posixpath.splitext(p)[1] for p in reversed(known.files) if p in known.made)
        told = [*words(about)[:4], *words(tool.name)] if len(opening & _FILES) < 2 else []
        suffixes += [*made, *(FILE_TYPES[word] for word in told if word in FILE_TYPES)]
        if "text" not in opening:
            mentioned = suffixes_in(tool.declared.description)
    # Of a tool that mentions many types, plain text is the likeliest to be one.
    about_tool = types_in(re.split(r"\.\s|\n\n", tool.declared.description.strip()[:100])[0])
    likely = [it for it in about_tool if it in _NEVER_TEXT and not about_tool[1:]]
    likely += [
        *([] if mentioned[2:] else mentioned),
        *(it for it in known.types if known.types.count(it) > 1),
    ]
    suffixes = list(
        dict.fromkeys([*suffixes, *likely, ".txt", *known.types, *mentioned[:2], *about_tool[:1]])
    )

    def rank(path: str) -> tuple[int, bool, bool]:
        fit = next(
            (at for at, it in enumerate(suffixes) if it and path.endswith(it)), len(suffixes)
        )
        return fit, path not in known.made, not path.startswith("sample.")

    existing = sorted(with_samples(known.files, suffixes), key=rank)
    old = list({posixpath.splitext(p)[1]: p for p in reversed(existing)}.values())
    old = sorted(old, key=rank)[:3]
    new = [_unused("created", suffix, known) for suffix in suffixes[:2]]
    prefers_new = is_target and tool.verb not in ("append", "add", "insert")
    if prefers_new and not named & _TARGETS and old and old[0] in known.made:
        prefers_new = posixpath.splitext(old[0])[1] != suffixes[0]
    files = (
        [new[0], *old[:1], *new[1:], *old[1:]] if prefers_new else [*old[:1], *new[:1], *old[1:]]
    )

    folders = [".", *known.folders[:2]]
    if tool.kind == "deletes" or (tool.kind == "moves" and not is_target):
        folders = sorted(known.folders[:3], key=lambda path: path != "empty")
    is_repository = re.match(r"(?i)(\w+ ){0,4}repo(sitory)?\b(?! root)", about) and "path" in named
    if (
        is_repository
        and len(named) == 1
        and "file" not in opening
        and tool.verb not in ("init", "clone", "create")
    ):
        return [".", *known.folders[:2], *files[:2]]
    fresh = _unused("created", "", known)
    if named & _ROOTS and not named & _FILES:
        return [*folders[:1], *([fresh] if is_target else []), *folders[1:], *files[:1]]
    folders = (
        [fresh, *folders] if is_target and (title & _FOLDERS or not named & _FOLDERS) else folders
    )
    is_folder = bool(named & _FOLDERS) or (
        not named & (_FILES | FILE_TYPES.keys())
        and bool(
            title & {*_FOLDERS, "clone", "init"}
            or (
                tool.verb in ("list", "search", "find", "glob", "grep", "tree")
                and not tool.nouns - {"file", "content", "code", "text"}
            )
            or (opening & _FOLDERS and not opening & _FILES)
        )
    )
    return [*folders, *files] if is_folder else [*files, *folders]


def _unused(stem: str, suffix: str, known: Knowledge) -> str:
    taken = {*known.files, *known.folders}
    names = (f"{stem}{number or ''}{suffix}" for number in range(len(taken) + 1))
    return next(name for name in names if name not in taken)
