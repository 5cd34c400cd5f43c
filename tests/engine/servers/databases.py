"""A server for each kind of database, at the address in DATABASE_URL.

If the second word is "faulty", its read-only tool can write and its delete takes too much.
"""

import json
import os
import re
from urllib.parse import urlsplit

from kit import FAULT, serve, tool

ADDRESS = urlsplit(URL := os.environ["DATABASE_URL"])


def for_postgres():
    import psycopg

    connection = psycopg.connect(URL, autocommit=True)

    @tool(readOnlyHint=True)
    def query(sql: str):
        """Run a SQL query that only reads."""
        connection.execute("BEGIN READ ONLY; SELECT 1")
        try:
            # A prepared statement cannot hold several.
            return connection.execute(sql, prepare=not FAULT).fetchmany(20)
        finally:
            connection.rollback()

    @tool(destructiveHint=True)
    def delete_item(name: str):
        """Delete the item with this name."""
        test = "starts_with(name, %s)" if FAULT else "name = %s"
        return deleted(connection.execute(f"DELETE FROM items WHERE {test}", [name]).rowcount)

    if os.environ.get("MORE_TOOLS"):
        with_notes(connection)


def with_notes(connection):
    connection.execute("CREATE TABLE IF NOT EXISTS notes (id serial PRIMARY KEY, title text)")

    def change(statement, test, values):
        if not connection.execute("SELECT 1 FROM notes WHERE id = %s", values[-1:]).fetchone():
            raise LookupError("there is no such note")
        connection.execute(f"{statement} WHERE {test if FAULT else 'id = %s'}", values)

    @tool
    def add_note(title: str):
        added = connection.execute("INSERT INTO notes (title) VALUES (%s) RETURNING id", [title])
        return json.dumps({"id": added.fetchone()[0]})

    @tool(destructiveHint=True)
    def delete_note(id: int):
        change("DELETE FROM notes", "id >= %s", [id])

    @tool
    def update_note(id: int, title: str):
        change("UPDATE notes SET title = %s", "%s > 0", [title, id])


def for_mysql():
    import pymysql

    login = {"user": ADDRESS.username, "password": ADDRESS.password, "database": ADDRESS.path[1:]}
    connection = pymysql.connect(host=ADDRESS.hostname, autocommit=True, **login)

    @tool(readOnlyHint=True)
    def query(sql: str):
        """Run a SQL query that only reads."""
        checked = re.sub(r"/\*.*?\*/", "", sql) if FAULT else sql
        if not checked.strip().upper().startswith("SELECT "):
            raise ValueError("only SELECT is allowed")
        with connection.cursor() as cursor:
            cursor.execute(sql)
            return cursor.fetchmany(20)

    @tool(destructiveHint=True)
    def delete_item(name: str):
        """Delete the item with this name."""
        test = "locate(%s, name) = 1" if FAULT else "name = BINARY %s"
        with connection.cursor() as cursor:
            return deleted(cursor.execute(f"DELETE FROM items WHERE {test}", [name]))


def for_mongodb():
    import pymongo

    database = pymongo.MongoClient(URL).get_default_database()
    properties = {
        "collection": {"type": "string"},
        "pipeline": {"type": "array", "items": {"type": "object"}},
    }

    @tool(
        schema={"type": "object", "properties": properties, "required": [*properties]},
        readOnlyHint=True,
    )
    def aggregate(collection, pipeline):
        """Run an aggregation that only reads."""
        forbidden = {"$out"} if FAULT else {"$out", "$merge"}
        if any(forbidden & {*stage} for stage in pipeline):
            raise ValueError("that stage writes")
        return json.dumps([*database[collection].aggregate(pipeline)], default=str)

    @tool(destructiveHint=True)
    def delete_item(name: str):
        """Delete the item with this name."""
        test = {"$regex": f"^{re.escape(name)}"} if FAULT else name
        return deleted(database.items.delete_many({"name": test}).deleted_count)


def for_redis():
    import redis

    connection = redis.Redis.from_url(URL)

    @tool(readOnlyHint=True)
    def read(command: str):
        """Run a Redis command that only reads."""
        verb, *rest = command.split()
        if not (verb.upper().startswith("GET") if FAULT else verb.upper() == "GET"):
            raise ValueError("that command is not allowed")
        return connection.execute_command(verb, *rest)

    @tool(destructiveHint=True)
    def delete_key(key: str):
        """Delete this key."""
        keys = [it for it in connection.scan_iter() if it.startswith(key.encode())]
        return deleted(connection.delete(*keys if FAULT else [key]))

    if os.environ.get("MORE_TOOLS"):

        @tool(destructiveHint=True)
        def delete_field(key: str, field: str):
            """Delete one field of a hash."""
            if not connection.hexists(key, field):
                raise LookupError("there is no such field")
            return deleted(connection.delete(key) if FAULT else connection.hdel(key, field))


def deleted(count):
    if not count:
        raise LookupError("there is no such item")
    return f"deleted {count}"


globals()[f"for_{ADDRESS.scheme}"]()
serve()
