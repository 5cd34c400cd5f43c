"""Imports the modules, files and folders that declare ops and defendants."""

import os
import sys
import traceback
from collections.abc import Iterator
from importlib import import_module, invalidate_caches
from importlib.machinery import PathFinder, SourceFileLoader
from importlib.util import find_spec, module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType

from adlc.model.errors import InputError

Source = str | os.PathLike[str] | ModuleType

_NOT_DECLARATIONS = ("conftest.py", "setup.py", "__main__.py")


def is_path(source: str) -> bool:
    return os.sep in source or source.lower().endswith(".py") or os.path.isdir(source)


def is_module(name: str) -> bool:
    """Whether `import name` could work from the current folder. Nothing is imported."""
    top = name.partition(".")[0]
    if not all(part.isidentifier() for part in name.split(".")):
        return False
    return bool(top in sys.modules or find_spec(top) or PathFinder.find_spec(top, [os.getcwd()]))


def import_source(source: Source) -> list[ModuleType]:
    """Import a module or file, or everything in a package or folder."""
    if isinstance(source, ModuleType):
        return with_submodules(source)
    invalidate_caches()
    _look_in(Path.cwd())
    try:
        if isinstance(source, str) and not is_path(source):
            return with_submodules(import_module(source))
        path = Path(source).expanduser().resolve()
        if path.is_dir():
            return [_import_file(file, path) for file in _python_files(path)]
        if path.is_file():
            return [_import_file(path, path.parent)]
    except (Exception, SystemExit) as error:
        # A script that exits with 0 as it is imported must not end the run as a pass.
        raise InputError(f"cannot import {source}: {_explain(error)}") from error
    raise InputError(f"{source}: no such file or folder")


def with_submodules(module: ModuleType) -> list[ModuleType]:
    names = [
        f"{module.__name__}.{_dotted(file, Path(folder))}".rstrip(".")
        for folder in getattr(module, "__path__", ())
        for file in _python_files(Path(folder))
    ]
    return list(dict.fromkeys([module, *map(import_module, names)]))


def _python_files(folder: Path) -> Iterator[Path]:
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith((".", "test_")) or entry.name in _NOT_DECLARATIONS:
            continue
        if not entry.is_dir():
            if entry.suffix == ".py":
                yield entry
        elif not entry.is_symlink() and not (entry / "pyvenv.cfg").exists():
            yield from _python_files(entry)


def _dotted(file: Path, root: Path) -> str:
    return (
        ".".join(file.relative_to(root).with_suffix("").parts).removesuffix("__init__").strip(".")
    )


def _import_file(file: Path, root: Path) -> ModuleType:
    """Import it under the name that its neighbours would use, so that it runs only once."""
    while (root / "__init__.py").exists() and root != root.parent:
        root = root.parent
    _look_in(root)
    if not (file.parent / "__init__.py").exists():
        _look_in(file.parent)
    name = _dotted(file, root)
    if file.suffix == ".py" and _leads_to(name, file):
        return import_module(name)
    # The name is taken, as by the standard library, or is none that Python could import.
    name = f"_adlc_source_{os.fsencode(file).hex()}"
    if name not in sys.modules:
        loader = SourceFileLoader(name, str(file))
        spec = spec_from_loader(name, loader)
        assert spec is not None
        sys.modules[name] = module_from_spec(spec)
        try:
            loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _leads_to(name: str, file: Path) -> bool:
    try:
        spec = find_spec(name)
    except (ModuleNotFoundError, ValueError):
        return False
    return bool(spec and spec.origin and Path(spec.origin).resolve() == file.resolve())


def _look_in(folder: Path) -> None:
    # Last, so that a user's `random.py` cannot replace a module that adlc has yet to import.
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _explain(error: BaseException) -> str:
    own = str(Path(__file__).parent)
    frames = [
        f"{frame.filename}:{frame.lineno}: "
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith(("<", own)) and "importlib" not in frame.filename
    ]
    kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
    return f"{frames[-1] if frames else ''}{kind}{error}"
