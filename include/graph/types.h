// The Graph Engine's enumerations and status codes.
//
// Its C++ interface uses libstdc++'s old std::string. To call an overload that takes or returns
// one, compile with -D_GLIBCXX_USE_CXX11_ABI=0. The others work with either string.
#ifndef UNCANNY_GRAPH_TYPES_H
#define UNCANNY_GRAPH_TYPES_H

#include <cstdint>

#define GE_FUNC_VISIBILITY __attribute__((visibility("default")))

namespace ge {

using char_t = char;
using graphStatus = uint32_t;
using Status = uint32_t;

constexpr graphStatus GRAPH_SUCCESS = 0;
constexpr graphStatus GRAPH_FAILED = 0xFFFFFFFF;
constexpr graphStatus GRAPH_PARAM_INVALID = 50331649;
constexpr Status SUCCESS = 0;
constexpr Status FAILED = 0xFFFFFFFF;

constexpr int64_t UNKNOWN_DIM = -1;
constexpr int64_t UNKNOWN_DIM_NUM = -2;  ///< As the only length: even the rank is unknown.

/// The values are those of aclDataType.
enum DataType : int {
  DT_FLOAT = 0,
  DT_FLOAT16 = 1,
  DT_INT8 = 2,
  DT_INT32 = 3,
  DT_UINT8 = 4,
  DT_INT16 = 6,
  DT_UINT16 = 7,
  DT_UINT32 = 8,
  DT_INT64 = 9,
  DT_UINT64 = 10,
  DT_DOUBLE = 11,
  DT_BOOL = 12,
  DT_STRING = 13,
  DT_COMPLEX64 = 16,
  DT_COMPLEX128 = 17,
  DT_BF16 = 27,
  DT_UNDEFINED = 28,
  DT_INT4 = 29,
  DT_UINT1 = 30,  // This and the next are as in torchair's DataType.
  DT_COMPLEX32 = 33,
};

/// The values are those of aclFormat.
enum Format : int {
  FORMAT_NCHW = 0,
  FORMAT_NHWC = 1,
  FORMAT_ND = 2,
  FORMAT_NC1HWC0 = 3,
  FORMAT_FRACTAL_Z = 4,
  FORMAT_HWCN = 16,
  FORMAT_NDHWC = 27,
  FORMAT_FRACTAL_NZ = 29,
  FORMAT_NCDHW = 30,
  FORMAT_NDC1HWC0 = 32,
  FORMAT_FRACTAL_Z_3D = 33,
  FORMAT_RESERVED = 40,
};

enum Placement : int { kPlacementHost = 0, kPlacementDevice = 1 };

/// "NCHW" and so on, or "UNKNOWN".
GE_FUNC_VISIBILITY const char* GetFormatName(Format format);

}  // namespace ge

#endif
