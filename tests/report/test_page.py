from dendrogate import Cell, Compartment, Soma
from dendrogate.report.cell import MOST_COMPARTMENTS, cell_figure
from dendrogate.report.html import Page

HOSTILE = '<script>"$\\frac$'


def test_users_text_stays_text():
    cell = Cell(soma=Soma(threshold_mv=-55), compartments={"$\\frac$": Compartment(weight_mv=1)})
    page = Page(HOSTILE, HOSTILE)
    section = page.section(HOSTILE).text(HOSTILE).code(HOSTILE).table([[HOSTILE], [HOSTILE]])
    section.figure(cell_figure(cell), HOSTILE)
    assert "<script>" not in page.html()
    assert page.html().count("&lt;script&gt;&#34;") == 10


def test_a_very_deep_cell_is_drawn_from_the_soma_out():
    chain = {f"c{i}": Compartment(parent=f"c{i - 1}" if i else None) for i in range(3000)}
    (axes,) = cell_figure(Cell(soma=Soma(threshold_mv=-55), compartments=chain)).axes
    assert (
        axes.get_title()
        == f"The {3000 - MOST_COMPARTMENTS:,} most distal compartments are not shown"
    )
