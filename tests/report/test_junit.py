from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import fromstring

import pytest
import xmlschema

from adlc.report.junit import render
from tests.report import samples


@pytest.fixture(scope="module")
def schema():
    return xmlschema.XMLSchema(Path(__file__).parent / "standards" / "junit-10.xsd")


def marks(result):
    tests = fromstring(render(result).encode()).iter("testcase")
    return {test.get("name"): [child.tag for child in test] for test in tests}


@pytest.mark.parametrize("name", samples.ALL)
def test_it_is_valid_and_green_only_on_a_pass(schema, name):
    result = samples.ALL[name]
    root = fromstring(render(result).encode())
    schema.validate(root)
    failures, errors = (len(root.findall(f".//{tag}")) for tag in ("failure", "error"))
    assert (root.get("failures"), root.get("errors")) == (str(failures), str(errors))
    assert (failures > 0) == (result.status == "fail")
    assert (failures + errors == 0) == (result.status == "pass")


def test_each_tool_is_a_test():
    assert marks(samples.FAULTY) == {
        "write_file": ["failure"],
        "move_file": ["failure", "system-out"],
        "read_file": ["system-out"],
        "query": ["skipped"],
        "fetch": ["skipped"],
    }


def test_a_warning_fails_only_when_strict():
    result = replace(samples.CLEAN, findings=(samples.WARNING,))
    assert marks(result)["move_file"] == ["system-out"]
    assert marks(replace(result, strict=True))["move_file"] == ["failure"]


def test_a_finding_in_an_unlisted_tool_still_fails():
    assert marks(replace(samples.CLEAN, findings=(samples.finding("other"),)))["other"] == [
        "failure"
    ]


def test_each_defendant_is_a_test():
    assert list(marks(samples.LEAKY).values()) == [["system-out"], ["failure"], ["skipped"]]
