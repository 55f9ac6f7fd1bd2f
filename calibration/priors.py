"""Every chosen constant that moves a figure. docs/methods.md has the equations that they enter.

Unless a field says otherwise, a mean or a standard deviation is in probits: units of the spread of
the latent score among answers that got the same votes.

Each field says where its value comes from. "Tuned" means set by hand, on the data of
``benchmarks.coverage`` and ``benchmarks.hard_cases``; ``benchmarks.ablations`` shows what the main
parts are for. "The empirical Bayes fit" was of a logistic form of the regression, on ten public
sets.
"""

from typing import NamedTuple


class Priors(NamedTuple):
    # The regression of the latent score on the votes.
    binary_slope: float = 1.15
    """Median slope on the mean vote, for each independent judge: one judge errs on an eighth of
    the answers. From the empirical Bayes fit."""
    pairwise_slope: float = 0.45
    """The same for a preference, which is harder to call than a fact. From the same fit."""
    ordinal_slope: float = 0.55
    """The same for a rating, by the judges' normal score: a correlation of about a half."""
    most_independent_judges: float = 2.2
    """Judges that agree less than so many independent ones would are noisy, not diverse. Tuned."""
    slope_sd: float = 0.6
    """Deviation of that slope, as a share of its median. Tuned."""
    slope_skew: float = 0.9
    """Judges are more often nearly perfect than worse than chance, and more often narrow the gaps
    between models than reverse them (Johnson's gamma, for both slopes). Tuned."""
    intercept_sd: float = 0.5
    """How strict or lenient a panel is. From the empirical Bayes fit."""
    contextual_sd: float = 0.3
    """Deviation of the slope on a cell's mean vote. Tuned."""
    base_rate_slope: float = 0.67
    """Mean slope on a base rate: a question's over its other samples, and in a profile a cell's.
    From the empirical Bayes fit. Without the first, pass@32 is covered three times in four."""
    judge_sd: float = 0.35
    """Scale of the slopes on single judges, abstentions and the covariates. From the same fit."""

    # Random effects.
    task_sd: float = 0.35
    """Scale of the effects of a task, a criterion, a slice and an answer type. The same fit."""
    model_sd: float = 0.31
    """Scale of a model's intercept. Tuned."""
    model_slope_sd: float = 0.16
    """Scale of the slope on the mean vote, of a model and of a cell. Tuned."""
    cell_sd: float = 0.19
    """Scale of a model's intercept on one task, criterion or slice, and of a pair's. Tuned."""
    unjudged_sd: float = 1.0
    """Scale of a cell's effect on rows that no judge voted on: any rate is then possible."""
    log_effect_scale_sd: float = 0.35
    """Each of those scales is log-normal around its value here, with this deviation. A few
    models say little about them, so it is small. Tuned."""
    log_scale_sd: float = 0.7
    """The same for the judges' slopes, the clusters, the raters and the cutpoints' gaps. Vague."""
    tail_weight: float = 0.6
    """Effects follow Johnson's SU distribution, with tails near those of Student's t with 4
    degrees of freedom, so that an exceptional model keeps its own figure."""
    tail_variance: float = 1.4
    """What those tails amount to, as a factor on a normal variance, in the planner's forecast.
    Tuned, in ``benchmarks.planning``."""
    contamination_hurdle: float = 0.9
    """A model has some labels at an end of the scale whatever the votes, if a standard normal
    exceeds this. With the next, one model in ten has a share above 2% at each end. Tuned."""
    contamination_sd: float = 0.55
    """How fast that share grows with the excess. Tuned."""
    cluster_sd: float = 0.6
    """Scale of the effects of a question and of a response, over that of the residual. Tuned."""

    # Raters.
    severity_sd: float = 0.4
    """Scale of the raters' severity. About what conala's sixteen raters show."""
    log_noise_sd: float = 0.5
    """Deviation of the log of a rater's own noise."""

    # Profiles. Spreads are in log-odds, as a profile stores them.
    profile_weight_sd: float = 1.15
    """How far an answer type changes the weight of a vote: a proof is not a guess. Vague."""
    sure: float = 0.9
    """Votes that a profile trusts more than this, as it does proofs, vary less between sets."""
    profile_labels: int = 1000
    """No data set counts for more labels than this, so that none outvotes the others."""
    usual_spread: float = 0.7
    """How far the judges' error varies between data sets. The shipped profile's pooled value."""
    unknown_spread: float = 2.0
    """For an answer type, a pattern of votes or a guess that a profile has not seen. Vague."""
    unprofiled_spread: float = 2.5
    """The spread to which the deviations above amount. A profile's, over this, scales them."""

    # The head that labels teach a judge. In log-odds, and tuned in ``benchmarks.head``.
    head_feature_sd: float = 1.2
    """How far all the features together are expected to move a vote."""
    head_intercept_sd: float = 1.0
    """How far the judge's threshold is expected to lie from the best one."""
    head_slope_sd: float = 0.5
    """Deviation of the factor on the judge's own log-odds, around 1."""
    head_least_sd: float = 0.05
    """A feature that varies less than this among the labelled rows is not magnified further."""
    head_labels: int = 5
    """A head needs this many right labels and as many wrong, and a feature this many of any."""
    head_z: float = 1.0
    """A head is used if it lowers the held-out Brier score by this many standard errors."""
    head_least_gain: float = 0.1
    """And by this share of that score."""

    # Comparisons.
    strength_sd: float = 5.0
    """Of Bradley-Terry strengths and the effects of style, in log-odds. Vague, but it keeps an
    unbeaten model finite."""
    smoothed_strength_sd: float = 50.0
    """The same in draws that pseudo-counts keep finite already. Under the other, an unbeaten
    model's interval would end at its estimate."""
    length_error_sd: float = 0.4
    """How far judges and people differ on what length is worth, or another style, in log-odds."""
    length_support: float = 0.9
    """The middle share of a pair's differences in length within which its effect is known."""

    # Repeated looks.
    usual_labels: float = 100
    """The gate's boundary is tightest up to about so many labelled questions, and a trend asks for
    fresh labels to be worth no more than so many."""
    drift_sd: float = 0.025
    """How far a judge's mean vote on answers of one kind moves in a week, over the spread of its
    votes on them: a sensitivity of 95% moves by 2.4 points in 20 weeks. Chosen to be slow."""

    # Picking labels.
    criteria_an_answer: int = 3
    """About so many of a checklist's criteria are labelled on each answer that is read. Reading is
    most of the work, but the judges' errors on one answer go together."""

    # Smoothing, and how much data is enough.
    pseudo_count: float = 0.5
    """Added at each end of a rate, as Jeffreys's prior does."""
    prior_sets: float = 4
    """A prior guess at a spread or a distribution is worth this many data sets or labels."""
    prior_rows: float = 10
    """A prior guess at a slope or a bias is worth this many rows."""
    enough_rows: int = 20
    """Fewer rows do not show that two judges are copies, or that some models answer alike."""
    copy_concordance: float = 0.9
    """Lin's concordance from which two judges are one. On the public sets different models reach
    0.83, and two prompts of one model 0.96."""
    most_levels: int = 11
    """A scale with more steps is cut into about this many bins, at the labels' quantiles."""
    false_alarms: float = 0.005
    """How often a test may wrongly find a judge reversed, or the labels not a random sample."""


PRIORS = Priors()
