from collections import Counter

import pytest

from ncd.datasets.layouts import list_clips
from ncd.datasets.scan import annotate
from ncd.datasets.settings import SplitParams
from ncd.datasets.split import assign_roles
from ncd.methods import IMPORT_PATHS
from ncd.video.files import Contents
from ncd.workflow.check import check_settings
from ncd.workflow.params import ParamsFile
from ncd.workflow.studies.definition import builtin_studies, presets
from ncd.workflow.studies.run import check_experiments

PUBLIC_DATA_OF = {"ucf10": "ucf10", "ixmas": "ixmas", "views_ixmas": "ixmas", "scratch_ixmas": "ixmas"}
PUBLIC_DATA_OF |= {"jhmdb": "jhmdb", "biisc": "biisc"}


def check_sections(plan):
    for experiment in plan.experiments:
        check_settings(ParamsFile(sections=plan.params_of(experiment)))


@pytest.mark.parametrize("name", builtin_studies())
def test_a_study_gives_valid_params(plan_of, name):
    plan = plan_of(name)
    (check_sections if name in PUBLIC_DATA_OF else check_experiments)(plan)


@pytest.mark.parametrize("name", PUBLIC_DATA_OF)
def test_a_study_fits_its_public_data(plan_of, public_data, name):
    check_experiments(plan_of(name, f"data.root={public_data / PUBLIC_DATA_OF[name]}"))


@pytest.mark.parametrize("name", presets())
def test_a_preset_gives_valid_params(plan_of, name):
    check_sections(plan_of("tsne", preset=name))


@pytest.mark.parametrize("name", ["ucf10", "ixmas"])
def test_a_benchmark_runs_every_method_in_five_experiments(plan_of, name):
    plan = plan_of(name)
    assert [set(experiment.methods) for experiment in plan.experiments] == [set(IMPORT_PATHS)] * 5


@pytest.fixture
def roles_of(monkeypatch, plan_of):
    """A preset's split of these paths, which stand in for the videos."""

    def assign(preset, root, paths):
        plan = plan_of("methods", preset=preset)
        monkeypatch.setattr("ncd.datasets.layouts.walk_folder", lambda _: Contents(paths))
        clips = [annotate(clip.path, clip.path, [clip]) for clip in list_clips(root)]
        return assign_roles(clips, SplitParams.model_validate(plan.params_of(plan.experiments[0])["split"]))

    return assign


def ucf101_list(public_data, subset):
    lines = (public_data / f"ucf10/ucfTrainTestlist/{subset}list01.txt").read_text().splitlines()
    return [line.split()[0] for line in lines]


def keys(clips):
    return {clip.key for clip in clips}


def class_counts(roles):
    return len({clip.label for clip in roles.training} - roles.hidden), len(roles.hidden)


def test_nev_ncd_on_ucf101_balances_the_novel_classes_of_the_official_split(public_data, roles_of):
    train, test = ucf101_list(public_data, "train"), ucf101_list(public_data, "test")
    roles = roles_of("nev_ncd_ucf101", public_data / "ucf10", train + test)
    assert class_counts(roles) == (91, 10)
    assert keys(roles.held_out) == set(test) and keys(roles.training) < set(train)
    official, kept = Counter(path.split("/")[0] for path in train), Counter(clip.label for clip in roles.training)
    assert kept == dict(official) | dict.fromkeys(roles.hidden, min(official[name] for name in roles.hidden))


def test_podn_on_ucf101(public_data, roles_of):
    train, test = ucf101_list(public_data, "train"), ucf101_list(public_data, "test")
    roles = roles_of("podn_ucf101", public_data / "ucf10", train + test)
    assert (class_counts(roles), keys(roles.training), keys(roles.held_out)) == ((50, 51), set(train), set(test))


def test_podn_on_hmdb51(public_data, roles_of):
    marks = {
        f"{path.name.removesuffix('_test_split1.txt')}/{name}": mark
        for path in (public_data / "lists").glob("*/*_test_split1.txt")
        for name, mark in map(str.split, path.read_text().splitlines())
    }
    roles = roles_of("podn_hmdb51", public_data / "lists", list(marks))
    train, test = ({path for path in marks if marks[path] == mark} for mark in "12")
    assert (class_counts(roles), keys(roles.training), keys(roles.held_out)) == ((25, 26), train, test)


def test_podn_on_ucf11(public_data, roles_of, tmp_path):
    roles = roles_of("podn_ucf11", tmp_path, (public_data / "lists/ucf11_paths.txt").read_text().splitlines())
    assert (class_counts(roles), len(roles.training) + len(roles.held_out)) == ((6, 5), 1600)


def test_podn_on_a_dataset_shaped_like_ucf50(roles_of, tmp_path):
    paths = [f"Act{kind}/v_Act{kind}_g{group:02}_c01.avi" for kind in range(50) for group in range(1, 26)]
    roles = roles_of("podn_ucf50", tmp_path, paths)
    assert (class_counts(roles), len(roles.held_out)) == ((25, 25), 50 * 7)
