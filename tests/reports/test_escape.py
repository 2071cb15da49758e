import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from reports import escape
from tests.reports.page import Page

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\x1b[2Jred", r"\x1b[2Jred"),
        ("a\r\nb\x9b", r"a\r\nb\x9b"),
        ("abc\u202edef", r"abc\u202edef"),
        ("bad\udc80name", r"bad\udc80name"),
        ("審査 می\u200cرود", "審査 می\u200cرود"),
    ],
)
def test_terminal(text, expected):
    assert escape.terminal(text) == expected


@given(
    st.lists(
        st.sampled_from([*"\\`*_[]()<>&|~$#!:-+=.@ a1", "1. ", "http://", "&amp;", "<b>", "---"]), min_size=1
    )
)
@pytest.mark.parametrize("context", ["{}", "- {}", "## {}", "| a |\n|---|\n| {} |"])
def test_markdown_renders_as_the_text_itself(context, pieces):
    text = "".join(pieces).strip() or "a"
    page, plain = (Page(PARSER.render(context.format(inner))) for inner in (escape.markdown(text), "WORD"))
    assert [tag for tag in page.tags if tag != "code"] == plain.tags
    assert page.text == plain.text.replace("WORD", text)


@pytest.mark.parametrize(
    "trigger",
    [
        "@octocat",
        "me@example.com",
        "#12",
        "GH-12",
        "https://example.com",
        "www.example.com",
        ":smile:",
        ":material/home:",
        "$x$",
        "a -> b",
    ],
)
def test_what_is_found_after_parsing_is_code(trigger):
    page = PARSER.render(escape.markdown(f"See ({trigger})."))
    assert Page(page).text.strip() == f"See ({trigger})."
    assert re.search("<code>(.*)</code>", page)[1] == escape.html(trigger.strip("ab "))


@pytest.mark.parametrize("name", ["plugin:review:security", "--collapse", "@scope/agent"])
def test_a_name_or_a_flag_can_be_copied(name):
    assert escape.markdown(f"Give {name}, or not.") == f"Give `{name}`, or not."


@given(st.lists(st.sampled_from([*"`\\ a@|", "<b>", "`@a`", "[a](b)"]), min_size=1))
def test_backticks_let_no_markup_out(pieces):
    page = Page(PARSER.render("a " + escape.markdown_with_code("".join(pieces))))
    assert set(page.tags) <= {"p", "code"}


def test_markdown_leaves_ordinary_names_fit_to_copy():
    assert escape.markdown("security_reviewer (gpt-4.1): 25%") == "security_reviewer (gpt-4.1): 25%"
    assert escape.markdown("plugin:agent") == r"plugin\:agent"
    assert escape.markdown(":red[x] $5") == r"\:red\[x\] \$5"


def test_a_code_block_cannot_be_closed_from_inside():
    page = Page(PARSER.render(escape.markdown_block("a\n```\n<img src=x>")))
    assert page.tags == ["pre", "code"]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "  =1", "\uff1d1"])
def test_csv_defuses_formulas(text):
    assert escape.csv(text) == "'" + text
    assert escape.csv("a;" + text) == "a;'" + text


def test_csv_leaves_other_text_alone():
    assert escape.csv("a-b = c; d") == "a-b = c; d"


def test_html():
    assert escape.html("<a b='c'>&\"\x00") == r"&lt;a b=&#x27;c&#x27;&gt;&amp;&quot;\x00"
