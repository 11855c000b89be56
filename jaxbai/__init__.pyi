from . import attack as attack
from . import bai as bai
from . import dueling as dueling
from . import live as live
from . import plot as plot
from .attack.saved import Learned as Learned
from .audits.auditing import audit as audit
from .core.checks import InputError as InputError
from .core.records import record as record
from .data.battles import Battles as Battles
from .data.matrices import MatrixFile as MatrixFile
from .data.pkis2 import Pkis2 as Pkis2
from .data.preflib import PrefLib as PrefLib
from .data.rewards import Table as Table
from .data.views import describe as describe
from .data.views import picks as picks
from .sweep.attacks import train as train
from .sweep.cache import cache_compilations as cache_compilations
from .sweep.exports import export as export
from .sweep.games import register as register
from .sweep.runner import Sweep as Sweep
from .sweep.runner import run as run
from .sweep.spec import run_spec as run_spec
from .sweep.stored import load as load
from .sweep.stored import summarise as summarise
from .sweep.tuning import tune as tune

__version__: str
