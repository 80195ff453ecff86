"""The JSON exports of labelling platforms, each a short description over `base`."""
