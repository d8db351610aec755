"""The user's model as the judge of one session's shortlist, with the audit's prompt and controls. Nothing is stored."""

from collections.abc import Sequence

from holdover.llm import Model
from holdover.privacy.masking import for_model
from holdover.session.framed import FramedSession
from holdover.session.judged import Judge, Quotation, Ruling


def judge_of(model: Model, session: FramedSession, *, redact: bool = False, send_secrets: bool = False) -> Judge | None:
    """None if no model is named."""
    if not model.is_named:
        return None
    from holdover.experiments.audit.judging import judge_sentences
    from holdover.experiments.audit.prompt import Sentence

    model.connect().close()

    def masked(texts: list[str]) -> list[str]:
        if redact:
            return session.redact(texts)
        return texts if send_secrets else for_model(texts, known=session.secrets)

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
