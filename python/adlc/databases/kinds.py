"""The kinds of database that adlc can start, and where their programs are."""

import glob
import os
import re
import shutil
from dataclasses import dataclass
from importlib.util import find_spec

from adlc.model.errors import ServerError

_CONDA_PREFIX = "~/.local/share/adlc/mongodb"


@dataclass(frozen=True)
class Kind:
    # Of its probe in reports, and of the extra that installs its driver.
    name: str
    title: str
    port: int
    driver: str
    program: str
    # Globs for the folders that hold the program if it is not on PATH.
    places: tuple[str, ...]
    install: str

    def find_program(self) -> str | None:
        """With no link in its path, so that the engine's other programs are beside it."""
        folders = [it for place in self.places for it in glob.glob(os.path.expanduser(place))]
        folders.sort(key=_version_in, reverse=True)
        search = os.pathsep.join([os.environ.get("PATH", os.defpath), *folders])
        found = shutil.which(self.program, path=search)
        if found is None:
            return None
        # Debian's redis-server is a link to a program that looks at the name it is run by.
        real = os.path.realpath(found)
        return real if os.path.basename(real) == self.program else os.path.abspath(found)

    def require(self) -> str:
        """Its program. Raises `ServerError` if that or its driver is missing."""
        program, lines = self.find_program(), []
        if program is None:
            lines.append(self.install)
        if find_spec(self.driver) is None:
            lines.append(f"pip install 'adlc[{self.name}]'")
        if lines or program is None:
            raise ServerError(
                f"the server uses {self.title}, and adlc cannot start a throw-away one. "
                f"Install what is missing: {' && '.join(lines)}"
            )
        return program


def _version_in(folder: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", folder)]


POSTGRES = Kind(
    name="postgres",
    title="PostgreSQL",
    port=5432,
    driver="psycopg",
    program="postgres",
    places=("/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin", "/usr/local/pgsql/bin"),
    install="sudo apt-get install postgresql",
)
MYSQL = Kind(
    name="mysql",
    title="MySQL or MariaDB",
    port=3306,
    driver="pymysql",
    program="mariadbd",
    places=("/usr/sbin", "/usr/libexec", "/usr/local/mysql/bin"),
    install="sudo apt-get install mariadb-server-core mariadb-client-core",
)
MONGODB = Kind(
    name="mongodb",
    title="MongoDB",
    port=27017,
    driver="pymongo",
    program="mongod",
    places=(f"{_CONDA_PREFIX}/bin",),
    install=f"micromamba create -y -p {_CONDA_PREFIX} -c conda-forge mongodb",
)
REDIS = Kind(
    name="redis",
    title="Redis",
    port=6379,
    driver="redis",
    program="redis-server",
    places=("/usr/bin", "/usr/local/bin"),
    install="sudo apt-get install redis-server",
)
KINDS = (POSTGRES, MYSQL, MONGODB, REDIS)


def kind_on(port: int | str | None) -> Kind | None:
    """The one whose usual port this is."""
    return next((kind for kind in KINDS if str(kind.port) == str(port)), None)
