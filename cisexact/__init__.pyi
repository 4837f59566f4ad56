from .algebra.symbolic import parse as parse
from .analysis.moments import (
    Comparison as Comparison,
    Moments as Moments,
    compare as compare,
    moments as moments,
    variance as variance,
)
from .analysis.paths import Paths as Paths, paths as paths
from .analysis.setting import Unanswered as Unanswered
from .errors import (
    CisexactError as CisexactError,
    CoverageWarning as CoverageWarning,
    InputError as InputError,
    LimitError as LimitError,
    NoAnswerError as NoAnswerError,
)
from .estimators.episode import Episode as Episode
from .model.catalog import catalog as catalog, init as init
from .model.loading import load as load
from .model.model import Model as Model

__version__: str
