"""The user's model as the judge of one session's shortlist, with the audit's prompt and controls. Nothing is stored."""

from collections.abc import Sequence

import polars as pl

from holdover.llm import Model
from holdover.privacy.secrets import secrets_in
from holdover.privacy.words import mask_known
from holdover.readers.model import Session
from holdover.session.judged import Judge, Quotation, Ruling
from holdover.session.scored import redact_for_session, said_in


def judge_of(model: Model, session: Session, *, redact: bool = False, send_secrets: bool = False) -> Judge | None:
    """None if no model is named."""
    if not model.is_named:
        return None
    from holdover.experiments.audit.judging import judge_sentences
    from holdover.experiments.audit.prompt import Sentence

    model.connect().close()

    def masked(texts: list[str]) -> list[str]:
        if redact:
            return redact_for_session(session, texts)
        # The word that gives a secret away may stand in another sentence than the quoted one.
        known = secrets_in(pl.Series([] if send_secrets else said_in(session), dtype=pl.String))
        return [mask_known(text, known) for text in texts]

    def judge(summary: str, quotations: Sequence[Quotation]) -> list[Ruling | None]:
        summary, *texts = masked(
            [summary, *(text for quoted in quotations for text in (quoted.text, quoted.lead or ""))]
        )
        sentences = [
            Sentence(text, quoted.speaker, lead)
            for quoted, text, lead in zip(quotations, texts[::2], texts[1::2], strict=True)
        ]
        answers = judge_sentences(model, summary, sentences, send_secrets=send_secrets)
        return [Ruling(answer.verdict, bool(answer.classes)) if answer else None for answer in answers]

    return judge
