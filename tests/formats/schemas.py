"""adlc's own schemas, as the installed package has them."""

import json
from importlib.resources import files

from jsonschema import Draft202012Validator


def published(name):
    return (files("adlc") / "schemas" / f"{name}.schema.json").read_text()


def validate(name, value):
    Draft202012Validator(json.loads(published(name))).validate(value)
