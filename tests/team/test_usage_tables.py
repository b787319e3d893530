import re
from datetime import UTC, datetime, timedelta

import pytest

from sessions_app.pages.comparison import Change
from tests.support.ledger import request
from tests.support.pages import signed_in


@pytest.mark.parametrize(
    ("change", "text"),
    [
        (Change(150, 100), "+50%"),
        (Change(1, 1000), "−99%"),
        (Change(0, 5), "−100%"),
        (Change(5, 0), "new"),
        (Change(4000, 100), "×40"),
        (Change(None, 5), "–"),
        (Change(150, 100, is_rough=True), "≈ +50%"),
    ],
)
def test_a_change_in_words(change, text):
    assert str(change) == text


def test_a_table_sorts_by_any_column_and_compares_with_the_period_before(api, admin):
    before = (datetime.now(UTC) - timedelta(days=8)).isoformat()
    now = {"alpha": 199, "beta": 899, "gamma": 299}
    api.send(*(request(name, n, name, model=name) for name, n in now.items()))
    api.send(
        request("a", 99, "old", model="alpha", at=before),
        request("b", 999, "old", model="beta", at=before),
    )

    def rows(sort):
        page = signed_in(admin).get(f"/usage/?period=7&sort={sort}").text
        table = page.partition('id="by-model"')[2].partition("</table>")[0]
        return re.findall(r'title="([a-z]+)">.*?class="num change"[^>]*>([^<]*)', table, re.DOTALL)

    assert rows("") == [("beta", "−10%"), ("gamma", "new"), ("alpha", "+100%")]
    orders = {
        "tokens": "agb",
        "-name": "gba",
        "name": "abg",
        "-tokens_change": "gab",
        "junk": "bga",
    }
    assert {sort: "".join(name[0] for name, _ in rows(sort)) for sort in orders} == orders
