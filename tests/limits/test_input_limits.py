"""The limits that docs/formats.md and docs/tables.md state, at their true values."""

import gzip

import pytest

import regesta

MB = 2**20
CAPS = {"AS": 2048 * MB, "CPU": 30}


def nested_xml(levels):
    return f"<all><i><id>1</id>{'<a>' * (levels - 1)}x{'</a>' * (levels - 1)}</i></all>"


def nested_json(levels):
    return '{"id": "1", "a": ' + '{"a": ' * (levels - 1) + '"x"' + "}" * levels


def entities(levels):
    defined = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(levels))
    return f'<!DOCTYPE all [<!ENTITY e0 "abc">{defined}]><all><i>&e{levels};</i></all>'


def packed(levels):
    return gzip.compress(packed(levels - 1)) if levels else b'{"id": "1"}'


def inflating(megabytes):
    return gzip.compress(b'{"text": "%b"}\n' % (b"a" * (MB - 13))) * megabytes


def long_record(megabytes):
    return gzip.compress(b'{"text": "%b"}\n' % (b"a" * megabytes * MB), compresslevel=1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "below", "above", "message"),
    [
        (nested_xml, 255, 100_000, "nested too deeply"),
        (nested_json, 200, 100_000, "the limit is 200 levels"),
        (entities, 4, 12, "entities expand too far"),
        (packed, 6, 500, "more than 6 levels"),
        (inflating, 120, 4000, "more than 500 times its size"),
        (long_record, 63, 100, "the limit is 64 MB"),
    ],
)
def test_input_is_read_below_a_limit_and_refused_above(
    plain_library, capped, make, below, above, message
):
    def convert(size):
        plain_library.write("in", make(size))
        options = ["--record", "i"] if make in (nested_xml, entities) else []
        return capped("convert", "in", "-j", "1", "-o", "/dev/null", *options, **CAPS)

    assert convert(below)[0] == 0
    status, said = convert(above)
    assert (status in (1, 3), message in said) == (True, True), said


@pytest.mark.parametrize(
    ("content", "options"),
    [(nested_xml(255), {"record": "i"}), (nested_json(200), {})],
    ids=["XML", "JSON"],
)
def test_the_deepest_record_reaches_the_index(plain_library, content, options):
    plain_library.write("data/in", content)
    plain_library.sources["main"] |= options
    if options:
        plain_library.map_with("format = 'xml'\nfields.id = 'id'\nfields.all = '.'")
    assert plain_library.run().exit_status == 0
    assert regesta.find(plain_library.project, "").total == 1


def test_looking_for_the_next_sibling_does_not_pass_all_the_others(plain_library, capped):
    plain_library.write("in", f"<all><i>{'<a>1</a><b>2</b>' * 100_000}</i></all>")
    plain_library.write(
        "near.toml",
        "format = 'xml'\nfields.next = 'a/following-sibling::b[1]'\n"
        "fields.later = 'b[preceding-sibling::a]'",
    )
    assert capped("convert", "in", "--record", "i", "-m", "near.toml", "-o", "out", **CAPS)[0] == 0
