"""Writing a report, and reading it back without a browser."""

from html.parser import HTMLParser

from tests.commands import run

_VOID = {"meta", "br", "input"}
_INLINE = {"code", "strong", "em", "a"}


class Element:
    def __init__(self, tag, attributes):
        self.tag, self.attributes, self.children = tag, attributes, []

    def descendants(self):
        for child in self.children:
            if isinstance(child, Element):
                yield child
                yield from child.descendants()

    def all(self, name):
        """By tag, .class or #id."""
        return [one for one in self.descendants() if name in one._names()]

    def one(self, name):
        [found] = self.all(name)
        return found

    def _names(self):
        classes = [f".{name}" for name in self.attributes.get("class", "").split()]
        return [self.tag, f"#{self.attributes.get('id')}", *classes]

    def _raw(self):
        text = "".join(child if isinstance(child, str) else child._raw() for child in self.children)
        return text if self.tag in _INLINE else f" {text} "

    @property
    def text(self):
        return " ".join(self._raw().split())


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.open = [Element("document", {})]

    def handle_starttag(self, tag, attributes):
        self.open[-1].children.append(element := Element(tag, dict(attributes)))
        if tag not in _VOID:
            self.open.append(element)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, data):
        self.open[-1].children.append(data)


def write_page(path, *words):
    """The page, with its `source`, its `path`, and what the command said of it as `result`."""
    done = run("report", *words, "--output", path, "--format", "json")
    assert done.code == 0, done.err
    parser = _Parser()
    parser.feed(source := path.read_text("utf-8"))
    [page] = parser.open
    page.source, page.path, page.result = source, path, done.json
    return page


def finding(page, run, rule):
    [found] = [
        one
        for one in page.all(".finding")
        if one.attributes["data-rule"] == rule
        and run in [code.text for code in one.one("summary").all("code")]
    ]
    return found


def steps(finding):
    """Each drawn step's id, with the rest of its row."""
    rows = [[cell.text for cell in row.all("td")] for row in finding.one("tbody").all("tr")]
    return {
        row[1]: dict(zip(("step", "id", "time", "follows", "part"), row, strict=True))
        for row in rows
        if row[1:]
    }
