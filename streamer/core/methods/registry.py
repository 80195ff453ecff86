"""Every method by name, with the scales that it fits."""

from streamer.core.fields import BadEvent, shown
from streamer.core.methods.base import Method
from streamer.core.methods.dawid_skene import dawid_skene
from streamer.core.methods.glad import glad
from streamer.core.methods.itsc_td import itsc_td
from streamer.core.methods.majority import majority
from streamer.core.methods.mean import mean
from streamer.core.methods.median import median
from streamer.core.methods.multi_view import multi_view
from streamer.core.methods.srdf import srdf
from streamer.core.methods.swf_td import swf_td
from streamer.core.methods.truth_discovery import truth_discovery
from streamer.core.methods.vancouver import vancouver
from streamer.core.policy import DEFAULT_METHOD, Scale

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
