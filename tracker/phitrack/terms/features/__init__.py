"""A region term on pretrained image features. Importing it loads ONNX Runtime, so import it only to use it."""

from phitrack.terms.features.term import Features

__all__ = ["Features"]
