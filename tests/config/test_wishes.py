import shlex

import pytest

from adlc.config.settings import Settings
from adlc.config.wishes import wishes_of
from adlc.databases.kinds import MONGODB, MYSQL, POSTGRES, REDIS
from adlc.model.secret import SECRET


def wishes(line, **more):
    return wishes_of(Settings(command=("server", *shlex.split(line)), **more))


@pytest.mark.parametrize(
    ("line", "address", "kind", "name"),
    [
        ("postgresql://me@db.invalid:6543/my%20app", "db.invalid:6543", POSTGRES, "my app"),
        ("PGHOST=127.0.0.1 PGDATABASE=app", "localhost:5432", POSTGRES, "app"),
        ("MYSQL_HOST=db.invalid MYSQL_DB=app", "db.invalid:3306", MYSQL, "app"),
        ("DB_HOST=db.invalid DB_PORT=3306 DB_NAME=app", "db.invalid:3306", MYSQL, "app"),
        ("mongodb://me:x@db.invalid", "db.invalid:27017", MONGODB, ""),
        ("mongodb://db.invalid --db app", "db.invalid:27017", MONGODB, "app"),
        ("redis://[::1]/3 DB_NAME=app", "localhost:6379", REDIS, "3"),
        ("--host db.invalid --port 7 --database app --user me", "db.invalid:7", None, None),
    ],
)
def test_settings_give_the_address_the_kind_and_the_name(line, address, kind, name):
    found = wishes(line)
    assert {str(to): its for to, its in found.addresses.items()} == {address: kind}
    assert found.names.get(kind) == name


def test_a_database_that_is_allowed_or_of_another_kind_gets_no_engine():
    assert wishes("redis://db.invalid", allow_hosts=("db.invalid",)).addresses == {}
    assert wishes("neo4j://db.invalid redis://localhost:{port}").addresses == {}


def test_passwords_are_taken_from_urls_pairs_options_and_variables():
    line = "mongodb://me:a%40b@db.invalid 'user=me;Password=c' --pass d"
    found = wishes(line, env={"PW": "key_{secret}"}).passwords
    assert {"a@b", "c", "d", f"key_{SECRET}", SECRET} <= {*found}
