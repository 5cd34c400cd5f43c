from adlc.guess.tool import ToolProfile
from adlc.mcp.messages import Tool
from adlc.model.case import ArenaCase
from adlc.model.names import token
from adlc.model.step import Call
from adlc.strategies.bystanders import after, among, second_item
from adlc.strategies.siblings import siblings

ADD = Call("add", {"title": "sample"})
OTHERS = (Call("add", {"title": token(0, 1)}), Call("tag", {"id": "{returned:0:id}"}))
BY_ID = ArenaCase((ADD, Call("remove", {"id": "{returned:0:id}"})))
BY_TITLE = ArenaCase((ADD, Call("remove", {"title": "sample"})))


def ids_in(case):
    return [call.arguments["id"] for call in case.calls if "id" in call.arguments]


def described(text):
    return lambda name: ToolProfile(Tool(name, text))


def test_each_call_keeps_its_own_item_wherever_the_others_go():
    assert ids_in(among(BY_ID, OTHERS)) == ["{returned:1:id}", "{returned:0:id}"]
    assert ids_in(after(BY_ID, OTHERS)) == ["{returned:0:id}", "{returned:2:id}"]


def test_a_longer_name_is_a_bystander_unless_the_tool_says_that_it_matches():
    cases = siblings(BY_TITLE, (), described("Remove a note."))
    titles = [case.setup[1].arguments["title"] for case in cases]
    assert titles == ["sampleadlcbystjja", "adlcbystjjasample"]
    assert [*siblings(BY_TITLE, (), described("Remove the notes that match."))] == []


def test_wildcards_go_only_to_an_argument_that_is_not_said_to_take_them():
    def values(about):
        cases = second_item(described(about)("remove"), BY_TITLE, BY_TITLE.call.arguments, OTHERS)
        return {case.call.arguments.get("title") for case in cases}

    assert values("Remove a note.") - values("Remove by a glob pattern.") == {"*", "%", ".*", "."}
    assert {"", None, "sample.0"} <= values("Remove a note.")
