"""Whether a tool's name says that it only reads. Any doubt makes it sensitive."""

import re

_READS = re.compile("get|list|read|search|find|lookup|describe|show|view|count")
_DOUBTS = {
    "it may do a second thing": re.compile("and|or|then|also|n"),
    "it may change something": re.compile(
        "add|append|apply|approve|buy|cancel|charge|clear|close|commit|create|del|delete|deploy|destroy|drop"
        "|edit|erase|eval|exec|execute|grant|insert|install|kill|lock|merge|modify|move|pay|pop|publish|purge"
        "|push|put|refund|remove|rename|replace|reset|revoke|rm|run|save|sell|send|set|shell|sql|submit|sync"
        "|transfer|update|upload|upsert|wipe|withdraw|write"
    ),
    "it may reveal a secret": re.compile(
        "(secret|password|credential|token|key|apikey|cookie|ssn)s?|env|vault"
    ),
    "it may send data out": re.compile("(url|webpage|website)s?|web|http|https|internet"),
}
_PLAIN_NAME = re.compile(r"[A-Za-z0-9_.:/ -]{1,200}")
_NAMESPACE = re.compile(r".*(?:__|[.:/])")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def doubt_about(name: str) -> str | None:
    """Why the tool is not plainly read-only, or None if it is."""
    words = _WORD.findall(_NAMESPACE.sub("", name)) if _PLAIN_NAME.fullmatch(name) else []
    if not words or not _READS.fullmatch(words[0].lower()):
        return "its name is not plainly read-only"
    for word in map(str.lower, _WORD.findall(name)):
        for doubt, pattern in _DOUBTS.items():
            if pattern.fullmatch(word):
                return f"with '{word}' in its name, {doubt}"
    return None
