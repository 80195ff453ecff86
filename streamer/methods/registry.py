"""Every method by name, with the scales that it fits."""

from streamer.core.api.fields import BadEvent, shown
from streamer.core.api.policy import DEFAULT_METHOD, Scale
from streamer.methods.base import Method
from streamer.methods.dawid_skene import dawid_skene
from streamer.methods.glad import glad
from streamer.methods.itsc_td import itsc_td
from streamer.methods.majority import majority
from streamer.methods.mean import mean
from streamer.methods.median import median
from streamer.methods.multi_view import multi_view
from streamer.methods.srdf import srdf
from streamer.methods.swf_td import swf_td
from streamer.methods.truth_discovery import truth_discovery
from streamer.methods.vancouver import vancouver

_CLASSES: tuple[Scale, ...] = ("nominal", "ordinal")
_ORDERED: tuple[Scale, ...] = ("ordinal", "numeric")
_ALL: tuple[Scale, ...] = ("nominal", "ordinal", "numeric")

METHODS = {
    method.name: method
    for method in (
        Method("majority", _CLASSES, majority),
        Method("mean", _ORDERED, mean),
        Method("median", _ORDERED, median),
        Method("vancouver", _ORDERED, vancouver),
        Method("truth-discovery", _ALL, truth_discovery),
        Method("dawid-skene", _CLASSES, dawid_skene),
        Method("glad", _CLASSES, glad),
        Method("srdf", _ORDERED, srdf),
        Method("itsc-td", ("ordinal",), itsc_td),
        Method("multi-view", _ALL, multi_view),
        Method("swf-td", _CLASSES, swf_td),
    )
}


def find_method(name: str, scale: Scale) -> Method:
    """Return the method of that name, or raise BadEvent listing those that fit the scale."""
    method = METHODS.get(name)
    if method and scale in method.scales:
        return method
    fitting = [DEFAULT_METHOD, *(each.name for each in METHODS.values() if scale in each.scales)]
    fault = "does not fit" if method else "is not known on"
    raise BadEvent(
        f"method {shown(name)} {fault} the {scale} scale; choose from {', '.join(fitting)}"
    )
