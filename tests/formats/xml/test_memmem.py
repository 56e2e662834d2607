from hypothesis import given
from hypothesis import strategies as st

from support import unavailable

BYTES = st.text("ab\0", max_size=12).map(str.encode)


@given(BYTES, BYTES, st.integers(0, 14), st.integers(0, 14))
def test_the_compiled_search_agrees_with_pythons(data, needle, start, end):
    try:
        from regesta.formats.xml.memmem import find
    except ImportError:
        unavailable("the package was installed without a C compiler")
    assert find(data, needle[:3], start, end) == data.find(needle[:3], start, end)
