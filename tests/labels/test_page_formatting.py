"""Formatting makes a text easier to read, and never makes it another answer."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ensemble_eval.labels.page.formatting import formatted, formatted_answer, formatted_response

PIECES = [
    *("```", "```python\n", "`", "**", "*", "$", "$$", r"\(", r"\)", r"\[", r"\]", "|", "|---|"),
    *("\n", "\n\n", " ", "- ", "1. ", "# ", "{", "}", "%", "^", "<b>", "<think>", "</think>"),
    *(r"\boxed{", r"\phantom{", r"\href{x}{", r"\color{white}", "x = " * 11, "777", "777", "777"),
]


def walk(nodes):
    for node in nodes:
        yield node
        if not isinstance(node, str):
            yield from walk(node[2:])


def letters(nodes):
    return "".join(node for node in walk(nodes) if isinstance(node, str))


def tags(nodes):
    return [node[0] for node in walk(nodes) if not isinstance(node, str)]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_no_figure_is_lost_and_nothing_links_or_hides(text):
    nodes = formatted_response(text)
    elements = [node for node in walk(nodes) if not isinstance(node, str)]
    shown = letters(nodes) + "".join(node[1].get("title", "") for node in elements)
    assert re.sub(r"Reasoning, \d+ characters", "", shown).count("7") == text.count("7")
    for tag, attributes, *_ in elements:
        assert re.fullmatch(r"p|b|div|span|code|pre|t(able|r|h|d)|details|summary|m\w+", tag)
        assert tag != "mphantom" and not re.search("href|src|color|'on", str(attributes))


@pytest.mark.parametrize(
    "text",
    [
        *("2*3*4", "2**3**4", "> 5", "__init__", "a_b_c", "<b>x</b>", "[a](b)", "    indented"),
        *("It costs $5 or $10.", "echo $HOME/$USER", r"C:\new\table", r"$\unknown{1}$"),
        *("US$ 30 - US$ 40", "R$5 ou R$ 6", "$ 30 or $ 40", "5$ or 6$", "$5/$.50", "$5-$ 6"),
        *("echo $HOME/$_", "echo $A/$?", "$a.$_", "kill $$ && echo $$", "$name$", r"s/\(a*\)b/c/"),
        *(r"a\[0\]", r"As \[1\] says", r"find \( -name a \)", "$2^10$", "${1,2}$", "$~5$"),
        *("A <think> tag hides 4.", "Use <think>x</think> tags.", "The </think> tag ends it."),
        *("<think> and </think> are tags.", "End with </think>"),
        *("<think> opens it, and </think> ends it.", "It is 4. </think> is the closing tag."),
        *("Rated $$ or $$$.", "echo $a$?", "$2^0.5$", "$2^ 10$", r"$\sqrt16$", r"$\sqrt(16)$"),
    ],
)
def test_answers_that_markdown_would_change_stay_as_typed(text):
    assert formatted_response(text) == [["p", {}, text]]


@pytest.mark.parametrize(
    ("text", "tag", "shown"),
    [
        (r"So $\frac{1}{2}$.", "mfrac", "So 12."),
        (r"\[ \sqrt{x} \]", "msqrt", "x"),
        (r"\boxed{50% + 1}", "menclose", "50%+1"),
        (r"\frac{3}{4}", "mfrac", "34"),
        ("```py\nif a:\n\tb = '$x$'\n```", "pre", "if a:\n\tb = '$x$'\n"),
        ("| a | b |\n|---|---|\n| 1 | `x|y` |", "table", "ab1`x|y`"),
        ("echo `date`", "code", "echo `date`"),
        (r"$\frac 1 2 \times \log_2 8$", "mfrac", "12×log2\u2061\xa08"),
        (r"\boxed{New York}", "menclose", "New\xa0York"),
        ("$2 1/2$ or $ x $?", "math", "2\xa01/2 or x?"),
        ("Use `</think>` there.", "code", "Use `</think>` there."),
        ("* * * * *", "span", "* * * * *"),
        ("```42\n```", "p", "```42```"),
        ("It is **42**.", "b", "It is 42."),
    ],
)
def test_code_maths_and_tables_are_set_apart(text, tag, shown):
    nodes = formatted_response(text)
    assert tag in tags(nodes)
    assert letters(nodes) == shown


def test_a_long_formula_can_break_after_a_relation_and_between_words():
    nodes = formatted_answer(r"\boxed{\text{It is real, since } x = \frac{a = b}{2} \approx 3}")
    formulas = [letters([node]) for node in walk(nodes) if node[0] == "math"]
    assert formulas == ["x=", "a=b2≈", "3"]
    assert "It is real, since " in walk(nodes) and "boxed" in str(nodes)


@pytest.mark.parametrize(
    ("text", "is_open"),
    [("<think>Hm.</think>4", False), ("Hm.</think>4", False), ("<think>Hm. Cut off", True)],
)
def test_reasoning_is_folded_unless_it_is_all_there_is(text, is_open):
    fold = formatted_response(text)[0]
    assert fold[0] == "details" and ("open" in fold[1]) == is_open
    assert "Hm." in letters([fold]) and "details" not in tags(formatted(text))
