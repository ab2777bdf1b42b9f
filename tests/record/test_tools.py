import asyncio
import functools
import inspect
from concurrent.futures import Future

import pytest

from gizmo_evidence import record
from tests.record.bank import recorded, runs_in, transfer


def test_arguments_are_named_and_copied_before_the_call(tmp_path):
    @record.tool(name="pay", omit=["key", "token"])
    def function(payees, /, key, *rest, urgent=False, **extra):
        payees.clear()

    with record.run(tmp_path):
        function(["A"], "secret", 1, 2, memo="rent", token="secret")
    (call,) = recorded(tmp_path, "tool_call")
    assert call["toolName"] == "pay"
    assert call["arguments"] == {"payees": ["A"], "rest": [1, 2], "urgent": False, "memo": "rent"}


def test_a_wrong_call_raises_as_usual_and_shows_nothing_omitted(tmp_path):
    @record.tool(omit="key")
    def pay(key, amount):
        pass

    with record.run(tmp_path) as run, pytest.raises(TypeError, match="amount"):
        pay("secret")
    assert recorded(tmp_path, "tool_call")[0]["status"] == "error"
    assert "secret" not in run.path.read_text()


def test_mistakes_in_the_decorator_are_named():
    with pytest.raises(ValueError, match="'kye', which is no parameter"):
        record.tool(omit=["kye"])(lambda key: None)
    with pytest.raises(TypeError, match="name="):
        record.tool("pay")


def test_methods_and_partials(tmp_path):
    class Bank:
        @record.tool
        def plain(self, amount):
            return amount

        @record.tool
        @classmethod
        def of_class(cls, amount):
            return amount

        @record.tool
        @staticmethod
        def static(amount):
            return amount

    def pay(client, amount):
        return amount

    tools = [Bank().plain, Bank().of_class, Bank().static, record.tool(functools.partial(pay, object()))]
    with record.run(tmp_path):
        assert [tool(5) for tool in tools] == [5] * 4
    calls = [(call["toolName"], call["arguments"]) for call in recorded(tmp_path, "tool_call")]
    assert calls == [(name, {"amount": 5}) for name in ("plain", "of_class", "static", "pay")]


def test_a_framework_can_still_inspect_the_function():
    async def pay(to: str, amount: int = 1) -> str:
        """Send money."""

    wrapped = record.tool(pay)
    assert inspect.iscoroutinefunction(wrapped)
    assert (wrapped.__name__, wrapped.__doc__) == ("pay", "Send money.")
    assert inspect.signature(wrapped) == inspect.signature(pay)


class UnprintableError(Exception):
    def __str__(self):
        raise RuntimeError


@pytest.mark.parametrize(
    ("error", "status", "text"),
    [
        (ValueError("no funds"), "error", "ValueError: no funds"),
        (UnprintableError(), "error", "UnprintableError"),
        (StopIteration(), "error", "StopIteration"),
        (KeyboardInterrupt(), "cancelled", "KeyboardInterrupt"),
    ],
)
def test_the_tools_own_exception_passes_through(tmp_path, error, status, text):
    @record.tool
    def pay():
        raise error

    with pytest.raises(type(error)) as raised, record.run(tmp_path):
        pay()
    assert raised.value is error
    (call,) = recorded(tmp_path, "tool_call")
    assert (call["status"], call["error"]) == (status, text)


def test_an_async_function_behind_a_plain_decorator_ends_when_awaited(tmp_path):
    async def pay():
        return transfer(5)

    with record.run(tmp_path):
        assert asyncio.run(record.tool(lambda: pay(), name="pay")()) == "sent 5"
    (run,) = runs_in(tmp_path)
    assert run.nodes[1].data["result"] == "sent 5"
    assert ("tool_call-1", "tool_call-2", "triggered") in run.edges


def test_a_lazy_result_is_handed_on_unread(tmp_path):
    give = record.tool(
        lambda kind: {"generator": (n for n in [1]), "iterator": iter([1]), "future": Future()}[kind]
    )
    with record.run(tmp_path):
        assert list(give("generator")) == list(give("iterator")) == [1]
        assert not give("future").done()
    calls = recorded(tmp_path, "tool_call")
    assert [call["status"] for call in calls] == ["pending", "ok", "pending"]
    assert not any("result" in call for call in calls)
