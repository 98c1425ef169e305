"""``analyze dimensions``, ``gabor``, ``spontaneous`` and ``overlap``."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dendrogate.analysis import geometry
from dendrogate.api.analyze.common import Analysis, Source, figures, numbers, place, traces_of
from dendrogate.errors import InputError, located
from dendrogate.formats.traces import read_responses


def _responses(source: Source, stimulus_axis: int | None) -> np.ndarray:
    """Neurons by stimuli, after an axis of repeats if there is one."""
    values, shown = (
        read_responses(source) if isinstance(source, str | Path) else (numbers(source), 1)
    )
    if values.ndim == 3 and len(values) != 2 == values.shape[2]:
        values = np.moveaxis(values, 2, 0)
    turned = (shown if stimulus_axis is None else stimulus_axis) == 0 and values.ndim > 1
    return values.mT if turned else values


def _repeats(
    first: Source, second: Source | None, stimulus_axis: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Two arrays of neurons by stimuli, from two sources or from one that holds both."""
    responses = _responses(first, stimulus_axis)
    if second is not None:
        return responses, _responses(second, stimulus_axis)
    if responses.ndim != 3 or len(responses) != 2:
        raise InputError(
            f"{place(first, 'the responses')} has shape {responses.shape}; give a second repeat, "
            "or one array of 2 repeats by neurons by stimuli"
        )
    return responses[0], responses[1]


def _size(responses: np.ndarray) -> str:
    return f"{len(responses):,} neurons, {responses.shape[1]:,} stimuli"


@dataclass(frozen=True)
class Dimensions:
    linear: geometry.SignalSpectrum
    rectified: geometry.RectifiedModel | None


def dimensions(
    first: Source,
    second: Source | None = None,
    *,
    max_rank: int = 512,
    stimulus_axis: int | None = None,
    out: str | Path | None = None,
) -> Analysis[Dimensions]:
    """The dimensionality of responses to stimuli; ``max_rank=0`` leaves out the rectified model."""
    one, two = _repeats(first, second, stimulus_axis)
    with located(place(first, "responses")):
        linear = geometry.signal_spectrum(one, two)
        rectified = None
        if max_rank and geometry.zero_is_silence(one):
            rectified = geometry.rectified_model(one, two, max_rank=max_rank)
    lines = [
        f"{_size(one)}; {linear.signal_share:.0%} of the variance is signal.",
        f"Linear model: {linear.dimensions:,} dimensions explain 95% of the signal; the "
        f"participation ratio is {linear.participation_ratio:.1f}.",
    ]
    ranks = range(1, len(linear.variances) + 1)
    outputs = {
        "linear": {"rank": ranks, "variance": linear.variances, "explained": linear.explained}
    }
    if rectified:
        needed = rectified.dimensions or f"more than {rectified.ranks[-1]}"
        lines.append(f"Rectified model: {needed} dimensions.")
        outputs["rectified"] = {"rank": rectified.ranks, "explained": rectified.explained}
    elif max_rank:
        lines.append("No rectified model: it needs responses whose mean was not subtracted.")
    keys = ("signal_variance", "signal_share", "dimensions", "participation_ratio", "exponent")
    summary = {"neurons": len(one), "stimuli": one.shape[1]} | {k: getattr(linear, k) for k in keys}
    return Analysis(
        "dimensions",
        Dimensions(linear, rectified),
        "\n".join(lines),
        summary | {"rectified_dimensions": rectified.dimensions if rectified else None},
        lambda: figures("geometry").dimensions_figure(linear, rectified),
        outputs,
    ).saved(out, max_rank=max_rank)


def gabor(
    first: Source,
    second: Source | None = None,
    *,
    images: Source,
    stimulus_axis: int | None = None,
    out: str | Path | None = None,
) -> Analysis[geometry.GaborModel]:
    """Compare the responses with those of each neuron's best Gabor filter on the ``images``."""
    (one, two), shown = _repeats(first, second, stimulus_axis), numbers(images)
    with located(place(first, "responses")):
        linear = geometry.signal_spectrum(one, two)
    if shown.ndim == 3 and len(shown) != one.shape[1] == shown.shape[2]:  # as MATLAB stacks them
        shown = np.moveaxis(shown, 2, 0)
    with located(place(images, "images")):
        model = geometry.gabor_model(one, two, shown)
    columns = zip(("row", "column", "wavelength", "angle_deg"), model.filters.T, strict=True)
    return Analysis(
        "gabor",
        model,
        f"{_size(one)}. Gabor filters predict {model.signal_explained:.0%} of the signal, in "
        f"{model.dimensions:,} dimensions; the neurons need {linear.dimensions:,}.",
        {
            "signal_explained": model.signal_explained,
            "gabor_dimensions": model.dimensions,
            "dimensions": linear.dimensions,
        },
        lambda: figures("geometry").dimensions_figure(linear, None, model),
        {"filters": {"neuron": range(len(one)), **dict(columns)}},
    ).saved(out)


@dataclass(frozen=True)
class Spontaneous:
    pca: geometry.Components
    nmf: geometry.Components
    correlations: geometry.CorrelationSpectrum


def spontaneous(
    activity: Source,
    *,
    components: int | None = None,
    time_axis: int | None = None,
    seed: int = 0,
    out: str | Path | None = None,
) -> Analysis[Spontaneous]:
    """PCA, NMF and the correlation matrix's dimensionality, which is the default ``components``."""
    cells = traces_of(activity, time_axis).cells
    with located(place(activity, "activity")):
        cells = geometry.usable("the activity", cells, "frames")
        correlations = geometry.correlation_spectrum(cells, seed=seed)
        count = min(max(correlations.dimensions, 1), 30) if components is None else components
        pca = geometry.principal_components(cells, count, seed=seed)
        nmf = geometry.nonnegative_components(cells, count, seed=seed)
    return Analysis(
        "spontaneous",
        Spontaneous(pca, nmf, correlations),
        f"{len(cells):,} neurons, {cells.shape[1]:,} frames. The correlations of two halves of the "
        f"time have a similarity of {correlations.similarity:.2f}, and "
        f"{correlations.dimensions} reliable dimensions.\n{count} components explain "
        f"{pca.explained:.0%} of the variance by PCA, and {nmf.explained:.0%} by NMF.",
        {
            "neurons": len(cells),
            "frames": cells.shape[1],
            "dimensions": correlations.dimensions,
            "similarity": correlations.similarity,
            "components": count,
            "pca_explained": pca.explained,
            "nmf_explained": nmf.explained,
        },
        lambda: figures("geometry").spontaneous_figure(cells, pca, nmf, correlations),
        {
            "pca_loadings": pca.loadings,
            "pca_courses": pca.courses,
            "nmf_loadings": nmf.loadings,
            "nmf_courses": nmf.courses,
        },
    ).saved(out, seed=seed)


def overlap(
    first: Source,
    second: Source | None = None,
    *,
    spontaneous: Source,
    dimensions: int | None = None,
    stimulus_axis: int | None = None,
    time_axis: int | None = None,
    seed: int = 0,
    out: str | Path | None = None,
) -> Analysis[geometry.Overlap]:
    """How far the responses to stimuli lie in the subspace of the spontaneous activity."""
    one, two = _repeats(first, second, stimulus_axis)
    ongoing = traces_of(spontaneous, time_axis).cells
    with located(place(first, "responses")):
        found = geometry.subspace_overlap(one, two, ongoing, dimensions, seed=seed)
    return Analysis(
        "overlap",
        found,
        f"{found.shared_dimensions} of {len(found.cosines)} dimensions are shared. The "
        f"spontaneous ones hold {found.signal_in_spontaneous:.1%} of the stimulus signal, "
        f"against {found.chance_share:.1%} by chance.",
        vars(found).copy(),
        lambda: figures("geometry").overlap_figure(found),
        {},
    ).saved(out, seed=seed)
