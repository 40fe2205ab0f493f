from core.io.loader import read_text


def test_wide_row_near_the_end_is_not_the_header():
    rows = "".join(f"Ely;{count};1,5\n" for count in range(12))
    table = read_text(f"A title\n\ntown;count;dose\n{rows}York;x;y;z\nBath;7;2,5\n")
    assert table.names[:3] == ("town", "count", "dose")
    assert table.row_count == 14
