"""The classifier: features and classes by name, thresholds, CR's rounds, drift, the model file."""

from stream_skel.model.classifier import SkeletonClassifier
from stream_skel.model.records import Decision

__all__ = ["Decision", "SkeletonClassifier"]
