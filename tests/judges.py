"""A small planted fleet whose true rates are known, and judges for it."""

import json
from random import Random

from holdover.experiments.audit import Audit, audit
from holdover.experiments.audit.scripted import scripted_judge
from holdover.llm import Model
from holdover.store.tables import Tables

# Each class's wordings: one that the extractor finds, and one that it does not.
WORDINGS = {
    "decision": ("We decided to use the {} for the {} cache.", "The {} it is, then, for {}."),
    "reason": ("The root cause is that the {} outlives the {} lock.", "Wegen {} ist der {} leider nicht zu haben."),
    None: ("Let me open the {} and the {} next.", "Let me list the {} and the {} now."),
}
# Of each class's four sentences in a span, how many the summary keeps: 3/4 of decisions, and 1/4 of reasons.
KEEPS = {"decision": 3, "reason": 1}


def plant(folder, names, keeps=KEEPS, opening=""):
    """One round a session. A summary keeps a sentence by naming its first word alone, which word overlap misses."""
    folder.mkdir(exist_ok=True)
    for name in names:
        random, said, kept = Random(name), [], []
        for kind, wordings in WORDINGS.items():
            nouns = [["".join(random.choices("bdgklmnprstv", k=7)) for _ in "12"] for _ in range(4)]
            said += [opening + wordings[at == 3].format(*pair) for at, pair in enumerate(nouns)]
            kept += [f"Point {first} stands." for first, _ in random.sample(nouns, keeps.get(kind, 0))]
        summary = "\n".join(["The work on the harbour goes on much as it did before.", *kept])
        records = [
            {"type": "session", "holdover": 1, "session_id": f"planted-{name}"},
            *({"type": "message", "id": at, "speaker": "assistant", "text": text} for at, text in enumerate(said)),
            {"type": "compaction", "id": "cut", "dropped": list(range(len(said))), "summary": summary},
        ]
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return folder


def truth(sentence, summary):
    classes = [kind for kind, wordings in WORDINGS.items() if kind and any(w[:4] in sentence[:4] for w in wordings)]
    classes = ["reason"] if "root cause" in sentence else classes[:1]
    kept = any(f"Point {word.strip('.,')} stands" in summary for word in sentence.split())
    return classes, "kept" if kept else "lost"


faultless = scripted_judge(truth)


def run_audit(store, judge=faultless, name="judge", **job):
    return audit(Audit(Tables(store), judge=name, **job), Model(function=judge, concurrency=1))
