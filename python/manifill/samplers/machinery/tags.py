"""The tags by which scikit-learn and imbalanced-learn know a sampler."""

from dataclasses import dataclass, field

from sklearn.utils import InputTags, Tags, TargetTags


@dataclass
class _InputTags(InputTags):  # type: ignore[misc]
    dataframe: bool = True


@dataclass
class _SamplerTags:
    sample_indices: bool = True


@dataclass
class _Tags(Tags):  # type: ignore[misc]
    sampler_tags: _SamplerTags = field(default_factory=_SamplerTags)


def sampler_tags(sparse: bool) -> Tags:
    return _Tags(
        estimator_type="sampler",
        target_tags=TargetTags(required=True),
        input_tags=_InputTags(sparse=sparse, allow_nan=True, string=True),
    )
