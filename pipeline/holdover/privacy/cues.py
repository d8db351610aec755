"""The words near which a secret may stand. Both `re` and Polars read these patterns."""

# Beside these, even a plain word can be the secret.
PASSWORD = (
    r"pass[ _-]?(?:word|wort|phrase|code)|passwd|requirepass|kennwort|wachtwoord|mot de passe|contrase[ñn]a|\bsenha"
    r"|has[łl]o\b|\bheslo|l[öo]senord|passord|adgangskode|salasana|jelsz[óo]|[şs]ifre|\bparola|kata sandi|mật khẩu"
    r"|парол|密码|密碼|口令|パスワード|비밀번호|암호|كلمة المرور|סיסמ|पासवर्ड|κωδικ|(?:seed|recovery) phrase|mnemonic"
    r"|(?:\b|_)(?:pw|psk|mdp)\b|_(?:pwd|pass)\b"
)
LOGIN = r"credential|\bcreds?\b|\blog(?:ged|ging|s)?[ -]?[io]n(?:to|s)?\b|\bsign(?:ed|ing)?[ -]?in\b|zugangsdaten|логин"
# Beside these, any word with a digit or a sign in it can be.
SECRET = r"secret|\bpwd ?[=:a-z]|(?:api|access|private|signing|licen[cs]e|master|encryption|auth)[ _-]?(?:key|token)"
# These mostly mean something harmless, so a word beside them has to look random.
DOUBTFUL = (
    r"(?:key|token|auth)s?(?:\b|_)|keystore|authori[sz]|authenticat|bearer|signature|cookie"
    r"|\b(?:salt|sig|pass|hmac|dsn|app_?id|admin|root|user(?:name)?|account)\b"
    r"|schlüssel|\bclés?[ :]|\bclave|\bchave|\bchiave|ключ|токен|密钥|秘钥|令牌|キー|トークン|토큰"
    r"|\b(?:sudo|ldap[a-z]+|sqlcmd|smbclient|wi-?fi)\b"
)
# Beside these, a number is.
CODE = (
    r"\b(?:pin|cv[vc]2?|t?otp|2fa|mfa|ssn|(?:credit |debit )?card|visa|amex|mastercard)\b"
    r"|(?:security|verification|access|door|backup|recovery|unlock) codes?|暗証番号|验证码"
)
ANY = "|".join((PASSWORD, LOGIN, SECRET, DOUBTFUL, CODE))


def for_lower_case(pattern: str) -> str:
    """For `re`, with a word's edge where Polars is told to see it: a cue may touch a script that has no spaces."""
    return pattern.replace(r"\b", r"(?a:\b)")


def with_ascii_edges(pattern: str) -> str:
    """Edges of Unicode words would take Polars' regex engine off its quick path."""
    return pattern.replace(r"\b", r"(?-u:\b)")


def for_polars(pattern: str) -> str:
    return "(?i)" + with_ascii_edges(pattern)
