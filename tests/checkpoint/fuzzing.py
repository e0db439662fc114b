"""Random damage to a good file."""

from hypothesis import strategies as st


@st.composite
def damaged(draw, content):
    """`content` with a few bytes changed, inserted or removed."""
    result = bytearray(content)
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(result)))
        if draw(st.booleans()):
            result[start : start + 1] = [draw(st.integers(0, 255))]
        else:
            result[start : start + draw(st.integers(0, 4))] = draw(st.binary(max_size=4))
    return bytes(result)
