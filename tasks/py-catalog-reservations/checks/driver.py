"""Runs beside the solution. It makes the calls given on standard input, and prints the answers.

A call is `[catalog, method, *arguments]`. Members and books go by name; one never added gets an
id that no catalog has given out.
"""

import contextlib
import json
import sys
from collections import defaultdict

UNKNOWN_ID = 987654


def answers(calls):
    from catalog import Catalog, CatalogError

    catalogs, ids = defaultdict(Catalog), {}
    for owner, method, *arguments in calls:
        function = getattr(catalogs[owner], method)
        try:
            if method in ("add_book", "add_member"):
                ids[owner, method, arguments[0]] = function(*arguments)
                yield "done"
            else:
                yield in_names(function(*in_ids(arguments, owner, ids)), owner, method, ids)
        except CatalogError:
            yield "refused"


def in_ids(names, owner, ids):
    known = {name: each for (who, _, name), each in ids.items() if who == owner}
    return [known.get(name, UNKNOWN_ID) for name in names]


def in_names(answer, owner, method, ids):
    kind = {"list_reservations": "add_member", "borrowed_books": "add_book"}.get(method)
    if kind is None:
        return answer if method == "available_copies" else "done"
    names = {each: name for (who, how, name), each in ids.items() if (who, how) == (owner, kind)}
    return [names.get(each, repr(each)) for each in answer]


if __name__ == "__main__":
    with contextlib.redirect_stdout(sys.stderr):
        found = list(answers(json.load(sys.stdin)))
    print(json.dumps(found))
