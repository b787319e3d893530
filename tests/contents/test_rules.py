import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sessions_app.core.composition import CATEGORIES, Step, Window
from sessions_app.core.stored_contents import Change, Listed
from sessions_app.ledger.analysis import Analysis
from tests.support import event, reading
from tests.support.contents import call, input_of, sized
from tests.support.ledger import request
from tests.support.transcripts import A, claude_row, events_in, reply, written

PROMPT = sized("user", 96)
FIRST = call("a", 10_100, 0, PROMPT, output=50)
BEGUN = {"baseline": 10_000, "user": 100}
CALLED = sized("tool_calls", 46, tool="Read")


def test_one_result_gets_exactly_the_growth(ledger):
    ledger.send(FIRST, call("b", 17_150, 1, CALLED, sized("tool_results", 4_000, tool="Read")))
    assert input_of(ledger, "a") == BEGUN
    assert input_of(ledger, "b") == BEGUN | {"tool_calls": 50, "tool_results": 7_000}


def test_parallel_results_share_it_by_size(ledger):
    results = sized("tool_results", 2_996, tool="Read"), sized("tool_results", 996, tool="Grep")
    ledger.send(FIRST, call("b", 16_150, 1, CALLED, CALLED, *results))
    window = Analysis(ledger.session()).window(16_150)
    assert window.results_by_tool == {"Read": 4_500, "Grep": 1_500}


def test_an_image_gets_what_the_text_leaves(ledger):
    image = {"category": "tool_results", "tool": "Screenshot"}
    ledger.send(FIRST, call("b", 11_850, 1, CALLED, image, PROMPT))
    assert input_of(ledger, "b") == BEGUN | {"user": 200, "tool_calls": 50, "tool_results": 1_600}


@pytest.mark.parametrize(("tokens", "kept"), [(15_250, {"reasoning": 5_000}), (10_250, {})])
def test_thinking_stays_or_leaves_as_the_counts_show(ledger, tokens, kept):
    said = {"category": "reasoning"}, sized("assistant", 46)
    ledger.send(FIRST | {"output": 5_050, "reasoning": 5_000}, call("b", tokens, 1, *said, PROMPT))
    assert input_of(ledger, "b") == BEGUN | {"user": 200, "assistant": 50} | kept


def test_a_reply_whose_count_was_never_written_is_one_more_item(ledger):
    cut_short = FIRST | {"output": 1, "lower_bound": True}
    ledger.send(cut_short, call("b", 11_200, 1, sized("assistant", 996), PROMPT))
    assert input_of(ledger, "b") == BEGUN | {"user": 200, "assistant": 1_000}


def test_what_no_item_explains_is_not_spread_about(ledger):
    ledger.send(FIRST, call("b", 30_250, 1, sized("assistant", 46), PROMPT))
    assert input_of(ledger, "b") == BEGUN | {"user": 200, "assistant": 50, "unexplained": 20_000}


@pytest.mark.parametrize(("told", "assumed"), [({"cleared": ["old"]}, 0), ({}, 8_000)])
def test_a_cleared_result_leaves(ledger, told, assumed):
    ledger.send(
        FIRST,
        call("b", 18_150, 1, CALLED, sized("tool_results", 7_996, tool="Read", id="old")),
        call("c", 19_150, 2, sized("tool_results", 996, tool="Grep")),
        call("d", 11_250, 3, PROMPT, **told),
    )
    window = Analysis(ledger.session()).window(11_250)
    assert (+window.results_by_tool, window.assumed_cleared) == ({"Grep": 1_000}, assumed)


@pytest.mark.parametrize("listed", [True, False])
def test_a_compaction_starts_afresh(ledger, listed):
    ledger.send(FIRST, call("b", 90_150, 1, CALLED, sized("tool_results", 80_000)))
    ledger.send(event("compaction", at="2026-01-01T00:00:02Z"))
    ledger.send(call("c", 12_100, 3, *[sized("summary", 1_996)] * listed, PROMPT))
    assert input_of(ledger, "c") == BEGUN | {"summary": 2_000}


def test_the_call_that_summarises_is_not_given_a_reply_that_is_kept(ledger):
    instructions = {"category": "baseline", "part": "injected"}
    ledger.send(FIRST | {"output": 3_000}, call("sum", 11_100, 1, instructions, context=False))
    ledger.send(call("c", 14_000, 2, sized("summary", 996), sized("assistant", 2_996)))
    assert input_of(ledger, "sum") == {"baseline": 11_000, "user": 100}


def test_thinking_that_leaves_at_each_turn_leaves_before_the_summary_too(ledger):
    thinks, said = {"output": 5_050, "reasoning": 5_000}, sized("assistant", 46)
    ledger.send(FIRST | thinks, call("b", 10_250, 1, said, PROMPT, **thinks))
    ledger.send(call("sum", 9_300, 2, said), call("c", 11_000, 3, sized("summary", 996)))
    assert input_of(ledger, "sum") == {"baseline": 9_000, "user": 200, "assistant": 100}


def test_a_rewind_drops_what_followed(ledger):
    ledger.send(FIRST, call("b", 15_150, 1, sized("assistant", 46), sized("user", 4_996)))
    ledger.send(call("c", 10_250, 2, PROMPT, follows="a"))
    assert input_of(ledger, "c") == BEGUN | {"user": 200, "assistant": 50}


def test_a_fork_holds_its_origins_window_and_does_not_add_its_results_again(ledger):
    ledger.send(FIRST, call("b", 15_150, 1, CALLED, sized("tool_results", 5_000, tool="Read")))
    ledger.send(call("later", 40_000, 2, sized("user", 24_000)))
    ledger.send(event("open", "fork", forked_from="s", forked_after="b"))
    ledger.send(call("c", 15_250, 3, PROMPT, session="fork"))
    expected = {"user": 200, "tool_calls": 50, "tool_results": 5_000}
    assert input_of(ledger, "c", "fork") == BEGUN | expected
    assert [sums.tokens for sums in Analysis(ledger.session("fork")).tools.values()] == [0]


def test_a_history_that_was_never_seen_is_not_called_the_baseline(ledger):
    ledger.send(call("a", 50_100, 0, PROMPT, follows="?"))
    assert input_of(ledger, "a") == {"user": 100, "unexplained": 50_000}


def test_a_subagent_has_a_window_of_its_own(ledger, tmp_path):
    def prompt(words, second, **row):
        return claude_row("user", second, message={"content": words}, uuid=f"u{second}", **row)

    apart = {"agentId": "x", "isSidechain": True}
    files = (
        written(tmp_path / f"{A}.jsonl", prompt("go", 0), reply("a", 20_000, 1)),
        written(
            tmp_path / A / "subagents" / "agent-x.jsonl",
            prompt("look at this " * 300, 2, **apart),
            reply("b", 6_000, 3, **apart),
        ),
    )
    ledger.send(*(one for path in files for one in events_in(path)))
    assert input_of(ledger, "a", A)["user"] < 10
    assert 700 < input_of(ledger, "b", "x")["user"] < 1_100


def test_a_newer_reading_and_a_source_without_items_are_unexplained(api):
    def composition(name):
        found = api.get(f"/sessions/{api.session(name)['id']}/composition")
        return (
            found["used"],
            found["described"],
            {k: n for k, n in found["categories"].items() if n},
        )

    api.send(FIRST, reading(12_150), request("z", 900, "blind"))
    assert composition("s") == (12_150, True, BEGUN | {"assistant": 50, "unexplained": 2_000})
    assert composition("blind") == (901, False, {"unexplained": 901})


counts, keys = st.integers(0, 50_000), st.sampled_from([None, "a", "b", "c"])
items = st.builds(
    Listed,
    st.sampled_from(CATEGORIES[:-1]),
    st.none() | counts,
    st.none() | counts,
    keys,
    keys,
    st.sampled_from([None, "system_prompt", "tool_definitions"]),
)
changes = st.builds(
    Change,
    st.none() | st.lists(items, max_size=4),
    st.booleans(),
    keys,
    st.sampled_from([None, ["a"]]),
)
steps = st.builds(
    Step,
    counts,
    changes,
    counts,
    counts,
    st.booleans(),
    st.sampled_from(["m", "n"]),
    st.tuples(st.sampled_from("abc")),
    st.booleans(),
)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(steps, max_size=8), counts, st.booleans())
def test_the_categories_always_add_up_and_none_is_negative(steps, used, compacted):
    def check(window, total):
        assert sum(window.categories.values()) == sum(e.tokens for e in window.held) == total
        assert min(window.categories.values()) >= 0
        assert window.results_by_tool.total() == window.categories["tool_results"]

    window = Window()
    for step in steps:
        window.enter(step)
        check(window, step.input)
        window.reply()
        check(window, step.input + step.output)
    (now := window.copy()).follow_reading(used, compacted=compacted)
    check(now, used)
