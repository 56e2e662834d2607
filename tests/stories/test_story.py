from hypothesis import given
from hypothesis import strategies as st

from regesta.stories.errors import StoryError
from regesta.stories.story import StoryContent, TextEdit, apply_edit, fingerprint, normalize_text


@given(st.lists(st.tuples(st.integers(0, 2), st.sampled_from(["", "a", "b", "c"]))))
def test_a_tab_replaces_only_the_text_that_it_has_seen(saves):
    content, seen = StoryContent(), ["", "", ""]
    for tab, typed in saves:
        before = content.title
        try:
            content = apply_edit(content, "title", TextEdit(typed, fingerprint(seen[tab])))
        except StoryError:
            assert len({before, seen[tab], typed}) == 3
            continue
        assert content.title == (typed if before == seen[tab] else before)
        seen[tab] = typed


@given(st.sampled_from(["title", "introduction"]), st.text())
def test_a_saved_text_comes_back_from_a_form_as_it_is(name, typed):
    saved = normalize_text(name, typed)

    assert normalize_text(name, saved.replace("\n", "\r\n")) == saved


def test_a_million_accents_are_cut_and_a_row_of_symbols_is_not():
    assert (
        normalize_text("title", "x" + "\u0301" * 500_000 + "\u0316" * 500_000)
        == "x" + "\u0301" * 30
    )
    assert normalize_text("title", "❤️" * 40 + " Vie\u0323\u0302t") == "❤️" * 40 + " Việt"
