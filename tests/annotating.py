"""Small files of BORIS and ELAN."""

import json

import pympi

WALK_AND_FALL = [(0, "walk"), (4, "fall"), (10, "walk")]


def observation(videos, events=WALK_AND_FALL):
    """Each event is a time, a behavior and perhaps a subject. Each video lasts a minute."""
    return {
        "type": "MEDIA",
        "file": {"1": videos, "2": []},
        "time offset": 0,
        "media_info": {"length": dict.fromkeys(videos, 60)},
        "events": [[seconds, "".join(subject), behavior, "", ""] for seconds, behavior, *subject in events],
    }


def write_boris(path, description="", **observations):
    kinds = {"walk": "State event", "sit": "State event", "fall": "Point event"}
    behaviors = {str(at): {"code": code, "type": kind} for at, (code, kind) in enumerate(kinds.items())}
    project = {"project_description": description, "behaviors_conf": behaviors, "observations": observations}
    path.write_text(json.dumps(project))


def write_elan(path, url, tiers, origin=None, author="ann", notes=()):
    """Each of the `notes` refers to the first tier's annotation at its time."""
    document = pympi.Eaf(author=author)
    document.add_linked_file(url, mimetype="video/mp4", time_origin=origin)
    document.add_linked_file("sound.wav")
    for tier, annotations in tiers.items():
        document.add_tier(tier)
        for annotation in annotations:
            document.add_annotation(tier, *annotation)
    document.add_linguistic_type("note", "Symbolic_Association", timealignable=False)
    document.add_tier("notes", "note", parent=next(iter(tiers)))
    for milliseconds, text in notes:
        document.add_ref_annotation("notes", next(iter(tiers)), milliseconds, text)
    document.to_file(str(path))
