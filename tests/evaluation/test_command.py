import json
import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from typer.testing import CliRunner

from app.cli.main import cli
from app.evaluation import results as evaluation
from app.evaluation.tables import percent
from models.errors import BadInput
from tests.evaluation.packs import made_up_pack

HOSTILE = "<img src=x onerror=alert(1)>"
ODD_CHANNEL = "[/b]$\\x$<b>"


def run(pack, folder, *options):
    pack.save(folder / "pack.npz")
    arguments = ["evaluate", str(folder / "pack.npz"), "--trials", "2", *map(str, options)]
    return CliRunner().invoke(cli, arguments, catch_exceptions=False).stdout


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text.append(data)


def test_the_table_and_the_json_agree(tmp_path):
    pack = made_up_pack(strangers=30)
    results = json.loads(run(pack, tmp_path, "--json"))
    shown = run(pack, tmp_path)

    assert len(results["methods"]) == 2 + 9 + 4
    assert results["notes"] == []
    for name, figures in results["methods"].items():
        cells = re.search(rf"^{name} +(\S+) +(\S+) +(\S+) +(\S+) ±", shown, re.MULTILINE).groups()
        expected = figures["rank1"], figures["mean_ap"], figures["tar"], figures["fnir"]["mean"]
        assert list(map(float, cells)) == pytest.approx([100 * x for x in expected], abs=0.051)
    assert results["methods"]["z-score"]["tar"] > results["methods"]["only-face"]["tar"]
    assert set(results["service"]) == {"paper", "default"}


def test_the_report_stands_alone_and_names_stay_text(tmp_path):
    pack = made_up_pack(strangers=30, noise={"face": 0.8, ODD_CHANNEL: 1.1})
    names = np.where(pack.identity == "badge-000", HOSTILE, pack.identity)
    pack = type(pack)(names, pack.split, pack.embeddings)
    assert f"only-{ODD_CHANNEL}" in run(pack, tmp_path, "--report", tmp_path / "report.html")

    page = Page((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert {HOSTILE, f"only-{ODD_CHANNEL}", "DET curves", "Weights per identity"} <= set(page.text)
    assert not {tag for tag, _ in page.tags} & {"script", "link", "b"}
    sources = [attributes["src"] for _, attributes in page.tags if "src" in attributes]
    assert [source[:18] for source in sources] == ["data:image/svg+xml"] * 2


def test_every_study_gives_its_table(tmp_path, monkeypatch):
    monkeypatch.setattr(evaluation.studies.permutation, "__defaults__", (3,))
    monkeypatch.setattr(evaluation.studies.exemplar_counts, "__defaults__", (2,))
    monkeypatch.setattr(evaluation.enrichment.enrichment, "__defaults__", (1,))
    monkeypatch.setattr(evaluation.enrichment.badge_study, "__defaults__", (1,))
    shown = run(made_up_pack(queries=2), tmp_path, "--studies", "--method", "paper")
    for row in ("equal weights", "shuffled", "3", "0.75", "margin", "without face"):
        assert re.search(rf"^{row} .* \d+\.\d", shown, re.MULTILINE), row
    for row in ("AUC", "LDA", "qme", "default-worth", "geometric mean", "reciprocal ranks"):
        assert re.search(rf"^{row} .* \d+\.\d ±", shown, re.MULTILINE), row


def test_methods_learn_from_another_pack_unless_it_shares_people_or_lacks_channels(tmp_path):
    def learn_from(teachers):
        teachers.save(tmp_path / "others.npz")
        options = ["--learn-from", tmp_path / "others.npz", "--method", "paper-qme", "--json"]
        return json.loads(run(made_up_pack(), tmp_path, *options))["methods"]

    others = made_up_pack(seed=1)
    with pytest.raises(BadInput, match="shares 45 identities"):
        learn_from(others)
    others = replace(others, identity=np.char.add("other-", others.identity))
    assert learn_from(others)["paper-qme"]["rank1"] > 0.9
    with pytest.raises(BadInput, match=r"has the channels face \(24\)\. It needs"):
        learn_from(replace(others, embeddings={"face": others.embeddings["face"]}))


def test_qme_is_left_out_with_advice_until_a_face_is_named(tmp_path):
    pack = made_up_pack(noise={"adaface": 0.8, "cal": 1.1})
    options = ["--method", "mean", "--study", "query-fusion", "--json"]
    without = json.loads(run(pack, tmp_path, *options))
    assert "fusion-agent" in without["query_fusion"] and "qme" not in without["query_fusion"]
    assert any("--face" in note for note in without["notes"])
    assert "qme" in json.loads(run(pack, tmp_path, *options, "--face", "adaface"))["query_fusion"]


def test_a_small_pack_gives_what_it_can_and_says_why_not_more(tmp_path):
    pack = made_up_pack(people=5, strangers=0)
    results = json.loads(run(pack, tmp_path, "--json", "--report", tmp_path / "report.html"))
    assert "z-score" in results["methods"]
    assert "default" in results["methods"]
    assert "paper" not in results["methods"]
    assert "only 4 non-mated queries" in results["notes"][0]
    assert any("'paper' cannot be calibrated on 4 identities" in each for each in results["notes"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--method", "best"], "only-face.*got 'best'"),
        (["--method", "qme"], "--learn-from, or use --study query-fusion"),
        (["--face", "iris"], "face, body, but not 'iris'"),
        (["--supporting", "gait"], "face, body, but not 'gait'"),
        (["--study", "badge", "--badge-channel", "iris"], "not 'iris'"),
        (["--max-age", "gait=60"], "face, body, but not 'gait'"),
        (["--max-age", "body"], "CHANNEL=SECONDS"),
        (["--max-age", "body=-1"], "0 seconds or more"),
        (["--target-fpir", "5"], "between 0 and 1"),
        (["--report", "absent/report.html"], "in a folder"),
    ],
)
def test_a_wrong_option_is_refused(tmp_path, options, message):
    with pytest.raises(BadInput, match=message):
        run(made_up_pack(), tmp_path, *options)


@pytest.mark.parametrize(("label", "value"), [("seconds", "noon"), ("track_id", np.nan)])
def test_a_label_that_cannot_drive_a_stream_is_refused_only_for_one(tmp_path, label, value):
    pack = made_up_pack()
    pack.labels[label] = np.full(len(pack), value)
    assert "mean" in run(pack, tmp_path, "--method", "mean")
    with pytest.raises(BadInput, match=f"'{label}' should hold"):
        run(pack, tmp_path, "--study", "enrichment")


def test_a_pack_without_a_mated_query_is_refused(tmp_path):
    with pytest.raises(BadInput, match="has 30 and 0"):
        run(made_up_pack(queries=0), tmp_path)


def test_what_was_not_measured_is_a_dash():
    assert percent(float("nan")) == "–"
