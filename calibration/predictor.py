"""From the model's standard normal sites to its parameters, and from those to a latent score.

The sampler runs this on JAX arrays, and prediction on NumPy's. The last axis of every site and
parameter counts the draws.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ensemble_eval.calibration.cutpoints import BEYOND
from ensemble_eval.calibration.priors import Priors

Array = Any
Sites = Mapping[str, Array]

EFFECTS = ("task", "model", "cell", "unjudged")
"""The random effects that have an intercept and a slope on the mean vote."""
CLUSTERS = ("question", "response", "row")
"""The random effects that make labels on related rows agree beyond their votes."""
SCALES = ("judge", *EFFECTS, "severity", *CLUSTERS)
"""What has a scale of its own, which the labels adjust."""
CONTEXT = 1
"""The place in ``panel`` of the slope on the cells' differences in context."""


class Terms(NamedTuple):
    """The regression's inputs for some patterns of votes. Columns have a prior deviation of 1."""

    offset: Array
    """The latent score that the prior expects."""
    vote: Array
    unseen: Array
    """Where no judge voted: the deviation that their votes would have added, by the prior."""
    panel: Array
    """The columns of the mean vote; of the context, as it differs between cells and as they share
    it; and of the intercepts."""
    judge: Array
    """The columns of single judges and covariates."""
    group: Array
    """Patterns with the same random effects share a group."""

    def take(self, patterns: Any) -> "Terms":
        return Terms(*(column[patterns] for column in self))


class Structure(NamedTuple):
    """Which effects and cutpoints each group has."""

    member: Array
    """Groups by slots: a row of the sites of ``EFFECTS``, set end to end."""
    loading: Array
    """Groups by slots by 2: the prior deviations of that member's intercept and slope."""
    system: Array
    exposure: Array
    """The share of its system's contamination that the group has."""
    criterion: Array
    cutpoints: Array
    """Criteria by cutpoints: their prior centres."""
    raters: Array
    """Each rater's share of them all. Rater 0 has none. With no others, nothing tells a row's
    own effect from a rater's noise, and rows have no effect."""


class Lines(NamedTuple):
    """Labels, a line each, and the rows that they are on."""

    terms: Terms
    """By row."""
    cluster: Array
    """Rows by ``CLUSTERS``: the member's number, or -1 where no other line shares it. Such an
    effect is integrated out."""
    row: Array
    level: Array
    weight: Array
    rater: Array
    side: Array
    """The sign of the rater's severity: 0 for a label that is the truth as it stands."""

    @property
    def group(self) -> Array:
        return self.terms.group[self.row]


class Parameters(NamedTuple):
    panel: Array
    steepness: Array
    """The slope on the mean vote, over its prior median."""
    judge: Array
    effects: Array
    """Groups by 2: the sum of the group's random intercepts, and of its slopes."""
    contamination: Array
    """Groups by 2: the shares of labels at the lowest and the highest level whatever the votes."""
    cutpoints: Array
    severity: Array
    noise_variance: Array
    """By rater. With the next, an ordinary rater's adds up to 1."""
    cluster_variance: Array
    """By ``CLUSTERS``."""


def johnson_su(normal: Array, priors: Priors, skew: Array = 0.0) -> Array:
    """A heavy-tailed variable that, near its median of 0, is the standard normal given."""
    xp = normal.__array_namespace__()
    stretched = xp.sinh(priors.tail_weight * normal + skew) - xp.sinh(skew)
    return stretched / (priors.tail_weight * xp.cosh(skew))


def contamination(normal: Array, priors: Priors) -> Array:
    """A share that is 0 below a hurdle, and never above a half."""
    xp = normal.__array_namespace__()
    excess = priors.contamination_sd * xp.maximum(normal - priors.contamination_hurdle, 0)
    return (1 - xp.exp(-(excess**2))) / 2


def parameters(sites: Sites, structure: Structure, priors: Priors) -> Parameters:
    xp = sites["scale"].__array_namespace__()
    sd = [priors.log_effect_scale_sd if x in EFFECTS else priors.log_scale_sd for x in SCALES]
    scales = xp.exp(xp.asarray(sd, dtype=xp.float32)[:, None] * sites["scale"])
    scale = dict(zip(SCALES, scales, strict=True))
    skew = priors.slope_skew * (xp.arange(len(sites["panel"])) <= CONTEXT + 1)[:, None]
    members = xp.concat([scale[name] * johnson_su(sites[name], priors) for name in EFFECTS])
    forced = contamination(sites["contamination"], priors)

    variance = xp.stack(
        [
            (priors.cluster_sd * scale["question"]) ** 2,
            (priors.cluster_sd * scale["response"]) ** 2,
            structure.raters.sum() * scale["row"] ** 2,
        ]
    )
    total = 1 + variance.sum(axis=0)
    # Raters differ from their mean, which sets the origin and the unit of the latent score.
    severity, noise = (
        (structure.raters > 0)[:, None] * (sites[name] - structure.raters @ sites[name])
        for name in ("severity", "noise")
    )
    panel = johnson_su(sites["panel"], priors, skew)
    return Parameters(
        panel=panel,
        steepness=1 + priors.slope_sd * panel[0],
        judge=scale["judge"] * sites["judge"],
        effects=(structure.loading[..., None] * members[structure.member]).sum(axis=1),
        contamination=forced[structure.system] * structure.exposure[:, None, None],
        cutpoints=_cutpoints(sites["cutpoints"], structure.cutpoints[..., None], priors),
        severity=priors.severity_sd * scale["severity"] * severity,
        noise_variance=xp.exp(2 * priors.log_noise_sd * noise) / total,
        cluster_variance=variance / total,
    )


def _cutpoints(normal: Array, centres: Array, priors: Priors) -> Array:
    """Each gap is log-normal around that of the centres, and so is a factor on them all.

    Their mean stays where it is, since the intercept moves them all.
    """
    xp, real = normal.__array_namespace__(), centres < BEYOND
    factor = xp.exp(priors.log_scale_sd * (normal[:, :1] + normal[:, 1:]))
    widening = (centres[:, 1:] - centres[:, :-1]) * real[:, 1:] * (factor - 1)
    moved = xp.cumsum(xp.concat([0 * normal[:, :1], widening], axis=1), axis=1)
    count = xp.maximum(real.sum(axis=1, keepdims=True), 1)
    return centres + moved - (moved * real).sum(axis=1, keepdims=True) / count


def linear_predictor(found: Parameters, terms: Terms) -> Array:
    """The mean of the latent score, given the votes."""
    effects = found.effects[terms.group]
    return (
        terms.offset[:, None]
        + terms.panel @ found.panel
        + terms.judge @ found.judge
        + effects[:, 0]
        + effects[:, 1] * terms.vote[:, None]
    )


def latent_score(found: Parameters, sites: Sites, lines: Lines) -> tuple[Array, Array]:
    """The mean and the deviation of the latent score behind each label, given its clusters."""
    xp = found.panel.__array_namespace__()
    mean = linear_predictor(found, lines.terms)
    left = (lines.terms.unseen[:, None] * found.steepness) ** 2
    for number, name in enumerate(CLUSTERS):
        member = lines.cluster[:, number]
        shared, variance = (member >= 0)[:, None], found.cluster_variance[number]
        if name == "row":
            # A row's effect takes in those of the larger clusters in which it stands alone.
            variance, left = variance + left, 0.0
        mean = mean + shared * xp.sqrt(variance + 1e-12) * sites[name][member]
        left = left + ~shared * variance
    mean = mean[lines.row] - lines.side[:, None] * found.severity[lines.rater]
    return mean, xp.sqrt(left[lines.row] + found.noise_variance[lines.rater])
