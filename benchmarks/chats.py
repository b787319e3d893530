"""Made-up conversations in prose, code and Chinese, of a chosen size in tokens."""

import random
import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[1]
KINDS = ("prose", "code", "Chinese")

_CHINESE = """
今年的葡萄比往年早熟了一个星期，所以我们提前开始采摘。
酒窖里的温度必须保持稳定，否则发酵会中途停止。
请帮我把这份会议记录整理成三个要点，并指出还没有解决的问题。
这个函数在输入为空的时候会抛出异常，你能看看原因吗？
从北京到上海的高铁大约需要四个半小时，票价随座位等级变化。
她把窗户推开，外面的雨已经停了，街上只剩下几盏路灯。
如果服务器的上下文长度不够，较早的消息会被悄悄丢掉。
我们打算下个月发布新版本，在那之前还要完成测试和文档。
数据库的查询速度变慢了，可能是因为缺少合适的索引。
做红烧肉要先把五花肉焯水，再用小火慢慢炖一个小时。
老师让学生分成小组，讨论城市交通拥堵的几种解决办法。
合同第十二条规定，任何一方提前终止都应当书面通知对方。
橡木桶每隔两周就要添满一次，以免酒液接触太多空气。
昨天晚上停电了，我们只好点着蜡烛把剩下的账目核对完。
这篇论文比较了不同模型在长文本理解任务上的表现。
山路弯弯曲曲，走到半山腰时已经能望见远处的湖泊。
"""

Messages = list[dict[str, str]]


@cache
def pieces_of(kind: str) -> list[str]:
    if kind == "Chinese":
        return _CHINESE.split()
    if kind == "code":
        files = sorted((ROOT / "ullage" / "probes").glob("*.py"))
        return [line for path in files for line in path.read_text().splitlines(keepends=True)]
    text = " ".join((ROOT / "docs" / name).read_text() for name in ("limits.md", "usage.md"))
    return [f"{one} " for one in re.findall(r"[A-Z][a-z ,'\n]{30,200}\.", text)]


def chat(kind: str, luck: random.Random, tokens: int, count: Callable[[Messages], int]) -> Messages:
    """It ends with the user, and has at least `tokens`. Some have one message, and some dozens."""
    pieces, wanted = pieces_of(kind), luck.choice((1, 1, 3, 5, 9, 15, 21))
    start = luck.randrange(len(pieces))
    order = (pieces[(start + n) % len(pieces)] for n in range(10**6))
    messages = [{"role": ("user", "assistant")[n % 2], "content": f"{n}."} for n in range(wanted)]
    if luck.random() < 0.5:
        messages.insert(0, {"role": "system", "content": next(order)})
    while (missing := tokens - count(messages)) > 0:
        _add(messages[-wanted:], order, missing, luck)
    return messages


def around(
    window: int, each: int, estimate: Callable[[Messages], int], truth: Callable[[Messages], int]
) -> Iterator[tuple[str, Messages]]:
    """Of each kind, those that truly fit, from just so, and those from a quarter over. Named."""
    luck = random.Random(17)
    for kind in KINDS:
        for name, share, step in (("fits", 0.99, -0.005), ("over", 1.25, 0.01)):
            found = 0
            while found < each:
                draft, share = chat(kind, luck, int(window * share), estimate), share + step
                tokens = truth(draft)
                if tokens <= window if name == "fits" else tokens >= 1.25 * window:
                    yield f"{name} {kind} {(found := found + 1)}", draft


def _add(messages: Messages, order: Iterator[str], size: int, luck: random.Random) -> None:
    """At most that many tokens, since a character here is never more than three."""
    while size > 0:
        piece = next(order)[: max(size // 3, 1)]
        luck.choice(messages)["content"] += piece
        size -= 3 * len(piece)
