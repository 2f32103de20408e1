"""What the plot and the report's charts share."""

from collections.abc import Mapping
from datetime import tzinfo

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

MOST_LEGEND_ENTRIES = 16


def date_axis(axes: Axes, zone: tzinfo | None) -> None:
    locator = AutoDateLocator(zone)
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, zone))


def add_legend(figure: Figure, artists: Mapping[str, Artist]) -> None:
    """Labels are users' names, so a dollar sign in one starts no formula."""
    if len(artists) <= MOST_LEGEND_ENTRIES:
        legend = figure.legend(artists.values(), artists, loc="outside right upper", frameon=False)
        for text in legend.get_texts():
            text.set_parse_math(False)
