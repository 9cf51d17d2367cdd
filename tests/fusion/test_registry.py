import shutil
import subprocess
import sys

from tests.servers import ROOT

EVEN = """
import numpy as np
from app.fusion.paper import Paper

class Even(Paper):
    def weigh(self, people, prepared):
        dprimes, weights = super().weigh(people, prepared)
        return dprimes, np.full_like(weights, 0.5)
"""

USE_IT = """
from pathlib import Path
from app.evaluation.results import Plan, evaluate
from app.evaluation.samples import Split
from tests.evaluation.packs import made_up_pack
from tests.service.crowd import Crowd
from tests.service.site import Site

crowd = Crowd()
with crowd.enrol_in(Site(Path.cwd(), method="even")):
    pass
with Site(Path.cwd(), method="even") as restarted:
    print(restarted.get("/profiles")["method"], restarted.identify(crowd.sample(7))["identity"])
results = evaluate(Split.of(made_up_pack()), Plan(["even"], trials=1))
print(results.weights["even"]["badge-000"], results.methods["even"].rank1 > 0.9)
"""


def test_one_file_and_its_name_add_a_method_to_the_service_and_the_evaluation(tmp_path):
    for package in (ROOT / "app", ROOT / "client" / "dprime_client"):
        shutil.copytree(package, tmp_path / package.name)
    (tmp_path / "app/fusion/even.py").write_text(EVEN)
    contract = tmp_path / "dprime_client/contract/threshold.py"
    contract.write_bytes(contract.read_bytes().replace(b'"paper"]', b'"paper", "even"]'))

    script = f"import sys; sys.path.insert(1, {str(ROOT)!r})\n{USE_IT}"
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    expected = ["even badge-7", "{'face': 0.5, 'body': 0.5} True"]
    assert done.stdout.splitlines() == expected, done.stderr
