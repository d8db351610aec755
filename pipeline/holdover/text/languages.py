"""Text that is not English: noticing it, and cutting it into sentences and words with spaCy."""

import re
from functools import cache
from typing import TYPE_CHECKING

import polars as pl

from holdover.errors import UsageError
from holdover.text.prose import prose_lines

if TYPE_CHECKING:
    from spacy.language import Language

# Common words of languages in the Latin script. Those that are also English or common in code are left out.
_COMMON_WORDS = {
    "de": """der das den dem des ein eine einen einem einer und ist sind nicht kein keine mit auf aus bei von zu zum zur
        im ich wir sie es du wird werden wurde habe haben hat weil dass aber oder auch noch nur wenn dann statt bitte
        jetzt nie niemals immer kann muss soll sollte sich nach wie mir uns diese dieser dieses die verwenden""",
    "es": """el la los las un una unos del al de en que por para porque pero como con sin sobre este esta esto estos se
        lo su sus y hay muy ya ahora nunca siempre vamos voy usar usamos debe puede hacer tiene vez lugar cuando""",
    "fr": """le les une au aux et est sont pas ne nous vous je il elle ce cette ces qui dans sur avec pour parce mais ou
        donc qu jamais toujours vais allons faut fait faire utiliser maintenant lieu avons""",
    "pt": """um uma da dos na nas nos em ao pelo pela mas mais sem isso isto essa esse foi ser vou eu tem deve agora
        sempre pois fazer arquivo quando""",
    "it": """gli di della delle dei degli nel nella che sono ho ha abbiamo questo questa invece anche ma mai ora
        usare usiamo essere deve sul sulla alla il""",
    "nl": """het een niet geen zijn voor naar omdat maar ook dat dit ik wij je te van bij aan wordt moet nooit altijd
        gebruiken hebben heb deze plaats""",
    "da, no, sv": """och og att ikke inte det som har jag jeg vi til med ett fordi eftersom skal ska kan av af aldrig
        aldri alltid er""",
    "cs, pl": """nie jest sie od po dla czy ale bo tego tym przez oraz jak zamiast nigdy zawsze teraz jsem jsme jsou
        nebo nikdy jako ze""",
    "id, ms": """yang dan ini itu tidak untuk dengan dari akan karena saya kita kami jangan sudah bisa pada ke adalah
        menggunakan gunakan harus atau""",
    "bs, hr, sr": """smo nije nisu jer ili ali koji koja umjesto umesto nikad nikada nemoj bez treba ovo nema samo
        zato sada""",
    "hi, ur": """hai hain nahi nahin kyunki kyonki humne ka ki ko mein karo karna karne kiya liye kabhi aur
        lekin yeh toh hoga""",
    "sw": "kwa ya wa katika sababu badala kutumia tumia lakini hakuna kwenye hii sasa kamwe",
    "tl": "ang ng mga sa hindi dahil natin namin kasi huwag gamitin halip kung lang",
    "tr": "bir bu ile daha yerine olarak ama veya gibi asla sonra",
    "fi, hu, ro": "ja ei ole koska mutta ovat tai az egy nem hogy mert pentru sau nu cu pe",
}
_FOREIGN_WORDS = sorted({word for words in _COMMON_WORDS.values() for word in words.split()})
_SURELY_ENGLISH = r"(?i-u) (?:the|and|that|this|with|it|are|from|because|instead|which|you|should|would) "
_ENGLISH_WORDS = ["the", "to", "of", "is", "for", "not", "or", "be", "now", "let", "use", "as", "at", "by", "on"]
_CODE = r"`[^`]*`|[!-~]*[/_\\=][!-~]*"

# spaCy's tokenizer is quadratic in the length of a run without white space, and refuses very long texts.
_PIECE = re.compile(r".{1,2000}(?:\s|$)|.{1,2000}")
_SENTENCES = pl.Schema({"block": pl.UInt32(), "offset": pl.UInt32(), "text": pl.String(), "words": pl.List(pl.String)})


def unjudged(sentences: pl.DataFrame) -> pl.Series:
    """Whether each sentence (`text`, `words`) is in a language other than English, by its script or its words."""
    text = pl.col("text")
    numbered = sentences.select("text", "words").with_row_index("row")
    doubtful = numbered.filter(~text.str.contains(_SURELY_ENGLISH))
    beyond_ascii = numbered.filter(text.str.contains(r"[^\x00-\xbf\u2000-\u2bff\ufe0f\U0001f000-\U0001ffff]"))
    found = pl.concat([_in_other_script(beyond_ascii), _with_foreign_words(doubtful, beyond_ascii["row"])])
    return pl.repeat(False, sentences.height, eager=True).scatter(found, True).alias("unjudged")


def _in_other_script(sentences: pl.DataFrame) -> pl.Series:
    prose = pl.col("text").str.replace_all(_CODE, " ")
    # One Greek letter is a symbol. Other languages borrow English terms, so they need not have most of the letters.
    other = prose.str.extract_all(r"[\p{L}\p{M}&&[^\p{Latin}\p{Common}\p{Inherited}]]{2,}").list.join("")
    # With English grammar in the sentence, the other script may be a quoted label, and must have most of them.
    size = pl.when(prose.str.contains(_SURELY_ENGLISH)).then(other.str.len_chars()).otherwise(other.str.len_bytes())
    return sentences.filter(size > prose.str.count_matches("[A-Za-z]"))["row"]


def _with_foreign_words(sentences: pl.DataFrame, accented_rows: pl.Series) -> pl.Series:
    word = pl.col("words")
    words = sentences.select("row", "words", size=word.list.len()).explode("words")
    accented = words.filter(pl.col("row").is_in(accented_rows.implode())).filter(word.str.contains(r"[ß-öø-ɏḀ-ỿ]"))
    return (
        pl.concat([words.filter(word.is_in(_FOREIGN_WORDS)), accented])
        .group_by("row")
        .agg(pl.col("size").first(), foreign=word.n_unique())
        .filter(pl.col("foreign") >= 2, pl.col("foreign") * 7 >= pl.col("size"))
        .join(sentences, on="row")
        .filter(pl.col("foreign") > word.list.set_intersection(_ENGLISH_WORDS).list.len())["row"]
    )


def split_language(blocks: pl.DataFrame, language: str, *, with_code: bool | pl.Expr = False) -> pl.DataFrame:
    """The sentences outside code fences by spaCy's rules for this language: `block`, `offset`, `text`, `words`."""
    pipeline = _pipeline(language)
    rows = []
    for block, offset, line in prose_lines(blocks, with_code=with_code).select("block", "offset", "text").iter_rows():
        for text in _PIECE.findall(line):
            document = pipeline(text)
            starts = [sentence.start_char for sentence in document.sents]
            for sentence, start, end in zip(document.sents, starts, [*starts[1:], len(text)], strict=False):
                piece = text[start:end]
                if words := [token.lower_ for token in sentence if any(map(str.isalnum, token.text))]:
                    indent = piece[: len(piece) - len(piece.lstrip())]
                    rows.append((block, offset + len(indent.encode()), piece.strip(), words))
                offset += len(piece.encode())
    return pl.DataFrame(rows, schema=_SENTENCES, orient="row")


def stop_words(language: str) -> list[str]:
    return sorted(_pipeline(language).Defaults.stop_words)


@cache
def _pipeline(language: str) -> "Language":
    # The import takes over a second, and most runs never need it.
    import spacy

    try:
        spacy.util.get_lang_class(language)
    except (ImportError, AttributeError):
        raise UsageError(
            f"spaCy has no language {language!r}. Give --language an ISO 639 code in lower case, such as de, pt or zh."
        ) from None
    try:
        pipeline = spacy.blank(language)
    except ImportError as error:
        raise UsageError(f"--language {language} needs a tokenizer that is not installed. {error}") from None
    pipeline.add_pipe("sentencizer")
    return pipeline
