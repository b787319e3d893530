from ullage.integrations.contents import Inputs, listed
from ullage.sources.items import Part

RULES, ASKED, SAID = (
    Part("baseline", "rules", {}),
    Part("user", "yes", {}),
    Part("assistant", "ok", {}),
)


def change(inputs, *parts):
    found = inputs.change("s", listed(parts))
    items = [one["category"] for one in found.pop("items")]
    return items, {key: len(value) if key == "cleared" else value for key, value in found.items()}


def test_only_what_entered_or_left_is_sent():
    inputs, later = Inputs(), Part("assistant", "later", {})
    assert change(inputs, RULES, ASKED) == (["baseline", "user"], {"afresh": True})
    assert change(inputs, RULES, ASKED, SAID, ASKED) == (["assistant", "user"], {})
    assert change(inputs, RULES, ASKED, later, ASKED) == (["assistant"], {"cleared": 1})
    assert change(inputs, RULES, Part("user", "new", {})) == (
        ["baseline", "user"],
        {"afresh": True},
    )


def test_another_process_does_not_list_the_history_again():
    history = RULES, ASKED, SAID, ASKED, SAID, ASKED
    assert change(Inputs(), *history) == (["assistant", "user"], {"follows": "?"})
