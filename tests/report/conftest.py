import pytest

from tests.report import bank
from tests.report.pages import write_page


@pytest.fixture
def report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *words: write_page(tmp_path / "report.html", *words)


@pytest.fixture(scope="session")
def bank_words(tmp_path_factory):
    return bank.save(tmp_path_factory.mktemp("bank"))


@pytest.fixture(scope="session")
def bank_page(bank_words):
    return write_page(bank_words[0].with_name("report.html"), *bank_words)
