from django.contrib.auth.models import User

from sessions_app.models import Price
from tests.support import event, reading
from tests.support.ledger import request

WIDTHS = (320, 390, 601, 901, 1201, 1280, 1401, 1920)
"""The narrowest of each layout, and common screens."""
LONG = "a name that goes on and on, far beyond the room that any column has for it"
# A figure is cut if it is broken over lines, or leaves its cell, its card, a box that clips or
# the window. The charts' hover values count, since the pointer will show them.
CUT_NUMBERS = r"""() => {
    const cut = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    const figure = /(?<=^|\s)[$+<]?\d[\d,.–]*[KMBT%+]?(?=$|[\s:])/g;
    const boxes = "td, th, dd, .card, .callout, .summary a";
    let seen = 0;
    for (let node; (node = walker.nextNode()); ) {
        const element = node.parentElement;
        if (!element.checkVisibility() || element.closest(".hidden, pre, code")) continue;
        for (const match of node.data.matchAll(figure)) {
            const range = new Range();
            range.setStart(node, match.index);
            range.setEnd(node, match.index + match[0].length);
            const rects = [...range.getClientRects()], at = range.getBoundingClientRect();
            if (!rects.length) continue;
            seen++;
            let why = rects.some((one) => one.top > rects[0].top + 4) && "broken";
            if (at.left < 0 || at.right > document.documentElement.clientWidth) why = "off screen";
            for (let box = element; box && !why; box = box.parentElement) {
                const style = getComputedStyle(box), edge = box.getBoundingClientRect();
                if (style.overflowX === "visible" && !box.matches(boxes)) continue;
                const dots = style.textOverflow === "ellipsis" && box.scrollWidth > box.clientWidth;
                const right = edge.right - (dots ? parseFloat(style.paddingRight) + 14 : 0);
                if (at.left < edge.left - 1 || at.right > right + 1 || at.bottom > edge.bottom + 4)
                    why = `outside ${box.tagName}.${box.getAttribute("class")}`;
            }
            if (why) cut.push(`${match[0]} in "${node.data.trim().slice(0, 40)}": ${why}`);
        }
    }
    if (document.documentElement.scrollWidth > innerWidth) cut.push("the page scrolls sideways");
    return [seen, [...new Set(cut)]];
}"""


def fill_with_large_figures(api, api_for):
    Price.objects.create(model="dear", input=99, output=999)
    names = {"title": LONG, "agent": LONG, "project": LONG}
    api.send(event("open", provider="local", model="a", **names), reading(1_900_000, 10_485_760))
    api.settled()
    huge = {"model": "dear", "output": 88_888_888, "cache_read": 777_777_777, "context": False}
    huge |= {"cache_write": 111_111_111, "reasoning": 22_222_222}
    api.send(*(request(f"r{n}", 999_999_999, **huge) for n in range(14)))
    api.send(reading(123_456_789), event("compaction", after=12_345_678), reading(987_654_321))
    api.send(request("free", model=LONG, context=False), event("open", "fork", forked_from="s"))
    api.send(*(event("open", f"child-{n}", parent="s", title=LONG) for n in "abcdefghijklmnop"))
    api.send(request("c", 999_999_999, "child-p", **huge), event("state", "fork", state="waiting"))
    api.send(event("state", state="idle", outcome="failed"))
    for currency in ("EUR", "JPY"):
        cost = {"amount": 987_654.32, "currency": currency}
        api.send(reading(999_999_999, 1_000_000_000, "abroad", cost=cost), source=LONG)
    api_for(User.objects.create_user("someone-with-a-long-name")).send(reading(5, 100, "theirs"))
    budget = {"tokens": 12_345_678_901, "cost": "123456.78"}
    api.http.put(f"/sessions/{api.session()['id']}/budget", json=budget).raise_for_status()
    assert float(api.session()["cost"]["estimated"]) > 1_000_000


def test_no_number_is_cut_on_any_page_at_any_width(page, api, api_for, register):
    provider = register(a=100_000_000).row.pk
    fill_with_large_figures(api, api_for)
    paths = ["/", *(f"/sessions/{api.session(name)['id']}/" for name in ("s", "abroad"))]
    paths += ["/usage/?user=admin", "/prices/", "/alerts/", "/providers/", "/budgets/"]
    caps = {"period": "month", "tokens": 10**12, "cost": "123456.78"}
    api.http.post("/budgets", json=caps).raise_for_status()
    paths += [f"/providers/{provider}/", f"/providers/{provider}/model/?name=a"]
    found = {}
    for path in paths:
        assert page.goto(path).ok, path
        for width in WIDTHS:
            page.set_viewport_size({"width": width, "height": 900})
            seen, cut = page.evaluate(CUT_NUMBERS)
            assert seen, path
            for fault in cut:
                found.setdefault(f"{path} {fault}", []).append(width)
    assert not found, "\n".join(f"{fault} at {widths}" for fault, widths in found.items())
