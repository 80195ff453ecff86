"""Every method by name, with the scales that it fits."""

from streamer.core.fields import BadEvent, shown
from streamer.core.methods.base import Method
from streamer.core.methods.majority import majority
from streamer.core.methods.mean import mean
from streamer.core.methods.median import median
from streamer.core.policy import DEFAULT_METHOD, Scale

_CLASSES: tuple[Scale, ...] = ("nominal", "ordinal")
_ORDERED: tuple[Scale, ...] = ("ordinal", "numeric")

METHODS = {
    method.name: method
    for method in (
        Method("majority", _CLASSES, majority),
        Method("mean", _ORDERED, mean),
        Method("median", _ORDERED, median),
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
