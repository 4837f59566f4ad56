from .algebra.balls.enclosure import Enclosure as Enclosure
from .algebra.expressions.symbolic import parse as parse
from .algebra.numbers.algebraic import Algebraic as Algebraic
from .algebra.sequences.closed_form_sympy import T as T
from .analysis.auditing.assertion import assert_estimator as assert_estimator
from .analysis.auditing.audit import Audit as Audit, audit as audit
from .analysis.auditing.cases import battery as battery
from .analysis.auditing.sampling import Sample as Sample, sample as sample
from .analysis.explaining.efficiency import EfficiencyBounds as EfficiencyBounds, efficiency_bounds as efficiency_bounds
from .analysis.explaining.explain import Explanation as Explanation, explain as explain
from .analysis.explaining.paths import Paths as Paths, paths as paths
from .analysis.explaining.total_variance import TotalVariance as TotalVariance, total_variance as total_variance
from .analysis.horizon.formula import formula as formula, formulas as formulas
from .analysis.horizon.formula_results import Formula as Formula, Formulas as Formulas
from .analysis.horizon.growth import Growth as Growth, growth as growth
from .analysis.horizon.orders import EstimatorGrowth as EstimatorGrowth
from .analysis.horizon.phases.diagram import Phases as Phases
from .analysis.moments.asymptotic import (
    AsymptoticComparison as AsymptoticComparison,
    AsymptoticMoments as AsymptoticMoments,
)
from .analysis.moments.covariance import covariance as covariance
from .analysis.moments.enclosures import EnclosedComparison as EnclosedComparison, EnclosedMoments as EnclosedMoments
from .analysis.moments.exact import Comparison as Comparison, Moments as Moments
from .analysis.moments.limit_results import Limit as Limit, Limits as Limits
from .analysis.moments.variance import compare as compare, moments as moments, variance as variance
from .analysis.planning.advice import Advice as Advice, advise as advise
from .analysis.planning.behavior import BestBehavior as BestBehavior, best_behavior as best_behavior
from .analysis.setting import Unanswered as Unanswered
from .claims.certificates import Verification as Verification, certificate as certificate, verify as verify
from .claims.checking.assertions import assert_holds as assert_holds
from .claims.checking.check import Check as Check, check as check
from .claims.claim import (
    Bound as Bound,
    Claim as Claim,
    Finding as Finding,
    Hypothesis as Hypothesis,
    Outcome as Outcome,
)
from .claims.facts import Facts as Facts
from .claims.proofs.optimize import Optimum as Optimum, optimize as optimize
from .claims.proofs.proof import Proof as Proof
from .claims.proofs.prove import prove as prove
from .claims.registry import theorems as theorems
from .claims.searching.search import Search as Search, search as search
from .errors import (
    CisexactError as CisexactError,
    CoverageWarning as CoverageWarning,
    IgnoredOptionWarning as IgnoredOptionWarning,
    InputError as InputError,
    LimitError as LimitError,
    NoAnswerError as NoAnswerError,
    TimeLimitError as TimeLimitError,
)
from .estimators.builtin.approximate import asis as asis
from .estimators.builtin.clipped import clip as clip, tis as tis
from .estimators.builtin.conditional import (
    conditional_is as conditional_is,
    extended_conditional_is as extended_conditional_is,
)
from .estimators.builtin.doubly_robust import dr as dr, drl as drl
from .estimators.builtin.normalized import wdr as wdr
from .estimators.episode import Episode as Episode
from .estimators.estimator import Estimator as Estimator
from .estimators.forms import (
    Batch as Batch,
    Recurrence as Recurrence,
    Scaled as Scaled,
    Statistic as Statistic,
    Step as Step,
)
from .estimators.gradients.gradient import gradient as gradient
from .estimators.settings import setting as setting
from .model.arrays.array_model import ArrayModel as ArrayModel
from .model.catalog import catalog as catalog, init as init
from .model.loading import load as load
from .model.loading.arrays import from_arrays as from_arrays
from .model.loading.environments import from_gymnasium as from_gymnasium
from .model.loading.table import from_table as from_table
from .model.model import Model as Model
from .render.exports.latex import latex_proof as latex_proof
from .render.exports.script import python_script as python_script
from .render.plots import plot as plot
from .render.report import report as report

__version__: str
