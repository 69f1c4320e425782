"""What a folder's name says by itself, whatever lies beside it."""

import re
from functools import lru_cache

from ncd.datasets.clips import TEST, TRAIN, VALIDATION
from ncd.datasets.names import IGNORED, folded, means_no_class, words

# These add nothing to a name, as in `Unlabeled_videos` and `train set`.
_FILLERS = {"all", "clip", "clips", "data", "dataset", "datasets", "files", "footage", "recordings", "set", "split"}
_FILLERS |= {"video", "videos", "vids"}
_VERSIONS = {"copy", "extra", "external", "final", "fold", "my", "new", "old", "unseen", "v"}
_SUBSETS = {
    **dict.fromkeys(["train", "training"], TRAIN),
    **dict.fromkeys(["test", "testing", "heldout", "holdout"], TEST),
    **dict.fromkeys(["val", "valid", "validation", "eval", "evaluation"], VALIDATION),
}
_UNLABELLED = re.compile(r"(un|non|not|notyet)labell?ed|(no|without)labels?$")
_UNSORTED = re.compile(
    r"(new)?(unknowns?(actions?|class|classes)?|(un|not)(sorted|classified|categori[sz]ed|annotated|tagged|assigned)"
    r"|to(label|sort|annotate|classify|do)|tobe(labell?ed|sorted|annotated|classified)|needs?label(s|l?ing)"
    r"|inbox|incoming)"
)
_CONTAINER = re.compile(r"|labell?ed|annotated|classes|actions|activities|exports?|raw|dcim|(ucf|j?hmdb|ixmas).*")
_SUBJECT = re.compile(r"(subject|subj|sub|participant|person|actor|patient) ?\d+")
_CAMERA = re.compile(r"(cam|camera|view) ?\d+")
_SESSION = re.compile(
    r"(day|week|session|ses|batch|recording) \d+|(19|20)\d\d ?[01]\d ?[0-3]\d( \d+)*|\d\d? \d\d? 20\d\d"
    r"|\d{3} (gopro|apple|canon|media|andro)|v .+ \d\d"
)
_NUMBERED = re.compile(r"(s|p|g|clip|video|vid|seq|sequence|take|trial|run|rec|part|sample|scene|set) \d+")
# Only elementary actions belong here. A family of them, such as `dance`, may well hold a folder for each class.
_ACTIONS = (  # noqa: SIM905
    "bend bite blink bow carry catch chew clap climb cough crawl crouch cut dig dive dribble drink drop eat fall "
    "fight groom hit hop hug idle jog jump kick kiss kneel laugh lean lick lie lift lunge lying nod open close pick "
    "point pour pull pullup punch push pushup reach read rear rest run scratch shake sit situp skip sleep smile smoke "
    "sneeze sniff squat stand stir stretch stumble talk throw turn walk wash wave wipe write yawn "
    "normal abnormal violence"
).split()
_PARTICLES = {"up", "ups", "down", "no", "non", "not", "and"}
_ACTION = re.compile("|".join(f"{word}(s|{word[-1]}?ing)?|{word.removesuffix('e')}ing" for word in _ACTIONS))


def _essence(name: str) -> str:
    return "".join(word for word in words(name) if word not in _FILLERS and not word.isdecimal())


@lru_cache(maxsize=1024)
def subset_named(name: str) -> str | None:
    plain = (word for word in words(name) if word not in _FILLERS | _VERSIONS and not word.isdecimal())
    return _SUBSETS.get("".join(plain))


def says_unlabelled(name: str) -> bool:
    return bool(_UNLABELLED.search("".join(words(name))) or _UNLABELLED.search(_essence(name)))


def says_unsorted(name: str) -> bool:
    """Such a folder is never a class, but may be a part of one."""
    return means_no_class(name) or folded(name) == IGNORED or bool(_UNSORTED.fullmatch(_essence(name)))


def is_container(name: str) -> bool:
    """Whether it names a collection, a day or a session, and so says nothing of what its videos show."""
    # Alone, `set` and `split` are as likely to be actions.
    has_letters = any(not word.isdecimal() and word not in ("set", "split") for word in words(name))
    is_collection = has_letters and _CONTAINER.fullmatch(_essence(name)) and not is_numbered(name)
    return bool(is_collection or _SESSION.fullmatch(" ".join(words(name))))


def is_subject(name: str) -> bool:
    return bool(_SUBJECT.fullmatch(" ".join(words(name))))


def is_camera(name: str) -> bool:
    return bool(_CAMERA.fullmatch(" ".join(words(name))))


def is_numbered(name: str) -> bool:
    """Like `take3` or `s01`, which is a class only if no other folder on the way can be."""
    return bool(_NUMBERED.fullmatch(" ".join(words(name))))


def is_action(name: str) -> bool:
    parts = [word for word in words(name) if word not in _PARTICLES and not word.isdecimal()]
    return bool(parts) and all(map(_ACTION.fullmatch, parts))
