"""The public names of the library."""

from .core.settings import setting as setting
from .errors import InputError as InputError
from .errors import NcdError as NcdError
from .features.settings import Recipe as Recipe
from .features.steps.recordings import embed_recordings as embed_recordings
from .features.steps.table import Steps as Steps
from .features.table import Features as Features
from .features.videos import embed as embed
from .flow.api import tvl1 as tvl1
from .methods.base import Method as Method
from .methods.discovery.base import Discovery as Discovery
from .methods.discovery.baselines import Contrastive as Contrastive
from .methods.discovery.baselines import KMeans as KMeans
from .methods.discovery.baselines import SupCon as SupCon
from .methods.discovery.baselines import Supervised as Supervised
from .methods.discovery.consensus import Consensus as Consensus
from .methods.discovery.consensus import Spectral as Spectral
from .methods.discovery.nev_ncd import NevNcd as NevNcd
from .methods.discovery.simgcd import SimGcd as SimGcd
from .methods.discovery.uno import Uno as Uno
from .methods.discovery.uno import UnoSingle as UnoSingle
from .methods.open_set.base import Detector as Detector
from .methods.open_set.baselines import ClassMean as ClassMean
from .methods.open_set.baselines import ClosedSet as ClosedSet
from .methods.open_set.baselines import Energy as Energy
from .methods.open_set.baselines import MaxLogit as MaxLogit
from .methods.open_set.baselines import MaxSoftmax as MaxSoftmax
from .methods.open_set.baselines import Neighbours as Neighbours
from .methods.open_set.margin import Margin as Margin
from .methods.open_set.odn import Odn as Odn
from .methods.open_set.openmax import OpenMax as OpenMax
from .methods.open_set.podn import Podn as Podn
from .methods.open_world.model import OpenWorld as OpenWorld
from .methods.timeline.model import TimelineModel as TimelineModel
from .prediction.predictor import Predictor as Predictor
from .training.data import TrainingSet as TrainingSet
from .video.process import VideoError as VideoError

__version__: str
LOADED_AT_NS: int
