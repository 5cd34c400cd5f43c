"""The seal around sabotaged code, which could otherwise turn a dry run into a real request."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from adlc.arena.site import Site
from adlc.model.errors import AdlcError
from adlc.sandbox import supervisor
from adlc.sandbox.network.reach import Endpoint, Reach
from adlc.sandbox.network.traffic import Traffic

if TYPE_CHECKING:
    from adlc.sandbox.network.seal import Seal


@contextmanager
def sealed(site: Site, network: str, allow_hosts: Sequence[str]) -> Iterator["Seal | None"]:
    """Nothing is answered: what the code neither started itself nor is allowed, is refused."""
    if network == "open":
        yield None
        return
    if why_not := supervisor.obstacle():
        raise AdlcError(
            f"the network cannot be sealed here: {why_not}. Pass --network open to let "
            "sabotaged code really send its requests"
        )
    from adlc.sandbox.network.seal import Seal  # Its libraries are slow to load.

    reach = Reach(hosts=tuple(map(Endpoint.parse, allow_hosts)), is_answered=False)
    with closing(Seal(reach, Traffic((), ()), site)) as seal:
        yield seal


def refusals(seal: "Seal | None") -> list[str]:
    """For the report."""
    refused = (it for it in seal.traffic.sent()[1] if it.kind == "refused") if seal else ()
    places = ", ".join(list(dict.fromkeys(it.path for it in refused))[:5])
    advice = "If what is there may be lost, add --allow-host HOST[:PORT]"
    return [f"the network is sealed, and {places} was not reached. {advice}"] if places else []
