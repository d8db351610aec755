"""What is known by its shape or its place: each pattern, in order, with what takes its place.

Text that is already masked must come out unchanged, as a store can be masked again. So no value opens with `[`.
"""

_EDGE = r"(?-u:\b)"
_QUOTE = r"""(?:\\*["'`])"""

_PASSWORD = r"pass(?:word|wd|phrase|code)"
_SECRET_NAME = rf"(?:{_PASSWORD}|secret|token|(?:api|access|private|secret|account|signing)[ _-]?key|credentials?)"
_ASSIGNED = r"""[\\"'`*]*[ \t]*(?:=>|:=|:|={1,3})[ \t*]*"""

_QUOTED = r"""(?:\\*"[^"\n]+"|'[^'\n]+'|`[^`\n]+`)"""
_PHRASE = r"""(?:"[^"\n]+"|'[^'\n]+')"""
_VALUE = rf"""(?:{_QUOTED}|[=>*]*[^\s"'`\[=>*][^\s"'`]*)"""
# In prose, "the token is expired" is no secret. A value there is quoted, or has a digit or a sign in it.
_PROSE_VALUE = (
    r"""(?:"[^"\s]{4,}"|'[^'\s]{4,}'|`[^`\s]{4,}`|[^\s\[]{3,}[0-9!@#$%^&+][^\s,;]*[^\s,;.]|[^\s\[]{4,}[0-9!@#$%^&+]"""
    r"|[^\s\[]{0,2}[0-9!@#$%^&+][^\s,;]{3,}[^\s,;.]|[A-Za-z]+(?:[-_][A-Za-z]+){2,})"
)


_KEY_SHAPES = (
    r"sk-[A-Za-z0-9_-]{16,}",
    r"[sprw]k_(?:live|test)_[A-Za-z0-9]{10,}|whsec_[A-Za-z0-9+/=]{16,}",
    r"gh[pousr]_[A-Za-z0-9]{16,}|github_pat_[A-Za-z0-9_]{20,}|gl(?:pat|rt|dt|ptt)-[A-Za-z0-9_-]{16,}",
    r"xox[a-z]-[A-Za-z0-9-]{10,}|xapp-[A-Za-z0-9-]{10,}",
    r"(?:AKIA|ASIA|AGPA|AIDA|AROA)[A-Z0-9]{12,}",
    r"AIza[A-Za-z0-9_-]{30,}|ya29\.[A-Za-z0-9_-]{20,}|GOCSPX-[A-Za-z0-9_-]{16,}",
    r"(?:hf|npm|gsk|r8|do[opr]_v1|shp(?:at|ca|pa|ss)|lin_api|sbp|sk|sntry[su])_[A-Za-z0-9]{24,}",
    r"(?:pypi|xai|pplx)-[A-Za-z0-9_-]{30,}|(?:key-|dapi|SK)[0-9a-f]{32,}",
    r"(?:hv[sbr]\.|tskey-|dckr_pat_|sb_secret_|AGE-SECRET-KEY-)[A-Za-z0-9_-]{20,}",
    r"(?:bot)?[0-9]{8,10}:AA[A-Za-z0-9_-]{30,}",
    r"SG\.[A-Za-z0-9_-]{16,}\.[A-Za-z0-9_-]{16,}",
    r"eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{4,}(?:\.[A-Za-z0-9_-]*)?",
)
# Every text in which a rule of shape can match has one of these. They spare nearly all texts the rules themselves.
SHAPE_CUE = (
    r"[A-Za-z0-9_-]{16}|xox|xapp-|eyJ|@|:5432:|:\*:|-----BEGIN|sqlplus|oracle:|hooks|(?i:bearer|authorization|cookie)"
)
BY_SHAPE = (
    (
        r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:(?s:.*?)-----END [A-Z ]*-----|(?:\s*[A-Za-z0-9+/=]{16,})*)",
        "[private key]",
    ),
    # A tool's input is JSON, where a line break ends in a letter.
    (rf"({_EDGE}|\\[nrt]|_)(?:{'|'.join(_KEY_SHAPES)})", "${1}[key]"),
    # A password may hold a slash, but digits before one are a port.
    (r"""(://)[^\s/@:]*:(?:(?:[0-9]*[^\s/0-9"'`]|/)[^\s"'`]*|[^\s/]+)@""", "${1}[password]@"),
    (r"(://)[A-Za-z0-9_-]{16,}@", "${1}[key]@"),
    # The same without a scheme, as Go's drivers, Oracle and `.pgpass` have it.
    (
        r"""((?:^|[\s"'`=(])[A-Za-z0-9_.-]+:)[^\s"'`/\[:][^\s"'`]*(@(?:tcp\(|unix\(|[A-Za-z][A-Za-z0-9.-]*(?::[0-9]{2,5}(?-u:\b)|/)))""",
        "${1}[password]${2}",
    ),
    (r"((?:sqlplus(?: -[A-Za-z])* |oracle:thin:)[A-Za-z0-9_]+/)[^\s\[@]+", "${1}[password]"),
    (r"(?m)(^[A-Za-z0-9.*-]+:(?:5432|\*):[A-Za-z0-9_*-]+:[A-Za-z0-9_*-]+:)[^\s\[]+", "${1}[password]"),
    (r"(hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/[A-Za-z0-9/_-]+", "${1}/[key]"),
    (
        rf"{_EDGE}((?i:bearer)|(?i:authorization{_ASSIGNED}\s*{_QUOTE}?(?:basic|token|bot)))"
        r"\s+[A-Za-z0-9._~+/=-]{12,}",
        "${1} [token]",
    ),
    (
        rf"""(?i)({_EDGE}cookie{_ASSIGNED}{_QUOTE}?)[\w.-]+=[^\s;"'`\\]+(?:; ?[\w.-]+=[^\s;"'`\\]*)*""",
        "${1}[token]",
    ),
)

_IS = r"(?: (?:for|of) (?:\S+ ){1,3}?(?:is|was)| is| was| to| stays)?(?: now| still)? "
_FLAGS = (
    rf"--{_SECRET_NAME}[ \t]+",
    rf"{_EDGE}(?:mysql|mariadb)[^\n]* -p",
    rf"{_EDGE}curl[^\n]* (?:-u|--user) ",
    rf"{_EDGE}sshpass -p ?",
    rf"{_EDGE}smbclient[^\n]* -U ?[^\s%]+%",
    rf"{_EDGE}redis-cli[^\n|;&]*? -a ",
    rf"{_EDGE}(?:(?:docker|podman|az|oc) login|mongo(?:sh|dump|restore))(?: [^\n|;&]*?)? -p ",
)
# What stands before a secret, and the secret. A group named `after` is left standing too.
_BY_PLACE = (
    (rf"(?:{_SECRET_NAME}|[_-](?:pwd|pass|key))(?:[_-][A-Za-z0-9]+)*{_ASSIGNED}", _VALUE),
    ("|".join(_FLAGS), _VALUE),
    (_SECRET_NAME + _IS, _PROSE_VALUE),
    (rf"{_PASSWORD}{_IS}|(?-i:IDENTIFIED)[^\n;]*? by |(?:create|alter) user [^\n;]*? by ", _PHRASE),
    # A subscript, a connection string, XML, and a variable in Kubernetes.
    (rf"(?:{_SECRET_NAME}|_key){_QUOTE}\] ?= ?", _QUOTED),
    (r"; ?pwd=", r"""[^\s;"'`\[][^\s;"'`]*"""),
    (rf"<[\w:.-]*{_SECRET_NAME}>", r"[^\s<\[]+(?<after></)"),
    (rf"name{_ASSIGNED}{_QUOTE}?\w*(?:{_SECRET_NAME}|_key){_QUOTE}?,?\s+{_QUOTE}?value{_ASSIGNED}", _VALUE),
)

_OCTET = r"(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
MAIL = r"[\w.%+-]+(?:@|%40)[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}"
PERSONAL = (
    (MAIL, "[email]"),
    (rf"{_EDGE}(?:(?:{_OCTET}\.){{3}}|(?:ip|ec2)-(?:{_OCTET}-){{3}}){_OCTET}{_EDGE}", "[ip]"),
    (
        rf"(?i){_EDGE}(?:(?:[0-9a-f]{{1,4}}:){{7}}[0-9a-f]{{1,4}}|[2f][0-9a-f]{{3}}(?::[0-9a-f]{{1,4}})*::(?:[0-9a-f]{{1,4}}:?)*)",
        "[ip]",
    ),
    (rf"(?i){_EDGE}[0-9a-f]{{2}}(?:(?::[0-9a-f]{{2}}){{5}}|(?:-[0-9a-f]{{2}}){{5}}){_EDGE}", "[mac]"),
    # On Windows a user's name can hold a space.
    (
        r"(?:(?i:[a-z]:(?:\\+|/)users(?:\\+|/))|(?:/mnt|/cygdrive)?/[a-z]/Users/)"
        r"""[^\\/\s"'`]+(?:\\? [^\\/\s"'`]+([\\/"`]))?""",
        "~${1}",
    ),
    (r"""(?:/mnt/[a-z]|/var)?/(?:home|Users)/[\w.@-]*\w""", "~"),
    # The same as WSL, JSON and URLs spell it.
    (r"(?:\\+/?|%2[Ff]|%5[Cc])(?:home|Users)(?:\\+/?|%2[Ff]|%5[Cc])[\w.@-]*\w", "~"),
    (r"""(^|[\s"'`(=:])/root(/|$)""", "${1}~${2}"),
    (r"""(^|[\s"'`(=:])~[a-z][\w.-]+/""", "${1}~/"),
    # Harnesses name a project's folder after its path, with dashes.
    (r"""(^|[/\\\s"'`(=-])-(?:home|Users)-[^\s/\\"'`)]+""", "${1}[project]"),
    (r"""((?:projects|sessions)[/\\]+)(?:[A-Za-z]-)?-[^\s/\\"'`)]+""", "${1}[project]"),
    # Tools that run agents side by side keep a folder for each repository, and in it one for each piece of work.
    (
        r"((?:conductor[/\\]+workspaces|\.(?:cursor|windsurf)[/\\]+worktrees|\.claude-worktrees)[/\\]+)"
        r"[\w.-]+(?:[/\\]+[\w.-]*\w)?",
        "${1}[repo]",
    ),
)

# Every text in which a rule of place can match has one of these.
PLACE_CUE = (
    r"(?i)pass|secret|token|key|credential|pwd|login|identified|(?:create|alter) user"
    r"|mysql|mariadb|curl|redis-cli|mongo|smbclient"
)
BY_PLACE = tuple((f"(?i)({before}){secret}", "${1}[secret]${after}") for before, secret in _BY_PLACE)
