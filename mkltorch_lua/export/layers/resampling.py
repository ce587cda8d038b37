"""Padding and enlarging planes."""

from mkltorch_lua.export.calls import Call
from mkltorch_lua.export.layers.common import batched, compact
from mkltorch_lua.export.lowering import known
from mkltorch_lua.export.modules import Module, custom, stock


def _padding(name: str, kind: str, fields: str = "pad_l pad_r pad_t pad_b") -> None:
    known(name)(lambda call: stock(kind, compact(tuple(map(call.whole, fields.split())))))


_padding("nn.SpatialZeroPadding", "nn.ZeroPad2d")
_padding("nn.SpatialReflectionPadding", "nn.ReflectionPad2d")
_padding("nn.SpatialReplicationPadding", "nn.ReplicationPad2d")
_padding(
    "nn.VolumetricReplicationPadding",
    "nn.ReplicationPad3d",
    "pleft pright ptop pbottom pfront pback",
)


def _upsample(call: Call, is_linear: bool) -> Module:
    rank, factor = 3 if call.input.ndim == 5 else 2, call.whole("scale_factor")
    module = stock(
        "nn.Upsample",
        scale_factor=factor or None,
        size=None if factor else call.output.shape[-rank:],
        mode=("trilinear" if rank == 3 else "bilinear") if is_linear else "nearest",
        align_corners=is_linear or None,
    )
    return batched(module, call, rank + 2)


known("nn.SpatialUpSamplingNearest")(lambda call: _upsample(call, is_linear=False))
known("nn.UpSampling")(lambda call: _upsample(call, call["mode"] != "nearest"))


@known("nn.SpatialUpSamplingBilinear")
def _bilinear(call: Call) -> Module:
    if not (call["onlyBetween"] and call["scale_factor"]):
        return _upsample(call, is_linear=True)
    body = (
        "size = [(side - 1) * self.factor + 1 for side in x.shape[2:]]\n"
        'return F.interpolate(x, size, mode="bilinear", align_corners=True)'
    )
    return batched(custom("UpsampleBetween", body, factor=call.whole("scale_factor")), call, 4)


@known("nn.PixelShuffle")
def _pixel_shuffle(call: Call) -> Module:
    return batched(stock("nn.PixelShuffle", call.whole("upscaleFactor")), call, 4)
