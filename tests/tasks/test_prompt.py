"""The draft of a prompt."""

import pytest

from pytest_retort.authoring.prompt import cleaned, draft_prompt
from tests.support.changes import change_of


@pytest.mark.parametrize(
    ("written", "left"),
    [
        ("Add tax (#12)", "Add tax"),
        ("Add tax (resolves #199, GH-3)", "Add tax"),
        ("Add tax\r\n\r\nFixes #1 and acme/shop#2.\r\nCo-authored-by: A <a@b.c>", "Add tax"),
        ("Merge pull request #2 from a/b\n\nAdd tax\n\nChange-Id: I12", "Add tax"),
        ("It broke in 4f2a91c. See https://example.com/a/b/issues/7.", "It broke."),
        ("- Add tax. {pr}`37` :issue:`3`", "- Add tax."),
        ("- Add tax ([#3](https://example.com/a/b/pull/3))", "- Add tax"),
        ("Add tax\n(cherry picked from commit 4f2a91c00)", "Add tax"),
        ("Fix the regex issue 140 (#411)", "Fix the regex"),
        ("Add tax (see PR 12). It broke in issue 7.", "Add tax. It broke."),
    ],
)
def test_references_go(written, left):
    assert cleaned(written) == left


@pytest.mark.parametrize(
    "text",
    [
        'Accept "#123456", `#1` and /a#1 as colours',
        "Follow https://example.com/rfc/3986 up to 10000000 defaced pages",
        "Content-Type: text/plain",
        "Issue 301 redirects, and do not issue 302.",
        'The id "550e8400-e29b-41d4" is valid',
    ],
)
def test_all_else_stays(text):
    assert cleaned(text) == text


def test_a_draft_has_the_branch_the_changelog_and_the_docs_but_no_code(tmp_path):
    source = 'def pay():\n    """Pays.{}"""\n    {}\ndef _how():\n    """{}"""\n'
    before = {"CHANGES.md": "- Old.\n", "README.md": "Old.\n", "s.py": source.format("", "1", "")}
    after = {
        "CHANGES.md": "- Taxes {{all}}. #4\n- Old.\n",
        "README.md": "Old.\nTax is due.\n",
        "s.py": source.format("\n\n    With tax.", "secret()", "A secret."),
    }
    messages = ["Merge branch 'tax'", "Add tax\n\nOn all goods.", "fix typo", "Add tax (#4)"]
    assert draft_prompt(messages, change_of(tmp_path, before, after)) == (
        "Add tax\n\nOn all goods.\n\n"
        "The changelog will say:\n\n    - Taxes { {all}}.\n\n"
        "The documentation in `README.md` will say:\n\n    Tax is due.\n\n"
        "The documentation of `pay` will say:\n\n    With tax.\n"
    )
