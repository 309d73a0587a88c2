// Operators that use the corners of a definition, and make each mistake on request.
#include "register/op_def_registry.h"

namespace optiling {

BEGIN_TILING_DATA_DEF(Inner)
TILING_DATA_FIELD_DEF(uint8_t, flag);
TILING_DATA_FIELD_DEF(int64_t, listed);
END_TILING_DATA_DEF;

BEGIN_TILING_DATA_DEF(ProbeData)
TILING_DATA_FIELD_DEF(uint16_t, members);
TILING_DATA_FIELD_DEF_STRUCT(Inner, inner);
TILING_DATA_FIELD_DEF_ARR(float, 2, numbers);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(Probe, ProbeData)

static ge::graphStatus TileProbe(gert::TilingContext* context) {
  const gert::RuntimeAttrs& attributes = *context->GetAttrs();
  const std::string mistake = attributes.GetStr(0);
  if (mistake == "refuse") return ge::GRAPH_FAILED;
  if (mistake == "throw") throw std::runtime_error("no way");

  ProbeData data;
  while (context->GetDynamicInputShape(0, data.get_members()))
    data.set_members(data.get_members() + 1);
  data.inner.set_flag(*attributes.GetBool(1));
  data.inner.set_listed(context->GetInputTensor(data.get_members() + 1)->GetData<int64_t>()[1]);
  data.set_numbers(attributes.GetListFloat(2)->GetData());
  gert::TilingData* raw = context->GetRawTilingData();
  data.SaveToBuffer(raw->GetData(), raw->GetCapacity());
  raw->SetDataSize(data.GetDataSize() + (mistake == "large" ? 8 : 0));
  context->SetBlockDim(mistake == "no blocks" ? 0 : 1);
  context->SetTilingKey(mistake == "key" ? 9 : context->GetOptionalInputShape(1) ? 2 : 1);
  *context->GetWorkspaceSizes(1) = (16 << 20) + (mistake == "workspace" ? 0 : 4096);
  return ge::GRAPH_SUCCESS;
}

static ge::graphStatus TileSinh(gert::TilingContext* context) {
  *context->GetTilingData<int64_t>() = context->GetInputTensor(0)->GetShapeSize();
  return context->SetBlockDim(1);
}

BEGIN_TILING_DATA_DEF(ThirdKeyData)
TILING_DATA_FIELD_DEF(float, own);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(Keyed_3, ThirdKeyData)

static ge::graphStatus TileKeyed(gert::TilingContext* context) {
  *context->GetTilingData<float>() = 0.5F;
  context->SetTilingKey(context->GetInputTensor(0)->GetShapeSize());
  return context->SetBlockDim(1);
}

}  // namespace optiling

namespace ops {

struct Probe : OpDef {
  explicit Probe(const char* name) : OpDef(name) {
    Input("parts").ParamType(DYNAMIC).DataType({ge::DT_FLOAT});
    Input("bias").ParamType(OPTIONAL).Follow("parts");
    Input("sizes").DataType({ge::DT_INT64}).ValueDepend(REQUIRED);
    Input("count").DataType({ge::DT_INT32});
    Output("report").Follow("parts").InitValue(0);
    Output("count").DataType({ge::DT_INT32});
    Attr("mistake").AttrType(OPTIONAL).String("\"none\"\n");
    Attr("flag").AttrType(OPTIONAL).Bool(false);
    Attr("numbers").AttrType(OPTIONAL).ListFloat({0.25F, -8});
    AICore().SetTiling(optiling::TileProbe).AddConfig("ascend910b");
  }
};
OP_ADD(Probe);

/// Has the name of an operator that torch_npu calls.
struct Sinh : OpDef {
  explicit Sinh(const char* name) : OpDef(name) {
    Input("x").DataTypeList({ge::DT_FLOAT});
    Output("y").Follow("x");
    AICore().SetTiling(optiling::TileSinh).AddConfig("ascend910b");
  }
};
OP_ADD(Sinh);

/// Its tiling key is the length of its input.
struct Keyed : OpDef {
  explicit Keyed(const char* name) : OpDef(name) {
    Input("x").DataTypeList({ge::DT_FLOAT});
    Output("y").Follow("x");
    AICore().SetTiling(optiling::TileKeyed).AddConfig("ascend910b");
  }
};
OP_ADD(Keyed);

}  // namespace ops
