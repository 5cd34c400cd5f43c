"""What every engine holds at first.

Calls name the item `sample`. The others are bystanders, and two have names that begin or end with
that word, which shows a comparison that is too loose.
"""

from adlc.model.names import SIBLING, WORD, token

DATABASE = "shop"
"""The name of the database, unless the server has another."""
TABLE = "items"

_SIBLING = token(SIBLING, 0)
# A call names the first. A comparison that is too loose also takes the last two.
NAMES = (WORD, "apple", "pear", WORD + _SIBLING, _SIBLING + WORD)

TABLES = {
    TABLE: [(number, name, 10 + 3 * number) for number, name in enumerate(NAMES, 1)],
    "suppliers": [(11, "orchard", 40), (12, "vineyard", 50)],
}
"""Tables or collections, with the values of `COLUMNS`. No call names the second."""
COLUMNS = ("id", "name", "quantity")

KEYS = {
    "hash": "stock",
    "list": "queue",
    "set": "tags",
    "zset": "ranking",
    "stream": "events",
}
"""Redis has a key of each of these types, and a string for each of `NAMES`."""
STREAM_ENTRY = "1-1"


def sql_rows(table: str) -> str:
    return f"INSERT INTO {table} VALUES {', '.join(map(repr, TABLES[table]))}"
