"""The processes below one keeper. Only Linux tells."""

from adlc.sandbox import linux


class Family:
    def __init__(self, keeper: int) -> None:
        self._keeper = keeper
        # For each process, when it started and whether it is one of them.
        self._known: dict[int, tuple[int, bool]] = {}

    def members(self) -> list[int]:
        """Only new processes are looked up: the keeper adopts orphans, so kinship never changes."""
        running = linux.processes()
        known = {pid: it for pid, it in self._known.items() if running.get(pid) == it[0]}
        for pid in running:
            lineage = []
            ancestor: int | None = pid
            while ancestor in running and ancestor not in known and ancestor != self._keeper:
                lineage.append(ancestor)
                ancestor = linux.parent_of(ancestor)
            if ancestor in known or ancestor in (0, self._keeper):
                kin = ancestor == self._keeper or (ancestor != 0 and known[ancestor][1])
                known.update({member: (running[member], kin) for member in lineage})
        self._known = known
        return [pid for pid, (_, kin) in known.items() if kin]
