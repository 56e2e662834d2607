from regesta.stories.objects import related


def test_a_story_is_offered_look_alikes_in_turn_with_hits_and_no_hidden_object(client):
    """The sea shares no word with the jug, and the hidden loan has the jug's very picture."""
    catalogue = client.app.state.site.catalogue

    assert [it.id for it in related(catalogue, "", 10, ["jug"])] == ["cup", "sea"]
    assert [it.id[:4] for it in related(catalogue, "A garden", 3, ["jug"])] == [
        "cup",
        "rose",
        "sea",
    ]
