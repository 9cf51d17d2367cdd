import pytest

from models.curve import shipped_curve
from models.errors import SetupError
from models.pool_file import read_detectors, read_pool_file

FACE = '[channels.face]\nbackbone = "external"\ndim = 128\n'


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "pool.toml").write_bytes(text.encode(encoding))
    return read_pool_file(tmp_path / "pool.toml")


def test_the_default_pool():
    assert [(spec.name, spec.choices) for spec in read_pool_file(None)] == [
        ("face", ("sface", "dlib")),
        ("body", ("reid",)),
        ("stfer", ("stfer",)),
        ("gait", ("gei",)),
    ]


def test_a_file_as_notepad_saves_it(tmp_path):
    (spec,) = read(tmp_path, (FACE + "floor = 0.95\n").replace("\n", "\r\n"), "utf-8-sig")
    assert (spec.name, spec.external, spec.dim, spec.floor) == ("face", True, 128, 0.95)


def test_weights_may_lie_beside_the_file(tmp_path):
    (tmp_path / "a.onnx").touch()
    (spec,) = read(tmp_path, '[channels.body]\nbackbone = "reid"\nweights = "a.onnx"\nmax_age = 9')
    assert (spec.weights, spec.max_age) == (str(tmp_path / "a.onnx"), 9)


def test_detectors_are_one_name_or_a_list_and_their_weights_may_lie_beside_the_file(tmp_path):
    (tmp_path / "a.onnx").touch()
    table = '[detectors]\npeople = "yolox"\nfaces = ["dlib", "yunet"]\nyolox.weights = "a.onnx"\n'
    assert len(read(tmp_path, table + FACE)) == 1
    spec = read_detectors(tmp_path / "pool.toml")
    assert (spec.people_for(["sface"]), spec.faces) == (("yolox",), ("dlib", "yunet"))
    assert spec.yolox.weights == str(tmp_path / "a.onnx")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "at least one table"),
        ("[channels.face", "not valid TOML"),
        (FACE.replace("channels", "channel"), "'channel' is not known"),
        ("[channels]\nface = 1", "'face' should be a table"),
        ("[channels.face]\ndim = 4", "`backbone` is missing"),
        (FACE.replace("external", "facenet"), "one of sface, dlib.*not 'facenet'"),
        (FACE.replace("dim = 128", ""), "needs `dim`"),
        (FACE.replace("128", "true"), "`dim` should be a valid integer"),
        (FACE.replace("face", '"my face"'), "a name is a letter"),
        (FACE + "floor = 95", "`floor` should be less than or equal to 1, not 95"),
        (FACE + "floor = nan", "`floor` should be a finite number"),
        (FACE + 'kind = "head"', "`kind` should be 'face', 'body', 'gait' or 'other', not 'head'"),
        (FACE + "curve = true", "`curve` should be a file's name in quotes"),
        (FACE + 'curve = "absent.json"', r"absent\.json.*cannot be read"),
        (FACE + "flor = 0.9", "`flor` is not one of"),
        (FACE + "self = 1", "`self` is not one of"),
        (FACE + 'weights = "a"', "loads nothing"),
        (FACE + 'fallbacks = ["dlib"]', "cannot have or be a fallback"),
        ("detectors = 1\n" + FACE, "should be tables"),
        (FACE + '[detectors]\nyolox = "a.onnx"', "should be tables"),
        (FACE + '[detectors]\npeople = ["yolov8"]', "`people` should be 'yolox' or 'detr', not"),
        (FACE + "[detectors]\npeople = false", "`people` should be a list, not False"),
        (FACE + "[detectors]\nfaces = []", "`faces` should name at least one"),
        (FACE + "[detectors]\nperson = []", "`person` is not one of faces, people, yolox"),
        (FACE + '[detectors.yolox]\norder = "grb"', r"detectors\.yolox.*'rgb' or 'bgr', not 'grb'"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(SetupError, match=message):
        read(tmp_path, text)


def test_an_unreadable_file_is_named(tmp_path):
    with pytest.raises(SetupError, match="save it again as UTF-8"):
        read(tmp_path, FACE, "utf-16")
    with pytest.raises(SetupError, match=r"absent\.toml.*cannot be read"):
        read_pool_file(tmp_path / "absent.toml")


def test_a_curve_is_a_shipped_name_or_a_path_from_the_file(tmp_path):
    (tmp_path / "curves").mkdir()
    (tmp_path / "curves" / "own.json").write_bytes(shipped_curve("dlib").to_json())
    for name, expected in (("sface", "sface"), ("curves/own.json", "dlib")):
        (spec,) = read(tmp_path, FACE + f'curve = "{name}"')
        assert spec.curve == shipped_curve(expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:200], "Invalid JSON"),
        (lambda text: text.replace('"people"', '"persons"'), "persons|people"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "format"),
        (lambda text: text.replace('"rates": [', '"rates": [0.001,'), "rates.*falling"),
    ],
)
def test_a_damaged_curve_is_named(tmp_path, change, message):
    (tmp_path / "own.json").write_text(change(shipped_curve("dlib").to_json().decode()))
    with pytest.raises(SetupError, match=rf"own\.json cannot be used: .*({message}).*dprime curve"):
        read(tmp_path, FACE + 'curve = "own.json"')
