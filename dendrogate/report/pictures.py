"""The picture that each kind of object shows in a notebook."""

from matplotlib.figure import Figure

from dendrogate.models.result import Result
from dendrogate.network import Cell, Network
from dendrogate.report.activity import activity_figure
from dendrogate.report.cell import cell_figure
from dendrogate.report.network import network_figure


def picture(thing: object) -> Figure:
    match thing:
        case Cell():
            return cell_figure(thing)
        case Network():
            return network_figure(thing)
        case Result():
            activity = thing.activity()
            return activity_figure(thing.network, thing.ticks, activity.spikes, activity.v_mv)
    raise TypeError(f"a {type(thing).__name__} has no picture")
