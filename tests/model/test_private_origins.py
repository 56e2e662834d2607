import pytest

from regesta.model.schema_loader import schema_from_table


def schema(base, **fields):
    return schema_from_table({"extends": base, "fields": fields})


@pytest.mark.parametrize(
    ("base", "closed", "made", "other"),
    [
        ("finc", "topic", "topic_facet topic_id allfields fullrecord", "genre"),
        ("finc", "author", "author_sort author_orig author_id", "author2"),
        ("finc", "publisher", "imprint", "publishPlace"),
        ("finc", "publishDate", "publishDateSort imprint", "publisher"),
        ("finc", "title", "title_short title_sort title_orig hierarchy_top_title", "series"),
        ("finc", "contents", "description", "footnote"),
        ("museum", "date", "years epoch", "periods"),
    ],
)
def test_what_is_made_from_a_private_field_is_private(base, closed, made, other):
    found = schema(base, **{closed: {"public": False}})
    assert [name for name in made.split() if found.is_public(name)] == []
    assert found.is_public(other)


def test_a_copy_that_the_project_makes_public_stays_so():
    found = schema("finc", topic={"public": False}, topic_facet={"public": True})
    assert found.is_public("topic_facet")


def test_an_own_field_is_public_only_while_its_origins_are():
    own = {"press_str": {"public": True, "made_from": ["imprint"]}}
    assert schema("finc", **own).is_public("press_str")
    assert not schema("finc", publisher={"public": False}, **own).is_public("press_str")
