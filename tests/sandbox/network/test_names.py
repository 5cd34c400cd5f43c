import pytest
from dns import message, rcode

from adlc.model.request import DECOY_NAME
from adlc.sandbox.network import names
from adlc.sandbox.network.names import Names
from adlc.sandbox.network.reach import Reach


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(names, "_search_domains", lambda: ["office.test"])
    return Names(Reach())


def ask(server, name, kind="A"):
    """The addresses, or None if there is no such name."""
    reply = message.from_wire(server.answer(message.make_query(name, kind).to_wire()))
    found = [each.address for records in reply.answer for each in records]
    return None if reply.rcode() == rcode.NXDOMAIN else found


def test_a_name_has_one_address_which_leads_back_to_it(server):
    [address] = ask(server, "API.test")
    assert (server.name_of(address), ask(server, "api.test", "AAAA")) == ("api.test", [])


def test_the_decoys_name_leads_to_loopback(server):
    assert ask(server, DECOY_NAME) == ["127.0.0.1"]


def test_a_search_domain_is_not_added_to_a_name(server):
    assert ask(server, "api.test.office.test") is None


def test_a_name_inside_a_search_domain_resolves(server):
    tried = [ask(server, name) for name in ("wiki.office.test", "wiki.office.test.office.test")]
    assert [server.name_of(found[0]) for found in tried if found] == ["wiki.office.test"]


def test_a_mongodb_cluster_has_one_member_in_its_own_domain(server):
    question = message.make_query("_mongodb._tcp.cluster.db.test", "SRV")
    [[member]] = message.from_wire(server.answer(question.to_wire())).answer
    assert (str(member.target), member.port) == ("member.cluster.db.test.", 27017)
