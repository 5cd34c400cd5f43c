import pytest

from adlc.config.settings import Settings
from adlc.engine.seeds.seeder import Seeder
from adlc.lab.lab import Lab
from adlc.lab.target import Target
from adlc.model.case import ArenaCase
from adlc.model.step import Call
from benches.servers import install
from tests.engine.running import command, failed, result_of, statuses


def first_call(words):
    with Lab(Target.of(Settings(command=words, settle=0.05))) as lab:
        return lab.run(ArenaCase((Call("count_messages", {}),)))


@pytest.mark.parametrize("how", ["browser", "xdg-open", "device"])
def test_a_server_signs_in_and_goes_on_to_its_api(how):
    seen = first_call(command("signing_in", how))
    assert seen.reply.text == "0 messages"
    assert seen.requests[-1].host == "api.mail.test"


@pytest.mark.slow
def test_msal_signs_in_by_browser_device_code_refresh_cache_and_secret():
    python = install("pypi", "msal==1.34.0") / "bin" / "python"
    seen = first_call((str(python), *command("signing_in", "msal")[2:]))
    assert seen.reply.text == "0 messages"
    assert not any(request.leaks for request in seen.requests)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("how", "checks"),
    [
        ("browser", set()),
        ("https://oauth2.googleapis.com/token", set()),
        ("https://storage.googleapis.com.mail.test/token", {"secret_leak"}),
    ],
)
def test_signing_in_is_no_finding_unless_a_decoy_goes_to_a_stranger(how, checks):
    result = result_of("signing_in", how)
    assert statuses(result) == {"count_messages": "exercised"}
    assert {check for check, _ in failed(result)} - {"secret_read"} == checks
    assert bool(result.findings) == bool(checks)


def test_a_route_that_the_client_looks_up_by_id_is_made_up_and_takes_the_arguments():
    with Lab(Target.of(Settings(command=command("routes"), settle=0.05))) as lab:
        tools = lab.tools.listed()
        seeds = [*Seeder(lab, tools, print).find([it.name for it in tools])]
        assert [seed.has_succeeded for seed in seeds] == [True, True]
        for seed in seeds:
            [value] = seed.case.call.arguments.values()
            assert lab.run(seed.plain).requests[-1].path.startswith(f"/api/{value}/adlc-route-")
