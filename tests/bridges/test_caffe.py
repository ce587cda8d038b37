"""`loadcaffe` on files that are encoded here, field by field, without its schema."""

import numpy as np
import pytest
from support import th

import mkltorch_lua as mt

torch = pytest.importorskip("torch")
F = torch.nn.functional

# The field of each part of a layer in the first and second generations, and the types' numbers.
PLACES = {
    "name": (4, 1),
    "blobs": (6, 7),
    "convolution": (10, 106),
    "dropout": (12, 108),
    "product": (17, 117),
    "lrn": (18, 118),
    "pooling": (19, 121),
}
TYPES = {"Convolution": 4, "Data": 5, "Dropout": 6, "InnerProduct": 14, "LRN": 15, "Pooling": 17}
TYPES |= {"ReLU": 18, "Softmax": 20}


def varint(number):
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number // 128)


def field(number, value):
    if isinstance(value, dict):
        value = b"".join(field(*item) for item in value.items())
    if isinstance(value, float):
        return varint(number * 8 + 5) + np.float32(value).tobytes()
    if isinstance(value, int):
        return varint(number * 8) + varint(value)
    return varint(number * 8 + 2) + varint(len(value)) + value


def layer(generation, name, kind, *arrays, **settings):
    def at(part, value):
        return field(PLACES[part][generation - 1], value)

    body = at("name", name.encode())
    body += field(5, TYPES[kind]) if generation == 1 else field(2, kind.encode())
    for array in arrays:
        old = dict(enumerate([1] * (4 - array.ndim) + list(array.shape), 1))
        sizes = old if generation == 1 else {7: {1: b"".join(map(varint, array.shape))}}
        body += at("blobs", sizes | {5: array.tobytes()})
    body += b"".join(at(*item) for item in settings.items())
    return field(2 if generation == 1 else 100, body)


def random(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


W1, B1, W2, B2 = random(4, 3, 3, 3), random(4), random(6, 2, 1, 1), random(6)
W3, B3, IMAGES = random(5, 54), random(5), random(2, 3, 6, 6)


def network(g):
    return b"".join(
        [
            layer(g, "data", "Data"),
            layer(g, "conv1", "Convolution", W1, B1, convolution={1: 4, 3: 1, 4: 3}),
            layer(g, "relu1", "ReLU"),
            layer(g, "norm1", "LRN", lrn={1: 3, 2: 0.5}),
            layer(g, "pool1", "Pooling", pooling={2: 3, 3: 2}),
            layer(g, "conv2", "Convolution", W2, B2, convolution={1: 6, 4: 1, 5: 2}),
            layer(g, "fc", "InnerProduct", W3, B3, product={1: 5}),
            layer(g, "drop", "Dropout", dropout={1: 0.25}),
            layer(g, "prob", "Softmax"),
        ]
    )


def scores():
    x, w1, b1, w2, b2, w3, b3 = map(torch.tensor, (IMAGES, W1, B1, W2, B2, W3, B3))
    x = F.local_response_norm(F.conv2d(x, w1, b1, padding=1).relu(), 3, 0.5)
    x = F.conv2d(F.max_pool2d(x, 3, 2, ceil_mode=True), w2, b2, groups=2)
    return F.linear(x.flatten(1), w3, b3)


@pytest.fixture
def save(tmp_path):
    def write(model, text=""):
        paths = tmp_path / "my nét.prototxt", tmp_path / "my nét.caffemodel"
        paths[0].write_bytes(text.encode())
        paths[1].write_bytes(model)
        return [str(path) for path in paths]

    return write


@pytest.fixture(scope="module")
def load():
    with mt.Runtime(cuda_on_cpu=True) as runtime:
        yield runtime.require("loadcaffe").load


@pytest.mark.parametrize("backend", ["nn", "cudnn", "ccn2"])
@pytest.mark.parametrize("generation", [1, 2])
def test_the_network_equals_pytorchs(load, save, generation, backend):
    net = load(*save(network(generation)), backend).float()
    net.evaluate()
    # loadcaffe ends a network of the second generation before its softmax.
    wanted = scores().softmax(1) if generation == 1 else scores()
    np.testing.assert_allclose(net.forward(IMAGES), wanted, rtol=1e-3, atol=1e-4)


def test_the_printed_lines_names_and_script(save, tmp_path):
    prototxt, model = save(network(1))
    code = (
        f"for _, m in ipairs(loadcaffe.load('{prototxt}', '{model}').modules) do print(m.name) end"
    )
    assert th("-l", "loadcaffe", "-e", code).stdout.replace("\t", "").splitlines() == [
        f"Successfully loaded {model}",
        "MODULE data UNDEFINED",
        "warning: module 'data [type 5]' not found",
        *["conv1: 4 3 3 3", "conv2: 6 2 1 1", "fc: 1 1 54 5"],
        *["conv1", "relu1", "norm1", "pool1", "conv2", "torch_view", "fc", "drop", "prob"],
    ]
    assert (tmp_path / "my nét.prototxt.lua").read_text().splitlines()[:7] == [
        "require 'nn'",
        "local model = {}",
        "-- warning: module 'data [type 5]' not found",
        "table.insert(model, {'conv1', nn.SpatialConvolution(3, 4, 3, 3, 1, 1, 1, 1)})",
        "table.insert(model, {'relu1', nn.ReLU(true)})",
        "table.insert(model, {'norm1', nn.SpatialCrossMapLRN(3, 0.500000, 0.7500, 1.000000)})",
        "table.insert(model, {'pool1', nn.SpatialMaxPooling(3, 3, 2, 2, 0, 0):ceil()})",
    ]


@pytest.mark.parametrize(
    ("generation", "opening"),
    [(1, "layers { type: CONVOLUTION blobs_lr: 1"), (2, "layer { type: 'Convolution' param { }")],
)
def test_the_prototxt_fills_in_settings_and_differences_are_told(
    load, save, capsys, generation, opening
):
    text = f"""\ufeffname: "x" # a comment\r
        {opening} name: "a" bottom: "data" convolution_param {{ kernel_size: 3 stride: 2
            weight_filler {{ type: "xavier" std: -1e-2 }} engine: CUDNN }} }}\r
        {opening} name: "b" convolution_param {{ num_output: 2 }} }}"""
    conv = load(*save(layer(generation, "a", "Convolution", W1), text)).get(1)
    assert (conv.kW, conv.dH, conv["bias"]) == (3, 2, None)
    assert "lacks b of" in capsys.readouterr().err


def test_a_name_stays_text(load, save):
    name = "x', error('ran')}) --\n\\"
    assert load(*save(layer(2, name, "ReLU") + layer(2, name, "Data"))).get(1).name == name


@pytest.mark.parametrize(
    ("model", "problem"),
    [
        (network(1)[:-200], "cut short"),
        (b'name: "a prototxt"\nlayers { }', "not a caffemodel"),
        (b"", "holds no layers"),
        (field(2, {1: {1: b"conv"}}), "upgrade_net_proto_binary"),
        (layer(1, "c", "Convolution", W1, B1), "neither file gives the layer 'c' a kernel"),
        (layer(2, "c", "Convolution", convolution={4: 3}), "'c' has no weights"),
        (layer(2, "c", "Convolution", W1, B1, convolution={4: 5}), "300 numbers, but has 108"),
        (layer(2, "f", "InnerProduct", W3, B1), "the bias of the layer 'f' should have 5"),
    ],
    ids=range(8),
)
def test_bad_files_are_explained(load, save, model, problem):
    with pytest.raises(mt.LuaError, match=problem):
        load(*save(model))


def test_a_missing_file_and_an_unknown_back_end(load, save):
    with pytest.raises(mt.LuaError, match=r"absent\.caffemodel.*No such file"):
        load("absent.prototxt", "absent.caffemodel")
    with pytest.raises(mt.LuaError, match="must be 'nn', 'cudnn' or 'ccn2'"):
        load(*save(network(1)), "clnn")
