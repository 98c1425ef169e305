import pytest

from dendrogate import InputError
from dendrogate.tables import read_weights


def synapses(tmp_path, text, sources=2, targets=3):
    path = tmp_path / "w.csv"
    path.write_text(text)
    return [
        None if part is None else part.tolist() for part in read_weights(path, sources, targets)
    ]


@pytest.mark.parametrize(
    "text",
    [
        "source,target,weight_mv\n0,0,0.5\n0,2,-1\n1,1,2\n",
        "Weight (mV);Target;Source\n0,5;0;0\n-1;2;0\n2;1;1\n",
        "0.5,0,-1\n0,2,0\n",
        "Trained weights\n\n0,5;0;-1\n0;2;0\n",
        "a,b,c\n0.5,0,-1\n0,2,0\n",
        "0,1,2\n0.5,0,-1\n0,2,0\n",
        ",0,1,2\n0,0.5,0,-1\n1,0,2,0\n",
        "source,a,b,c\nleft,0.5,0,-1\nright,0,2,0\n",
    ],
)
def test_pairs_and_matrices_give_the_same_synapses(tmp_path, text):
    assert synapses(tmp_path, text) == [[0, 0, 1], [0, 2, 1], [0.5, -1, 2]]


def test_a_first_row_that_happens_to_count_is_still_weights(tmp_path):
    assert synapses(tmp_path, "0,1,2\n0.5,0.5,0.5\n")[2] == [1, 2, 0.5, 0.5, 0.5]


def test_pairs_keep_their_order_and_repeats(tmp_path):
    assert synapses(tmp_path, "source,target\n1,2\n0,0\n1,2\n") == [[1, 0, 1], [2, 0, 2], None]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("source,target\n0,0\n2,0\n", "row 3, column 'source': index 2 is out of range"),
        ("source,target,weight\n0,0,1\n", "call it weight_mv"),
        ("source,target,delay\n0,0,1\n", "delay_ticks on the connection"),
        ("source,weight_mv\n0,1\n", "no column is called target"),
        ("1,2\n3,4\n5,6\n", "3 x 2.*transpose it"),
        ("1,2,3\n4,nan,6\n", "row 2, column 2"),
    ],
)
def test_faults(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        synapses(tmp_path, text)
