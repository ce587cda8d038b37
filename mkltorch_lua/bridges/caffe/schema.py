"""The part of Caffe's format that `loadcaffe` reads, as protobuf message classes."""

from typing import Any

from mkltorch_lua.host import extras

descriptors = extras.require("google.protobuf.descriptor_pb2", "caffe")
factory = extras.require("google.protobuf.message_factory", "caffe")
text_format = extras.require("google.protobuf.text_format", "caffe")
DecodeError: type[Exception] = extras.require("google.protobuf.message", "caffe").DecodeError

# Each list is numbered from 0. The first generation of layers names its types from `Kind`.
_ENUMS = {
    "Kind": """NONE ACCURACY BNLL CONCAT CONVOLUTION DATA DROPOUT EUCLIDEAN_LOSS FLATTEN HDF5_DATA
        HDF5_OUTPUT IM2COL IMAGE_DATA INFOGAIN_LOSS INNER_PRODUCT LRN MULTINOMIAL_LOGISTIC_LOSS
        POOLING RELU SIGMOID SOFTMAX SOFTMAX_LOSS SPLIT TANH WINDOW_DATA ELTWISE POWER
        SIGMOID_CROSS_ENTROPY_LOSS HINGE_LOSS MEMORY_DATA ARGMAX THRESHOLD DUMMY_DATA SLICE MVN
        ABSVAL SILENCE CONTRASTIVE_LOSS EXP DECONVOLUTION""",
    "Method": "MAX AVE STOCHASTIC",
    "Region": "ACROSS_CHANNELS WITHIN_CHANNEL",
}

# A field is `number name type`, then `*` if it repeats, or its default.
_MESSAGES = {
    "Net": "2 layers OldLayer *, 4 input_dim int32 *, 8 input_shape Shape *, 100 layer Layer *",
    "OldLayer": """1 layer Opaque, 4 name bytes, 5 type Kind, 6 blobs Blob *,
        10 convolution_param Convolution, 12 dropout_param Dropout, 17 inner_product_param Product,
        18 lrn_param Response, 19 pooling_param Pooling, 30 relu_param Rectifier""",
    "Layer": """1 name bytes, 2 type bytes, 7 blobs Blob *, 106 convolution_param Convolution,
        108 dropout_param Dropout, 117 inner_product_param Product, 118 lrn_param Response,
        121 pooling_param Pooling, 123 relu_param Rectifier""",
    "Opaque": "1 name bytes",
    "Shape": "1 dim int64 *",
    # Packed floats are stored as bytes are, and taking them as bytes makes no Python numbers.
    "Blob": """1 num int32, 2 channels int32, 3 height int32, 4 width int32, 5 data bytes *,
        7 shape Shape""",
    "Numbers": "5 data float *, 8 double_data double *",
    "Convolution": """1 num_output uint32, 3 pad uint32 *, 4 kernel_size uint32 *, 5 group uint32,
        6 stride uint32 *, 9 pad_h uint32, 10 pad_w uint32, 11 kernel_h uint32, 12 kernel_w uint32,
        13 stride_h uint32, 14 stride_w uint32, 18 dilation uint32 *""",
    "Pooling": """1 pool Method, 2 kernel_size uint32 *, 3 stride uint32 *, 4 pad uint32 *,
        5 kernel_h uint32, 6 kernel_w uint32, 7 stride_h uint32, 8 stride_w uint32, 9 pad_h uint32,
        10 pad_w uint32, 12 global_pooling bool""",
    "Product": "1 num_output uint32",
    "Response": """1 local_size uint32 5, 2 alpha float 1, 3 beta float 0.75, 4 norm_region Region,
        5 k float 1""",
    "Dropout": "1 dropout_ratio float 0.5",
    "Rectifier": "1 negative_slope float",
}


def _add_field(message: Any, number: str, name: str, kind: str, extra: str = "") -> None:
    field = message.field.add(number=int(number), name=name)
    field.label = field.LABEL_REPEATED if extra == "*" else field.LABEL_OPTIONAL
    if extra not in ("", "*"):
        field.default_value = extra
    if kind[0].islower():
        field.type = getattr(field, f"TYPE_{kind.upper()}")
    else:
        field.type = field.TYPE_ENUM if kind in _ENUMS else field.TYPE_MESSAGE
        field.type_name = f".loadcaffe.{kind}"


def _build() -> dict[str, Any]:
    file = descriptors.FileDescriptorProto(name="loadcaffe.proto", package="loadcaffe")
    for name, values in _ENUMS.items():
        enum = file.enum_type.add(name=name)
        for number, value in enumerate(values.split()):
            enum.value.add(name=value, number=number)
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for field in fields.split(","):
            _add_field(message, *field.split())
    return dict(factory.GetMessages([file]))


_CLASSES = _build()
Net, Numbers = _CLASSES["loadcaffe.Net"], _CLASSES["loadcaffe.Numbers"]
KINDS = _ENUMS["Kind"].split()
