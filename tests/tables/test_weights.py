import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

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


@settings(max_examples=60)
@given(
    matrix=arrays(float, array_shapes(min_dims=2, max_dims=2), elements=st.floats(-50, 50)),
    marks=st.sampled_from([",.", ";,", "\t."]),
    form=st.sampled_from(["pairs", "named", "numbered", "bare"]),
)
def test_any_matrix_comes_back_however_pandas_saves_it(tmp_path_factory, matrix, marks, form):
    path, frame = tmp_path_factory.getbasetemp() / "any.csv", pd.DataFrame(matrix)
    options = {"sep": marks[0], "decimal": marks[1], "float_format": "%.16e"}
    if form == "pairs":
        pairs = frame.rename_axis(index="Source", columns="Target").stack().rename("Weight (mV)")
        pairs.iloc[::-1].to_csv(path, **options)
    else:
        frame = frame.add_prefix("out").add_prefix("in", axis=0) if form == "named" else frame
        frame.to_csv(path, header=form != "bare", index=form != "bare", **options)
    source, target, weight_mv = read_weights(path, *matrix.shape)
    found = np.zeros(matrix.shape)
    found[source, target] = weight_mv
    np.testing.assert_array_equal(found, matrix)
