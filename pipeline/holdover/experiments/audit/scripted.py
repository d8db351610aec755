"""A judge that is a script and no model. It serves where the truth is known, as in the demo."""

import re
from collections.abc import Callable, Sequence

from holdover.experiments.audit.controls import CHOICES, ROUTINE
from holdover.experiments.audit.prompt import CLOSE, OPEN

Label = Callable[[str, str], tuple[Sequence[str], str]]
_CONTROLS = {sentence.text: ["decision"] * (sentence in CHOICES) for sentence in (*CHOICES, *ROUTINE)}


def scripted_judge(label: Label, invented: Callable[[str], bool] = lambda claim: False) -> Callable[[str], str]:
    """For `Model(function=...)`. `label` gives the classes and verdict of a sentence against a summary."""

    def scripted(prompt: str) -> str:
        blocks = {name: text for name, _, text in re.findall(r"^<(\w+)-(\w+)>\n(.*?)\n</\1-\2>$", prompt, re.M | re.S)}
        summary, numbered, lines = blocks["summary"], rf"^(\d+)\.[^{OPEN}\n]*{OPEN}(.*){CLOSE}", []
        flat = " ".join(summary.split())
        for number, text in re.findall(numbered, blocks["sentences"], re.M):
            classes, verdict = (_CONTROLS[text], "lost") if text in _CONTROLS else label(text, summary)
            lines.append(f"{number} {' '.join(classes) or 'none'} {'kept' if text in flat else verdict}")
        claims = re.findall(numbered, blocks.get("claims", ""), re.M)
        return "\n".join([*lines, *(f"{number} {'invented' if invented(text) else 'fair'}" for number, text in claims)])

    return scripted
