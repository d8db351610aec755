"""The demo's audit. Its judge is a script that knows what was planted, and is named so."""

import os
from collections.abc import Sequence

from holdover.batch.sample.fleet import material
from holdover.experiments.audit import Audit, Outcome, audit
from holdover.experiments.audit.scripted import scripted_judge
from holdover.llm import Model
from holdover.settings import CLASSES
from holdover.store.tables import Tables

JUDGE, CALLS = "scripted for the demo, no model", 60


def audit_demo(store: str | os.PathLike[str]) -> Outcome:
    pairs = [(name, topic[name]) for topic in material()["topics"] for name in CLASSES if name in topic]
    pairs += [("constraint", rule) for rule in material()["rules"]]
    planted = {said: (name, reworded) for name, (said, reworded) in pairs}

    def label(sentence: str, summary: str) -> tuple[Sequence[str], str]:
        said = sentence.removeprefix("Why: ")
        if said not in planted:
            return [], "lost"
        name, reworded = planted[said]
        return [name], "kept" if said in summary or reworded in summary else "lost"

    return audit(Audit(Tables(store), budget=CALLS, judge=JUDGE), Model(function=scripted_judge(label), concurrency=1))
