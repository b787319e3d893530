"""Damaging a JSON document, for fuzzing a parser."""

import copy

JUNK = [
    None,
    True,
    -1,
    1.5,
    10**400,
    "",
    "x" * 300,
    "\0",
    "\ud800",
    "9999-12-31T23:59:59Z",
    [],
    [[]],
    {},
]


def places(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(value, dict | list):
            yield from places(value)


def mangled(document, luck, count):
    document = copy.deepcopy(document)
    for node, key in luck.sample(list(places(document)), count):
        node[key] = luck.choice(JUNK)
    return document
