"""Events on the wire, label files and platform exports."""
