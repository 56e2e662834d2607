import re
import time

import pytest

from regesta.errors import ConfigError
from support.dswarm import function as f
from support.dswarm import through

CASES = [
    (f("trim"), ["\x01 a\xa0 "], ["a\xa0"]),
    (f("case", to="upper"), ["Maß"], ["MASS"]),
    (f("case", to="upper", language="tr"), ["izmir"], ["İZMİR"]),
    (f("case", language="tr"), ["ISPARTA"], ["ısparta"]),
    (f("normalize-utf8"), ["o\u0308"], ["ö"]),
    (f("constant", value="x"), ["a", "b"], ["x", "x"]),
    (f("htmlanchor", prefix="/", title="T"), ["a&b"], ['<a href="/a&b">T</a>']),
    (f("substring", start=2, end="0"), ["ab", "abc"], ["c"]),
    (f("replace", pattern="(a)|b", with_="<$1>"), ["abc"], ["<a><>c"]),
    (f("regexp", match=r"\d*"), ["1a22"], ["1", "22"]),
    (f("regexp", match="(a)(b)?", format="${1}${2}${7}$1"), ["a ab"], ["a$1", "ab$1"]),
    (f("numfilter", expression="== 1000"), ["1e3", " 1000 ", "1_000", "x"], ["1e3", " 1000 "]),
    (f("lookup", lookupString="{&quot;a&quot;: 1}"), ["a", "b"], ["1"]),
    (f("regexlookup", lookupString='{"b.*": "2", ".*a": "1"}'), ["ba", "bb", "ab"], ["1", "2"]),
    (f("setreplace", lookupString='{"a": "b", "ab": "c", "b": "a"}'), ["abba"], ["cab"]),
    (f("urlencode"), ["a ~*ö"], ["a+%7E*%C3%B6"]),
    (f("base64", encoderType="URL_ENCODER"), ["??>?"], ["Pz8-Pw"]),
    # The first of the vectors in the SipHash paper's appendix: 0xa129ca6149be45e5.
    (f("siphash"), ["".join(map(chr, range(15)))], [str(0xA129CA6149BE45E5 - 2**64)]),
    (f("isbn", to="isbn13"), ["ISBN 0-8044-2957-x (pbk)", "12"], ["9780804429573"]),
    (f("isbn", to="isbn10"), ["978-0-8044-2957-3"], ["080442957X"]),
    (f("isbn", verifyCheckDigit="true", errorString="?"), ["0804429571", "08X4429571"], ["?", "?"]),
    (f("issn", format="true"), ["2434561x", "2434-561"], ["2434-561X"]),
    (f("issn", check="true", errorString="?"), ["2434-561X", "2434-561x"], ["2434-561X", "?"]),
    (f("dewey", precision="0.01"), ["4.109", "020.00", "B"], ["4.1", "20"]),
    (f("dewey", precision="10", addLeadingZeros="true"), ["57.9"], ["050"]),
    (f("dateformat"), ["01.02.2003", "32.01.2003", "n.d."], ["February 1, 2003"] * 2 + ["n.d."]),
    (
        f("dateformat", inputformat="yyyyMMdd", outputformat="MEDIUM", language="de"),
        ["20030201"],
        ["01.02.2003"],
    ),
    (
        f("dateformat", inputformat="d MMM yyyy", language="de"),
        ["1 Okt. 2003", "1 October 2003", "1 Mär 2003"],
        ["1. Oktober 2003", "1. Oktober 2003", "1. März 2003"],
    ),
    (
        f("dateformat", inputformat="d MMM yy", outputformat="FULL"),
        ["1 Feb 03"],
        ["Saturday, February 1, 2003"],
    ),
    (
        f("dateformat", inputformat="yyyy-MM-dd'T'HH", outputformat="SHORT"),
        ["2003-02-01T10:30"],
        ["2/1/03"],
    ),
    (
        f("convert-value", type="RESOURCE", errorString="?"),
        ["http://a.test", "a"],
        ["http://a.test", "?"],
    ),
    (f("convert-value", type="BNODE"), ["a"], ["a"]),
    (f("parse-json", jsonPath="$.a[*].b"), ['{"a": [{"b": 1}, {"b": "x"}]}', "{}"], ["1", "x"]),
    (
        f("parse-json", jsonPath="$.a[?(@.k == 'x')].v"),
        ['{"a": [{"k": "x", "v": true}, {"k": "y", "v": 2}]}'],
        ["true"],
    ),
    (f("parse-json", jsonPath="$.a", errorString="?"), ['{"a": ["x", "y"]}', "{"], ["x", "y", "?"]),
    (f("switch-name-value"), ["a"], ["in0"]),
    (f("count"), ["a", "a"], ["1", "2"]),
    (f("occurrence", only="lessThen 3"), ["a", "b", "c"], ["a", "b"]),
    (f("unique", part="name"), ["a", "b"], ["a"]),
    (f("tail"), ["a", "b", "c"], ["b", "c"]),
]


@pytest.mark.parametrize(("function", "values", "expected"), CASES, ids=[c[0][0] for c in CASES])
def test_a_function_gives_what_dswarm_gave(tmp_path, function, values, expected):
    assert through(tmp_path, values, function) == expected


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("$.dc:title", ["Weirs"]),
        ("$..größe", ["1.5", "3"]),
        ("$.parts.length()", ["2"]),
        ("$.parts[?(@.größe > 1.2 && @.file == 'a.b')].file", ["a.b"]),
    ],
)
def test_a_json_path_is_spelt_as_in_java(tmp_path, path, expected):
    text = '{"dc:title": "Weirs", "parts": [{"größe": 1.5, "file": "a.b"}, {"größe": 3}]}'
    assert through(tmp_path, [text], f("parse-json", jsonPath=path)) == expected


def test_a_table_or_a_number_may_be_left_out(tmp_path):
    assert through(tmp_path, ["a", "b"], f("occurrence"), f("lookup", default="?")) == ["?", "?"]


def test_empty_strings_pass_between_functions_but_are_not_written(tmp_path):
    split = f("split", delimiter=",")
    assert through(tmp_path, ["a,,b,"], split) == ["a", "b"]
    assert through(tmp_path, ["a,,b,"], split, f("count")) == ["1", "2", "3"]


def test_timestamp_tells_the_time(tmp_path):
    (seconds,) = through(tmp_path, ["a"], f("timestamp"))
    assert abs(int(seconds) - time.time()) < 60
    (spelt,) = through(tmp_path, ["a"], f("timestamp", format="yyyy-MM-dd'T'Z", timezone="GMT+2"))
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\+0200", spelt)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (f("trimm"), 'no function "trimm". Did you mean "trim"?'),
        (f("replace"), 'replace: the parameter "pattern" is missing.'),
        (f("split", delimiter="("), 'split: the pattern "(" is wrong'),
        (f("lookup", lookupString="[]"), '"lookupString" must be a JSON object.'),
        (f("occurrence", only="first"), '"only" must be N'),
        (f("dateformat", language="xx"), 'no locale "xx"'),
        (f("parse-json", jsonPath="$.["), "is no JSONPath"),
        (f("trim", reads="lost"), 'a component reads "lost"'),
        (f("trim", reads="f0"), "its components form a circle"),
    ],
)
def test_a_mistake_names_its_mapping_before_a_record_is_read(tmp_path, function, message):
    with pytest.raises(ConfigError, match=r'project\.json, mapping "to out": ') as caught:
        through(tmp_path, [], function)
    assert message in str(caught.value)
