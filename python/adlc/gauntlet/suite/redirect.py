"""Make Python import from the project's copy what it would import from the project.

An editable install names the real project, in a .pth file or in a finder of its own. This file
becomes the `sitecustomize` of every Python that the tests start, so it uses nothing of adlc's.
"""

from __future__ import annotations

import os
import sys
from importlib import machinery

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FILE_LOADERS = (machinery.SourceFileLoader, machinery.ExtensionFileLoader)


class Redirector:
    """The first finder: it asks the others, and moves what they find."""

    def __init__(self, project: str, root: str) -> None:
        self._project, self._root = project, root

    def moved(self, path: str) -> str:
        real = os.path.realpath(path)
        if not os.path.isabs(path) or not (real + "/").startswith(self._project + "/"):
            return path
        # What was not copied is missing from the copy, or is behind a link there.
        copy = self._root + real
        return copy if os.path.exists(copy) and os.path.realpath(copy) == copy else path

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        finders = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (f.find_spec(name, path, target) for f in finders if hasattr(f, "find_spec"))
        spec: Any = next((spec for spec in specs if spec is not None), None)
        if spec is not None and type(spec.loader) in _FILE_LOADERS:
            origin = self.moved(spec.origin)
            if origin != spec.origin:
                spec.origin, spec.cached = origin, None
                spec.loader = type(spec.loader)(name, origin)
                if spec.submodule_search_locations:
                    places = spec.submodule_search_locations
                    spec.submodule_search_locations = [self.moved(place) for place in places]
        return spec


def install(project: str, root: str) -> None:
    redirector = Redirector(project, root)
    here = os.path.dirname(__file__)
    sys.path[:] = [redirector.moved(entry) for entry in sys.path if entry != here]
    sys.meta_path.insert(0, redirector)
    # The environment's own `sitecustomize`, which this one hid.
    own = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ModuleNotFoundError:
        sys.modules["sitecustomize"] = own
