"""Writes fleets of invented Claude Code logs to measure speed on.

usage: python benchmarks/generate.py large FOLDER MEGABYTES     sessions of about 3 MB, each compacted
       python benchmarks/generate.py long FILE MEGABYTES        one session, compacted about every 2.5 MB
       python benchmarks/generate.py small FOLDER FILES         short sessions; one in 25 is compacted
       python benchmarks/generate.py compacted FOLDER FILES     short sessions, each compacted

Their prose repeats far more than real prose does, so use your own logs for figures that matter.
"""

import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

from holdover.batch.sample.fleet import NEW_VERSION, OLD_VERSION, InventedSession

CODE = 'def fare(route, age):\n    return round(PRICES[route]["adult"] * share(age), 2)  # invented 🚢\n'


def tool_traffic(session: InventedSession) -> None:
    """Real logs are 97% tool traffic and bookkeeping."""
    for _ in range(12):
        session.tool("Read", {"file_path": f"{session.cwd}/fares.py"}, CODE * session.random.randint(5, 150))


def new_session(number: int, busy: bool) -> InventedSession:
    start = datetime.now(UTC) - timedelta(days=1 + number % 60, minutes=number % 600)
    return InventedSession(
        number, start, NEW_VERSION if number % 60 < 7 else OLD_VERSION, tool_traffic if busy else None
    )


def write(session: InventedSession, path: Path) -> int:
    with path.open("a", encoding="utf-8") as stream:
        written = stream.write("".join(session.lines))
    session.lines.clear()
    return written


def main(shape: str, target: Path, amount: int) -> None:
    if target.exists():
        sys.exit(f"{target} exists; name a new place")
    (target.parent if shape == "long" else target).mkdir(parents=True, exist_ok=True)
    if shape in ("small", "compacted"):
        for number in range(amount):
            rounds = 1 + number % 3 if shape == "compacted" else int(number % 25 == 0)
            write(new_session(number, False).converse(rounds), target / f"{number:06d}.jsonl")
        return
    number, written, session = 0, 0, new_session(0, True)
    while written < amount * 1e6:
        number += 1
        session = session if shape == "long" else new_session(number, True)
        session.discuss(25)
        session.compact()
        written += write(session, target if shape == "long" else target / f"{number:06d}.jsonl")


if __name__ == "__main__":
    if len(sys.argv) != 4 or sys.argv[1] not in ("large", "long", "small", "compacted"):
        sys.exit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
