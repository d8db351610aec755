"""What shell command lines did: the files that they read or wrote, and the commands that are worth remembering."""

import polars as pl

from holdover.schema.details import TARGET_CHARS

_QUOTED = r"""'[^']*'?|"(?:[^"\\]|\\(?s:.))*"?"""
_SIMPLE_COMMAND = rf"""(?:{_QUOTED}|\$\([^()]*\)|\\(?s:.)|[<>]&|&>|#[^\n]*|[^'";&|\n])+(?:&&\s*)?"""
_ARGUMENT = rf"""(?:{_QUOTED}|\$\([^()]*\)|[^\s'"])+"""
# What is fed to a program, up to a line that looks like its end mark. PowerShell's stands between @" and "@.
_HERE_DOCUMENT = r"""(?s)(<<-? ?['"]?[A-Za-z_]+['"]?[^\n]*)\n.*?(?:\n[A-Z_]{2,}(\n|$)|$)|@['"]\r?\n.*?(?:\n['"]@|$)"""
_REDIRECTION = r"""\s+(?:[0-9&*]?>>?(?:&[0-9]|\s*[^\s'"]+|\s*"[^"\s]*")|<<?-?\s*\S+)"""
_KEYWORDS = r"^(?:[\s({!]|(?:if|then|elif|else|do|while|until)(?:\s|$))+"
# These only start the program that matters.
_LAUNCHER = (
    rf"(?:[A-Za-z_][0-9A-Za-z_]*=(?:{_ARGUMENT})?|sudo|env|time|nice|nohup|exec|g?timeout [0-9]+[smh]?"
    r"|npx(?: -y| --yes)?|bunx|uvx|(?:uv|poetry|pipenv|conda) run(?: -n \S+)?|(?:bundle|pnpm) exec|\S*python[0-9.]* -m)"
)
_READERS = "cat|head|tail|nl|less|more|bat|sed|type|gc|get-content"
_ROUTINE_PROGRAMS = (
    "ls|ll|dir|tree|pwd|cd|pushd|popd|echo|printf|find|fd|grep|egrep|rg|ag|awk|cut|tr|sort|uniq|wc|jq|yq|xargs|tee|diff"
    "|cmp|comm|column|paste|stat|file|du|df|ps|pgrep|lsof|which|where|whoami|uname|date|sleep|wait|true|false|test|read"
    "|mkdir|mktemp|touch|cp|mv|rm|rmdir|chmod|ln|open|kill|pkill|basename|dirname|realpath|readlink|xxd|od|strings|seq"
    "|md5sum|shasum|sha256sum|base64|set|unset|export|source|eval|env|printenv|exit|return|break|continue|local|trap"
    "|for|foreach|done|fi|case|esac|if|else|try|catch|function|apply_patch|findstr|select|command"
    "|(?:get|set|select|where|foreach|sort|measure|format|out|write|test|new|remove|copy|move|join|convert[a-z]+)-[a-z]+"
    "|start-sleep|(?:push|pop)-location"
)
_ROUTINE_HISTORY = (
    "status|st|diff|log|show|add|commit|describe|branch|rev-parse|rev-list|ls-files|ls-tree|ls-remote|blame|grep|fetch"
    "|remote|merge-base|cat-file|check-ignore|reflog|show-ref|for-each-ref|shortlog|rm|mv"
    "|(?:stash|worktree|bookmark) list"
)
_ROUTINE = (
    rf"^(?:(?:{_READERS}|{_ROUTINE_PROGRAMS})|(?:git|jj) (?:{_ROUTINE_HISTORY})"
    r"|gh [a-z]+ (?:diff|checks|watch)|go doc|\S+(?: [a-z]+)? (?:(?:[a-z]+-)?list|ls|ps|view|show|status|version|help))"
    r"(?: |$)| (?:--version|--help|-h)$|^git (?:push|pull|stash(?: pop)?|(?:checkout|switch) (?:main|master))(?: -q)?$"
    r"|^git(?: -c)?$"
    # A script that is given on the spot has no name to remember it by.
    r"|^(?:python[0-9.]*|node|bun|ruby|perl|bash|sh|zsh|pwsh|powershell)(?: -[a-z]*(?: |$)|$)"
)
_REWRITES = (
    r"^git (?:checkout|switch|pull|merge|rebase|reset|restore|revert|stash|apply|cherry-pick)(?: |$)"
    r"|^jj (?:edit|new|rebase)|^(?:black|patch|apply_patch|perl -[a-z]*i)| --(?:fix|write)(?: |$)"
    r"|^(?:\S+ (?:run )?)?[a-z]*(?:fmt|format)(?: |$)"
)
_PROGRAM = r"^[a-z][0-9a-z_.+-]*(?:\s+[^=]|$)"
_FILE = r"^[^-$<>*?{}()=,][^$<>*?{}=,]*$"
_NAMED_LIKE_A_FILE = r"[./\\][^0-9/\\.][^/\\]*$|^[A-Za-z]+file$|^[A-Z]{4,}$"


def simple_commands(lines: pl.Series) -> pl.DataFrame:
    """Each command of these lines, in order, by the line's `row`.

    It has its `text`; `call`, which is that from the program's name on; the `folder` that the line had changed to;
    the files that it `reads` and `writes`; and whether it is `routine`, `rewrites` files without naming them, and is
    `decisive` for the line's exit status.
    """
    line, raw = pl.col("line"), pl.col("raw")
    whole = pl.when(line.str.len_chars() == TARGET_CHARS).then(line.str.replace(r"\S*$", "")).otherwise(line)
    script = whole.str.replace(r"^(?:\S*/)?(?:ba|z)?sh -l?c ['\x22]?", "").str.replace_all(_HERE_DOCUMENT, "${1}${2}")
    # A line's exit status is that of its last command, and of those that `&&` chains to it.
    is_last = pl.col("row").ne_missing(pl.col("row").shift(-1))
    decisive = pl.when(is_last | ~raw.str.ends_with("&&")).then(is_last).backward_fill()
    split = (
        lines.to_frame("line")
        .lazy()
        .select(raw=script.str.replace_all(r"\\\r?\n\s*", "").str.extract_all(_SIMPLE_COMMAND))
        .with_row_index("row")
        .explode("raw")
        .select("row", raw.str.strip_chars())
        .filter(raw != "")
        .select("row", raw.str.strip_suffix("&&").str.strip_chars_end(), decisive=decisive)
        .collect()
    )
    # Most commands are run many times, so each is taken apart once.
    found = split.join(_taken_apart(split["raw"].unique()), on="raw", maintain_order="left")
    moved = pl.when(pl.col("folder").is_not_null()).then("row").forward_fill() == pl.col("row")
    return found.with_columns(folder=pl.when(moved).then(pl.col("folder").forward_fill())).drop("raw")


def arguments(call: pl.Expr) -> pl.Expr:
    """The program and its arguments, as the shell would part them."""
    return call.str.extract_all(_ARGUMENT)


def _taken_apart(commands: pl.Series) -> pl.DataFrame:
    raw, text, call, lower = map(pl.col, ("raw", "text", "call", "lower"))
    argument = pl.element().str.strip_chars("'\"")
    is_file = pl.element().str.contains(_FILE) & pl.element().str.contains(_NAMED_LIKE_A_FILE)
    # The first thing that sed is given is its script, and `-e` adds more.
    operands = pl.when(lower.str.contains(f"^(?:{_READERS}|tee) ")).then(
        call.str.replace(rf"""^sed(?:\s+(?:-[A-Za-z.]+|''|""))*\s+{_ARGUMENT}(?:\s+-e\s+{_ARGUMENT})*""", "sed")
    )
    files = pl.col("files")
    is_look_up = text.str.contains(r'^\w+="?\$\(') | (
        lower.str.starts_with("gh api") & ~lower.str.contains(" -[xf] | --method")
    )
    in_place = lower.str.contains(r"^sed (?:-[a-z]+ )*-[a-z]*i|^tee ")
    written = (
        pl.when(lower.str.contains("^(?:cat|echo|printf)(?: |$)"))
        .then(raw)
        .str.extract(r"""\s>>?\s*"?([^\s'"&$]+\.[0-9A-Za-z]+)"?(?:\s|$)""")
    )
    return (
        commands.to_frame()
        .lazy()
        .with_columns(text=raw.str.replace(_KEYWORDS, "").str.replace_all(rf"{_REDIRECTION}|\s+#\s.*", ""))
        .with_columns(
            text=pl.when(text.str.contains("(", literal=True)).then(text).otherwise(text.str.strip_chars_end(") "))
        )
        .with_columns(
            call=text.str.replace(rf"^(?:{_LAUNCHER}(?:\s+|$))*(?:[^\s'\x22]*[/\\])?", "").str.replace(
                r"^git(?:\s+(?:-[Cc] \S+|--no-pager))+", "git"
            )
        )
        .with_columns(lower=call.str.to_lowercase())
        .with_columns(files=arguments(operands).list.slice(1).list.eval(argument).list.filter(is_file), written=written)
        .select(
            "raw",
            "text",
            "call",
            folder=pl.when(lower.str.starts_with("cd ")).then(call.str.slice(3).str.strip_chars("'\" ")),
            reads=pl.when(~in_place & pl.col("written").is_null()).then(files),
            writes=pl.when(in_place).then(files).when(pl.col("written").is_not_null()).then(pl.concat_list("written")),
            routine=lower.str.contains(_ROUTINE) | is_look_up | ~lower.str.contains(_PROGRAM),
            rewrites=lower.str.contains(_REWRITES),
        )
        .collect()
    )
