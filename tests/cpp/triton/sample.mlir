"builtin.module"() ({
  "func.func"() <{function_type = (tensor<4xf32>, i32, i1) -> tensor<4xf32>, sym_name = "triton_cumsum_0", sym_visibility = "private"}> ({
  }) : () -> ()
  "func.func"() <{sym_name = "sample"}> ({
  ^bb0(%arg0: memref<?xi8>, %arg1: memref<?xi8>, %arg2: memref<?xf32>, %arg3: memref<?xf32>, %arg4: i32, %arg5: i32, %arg6: i32, %arg7: i32, %arg8: i32, %arg9: i32, %arg10: i32):
    %0 = "arith.constant"() <{value = -1 : i32}> : () -> i32
    %1 = "arith.constant"() <{value = 0xFF800000 : f32}> : () -> f32
    %2 = "arith.constant"() <{value = false}> : () -> i1
    %3 = "arith.constant"() <{value = 4 : index}> : () -> index
    %4 = "arith.constant"() <{value = 1 : index}> : () -> index
    %5 = "arith.constant"() <{value = 0 : index}> : () -> index
    %6 = "arith.constant"() <{value = 1 : i32}> : () -> i32
    %7 = "arith.constant"() <{value = 0 : i32}> : () -> i32
    %8 = "arith.constant"() <{value = 0.000000e+00 : f32}> : () -> f32
    %9 = "tensor.empty"() : () -> tensor<4x4xf32>
    %10 = "linalg.fill"(%8, %9) ({
    ^bb0(%arg36: f32, %arg37: f32):
      "linalg.yield"(%arg36) : (f32) -> ()
    }) : (f32, tensor<4x4xf32>) -> tensor<4x4xf32>
    %11 = "tensor.empty"() : () -> tensor<4xi32>
    %12 = "linalg.generic"(%11) <{indexing_maps = [affine_map<(d0) -> (d0)>], iterator_types = [#linalg.iterator_type<parallel>]}> ({
    ^bb0(%arg35: i32):
      %52 = "linalg.index"() <{dim = 0 : i64}> : () -> index
      %53 = "arith.index_cast"(%52) : (index) -> i32
      "linalg.yield"(%53) : (i32) -> ()
    }) : (tensor<4xi32>) -> tensor<4xi32>
    %13 = "tensor.empty"() : () -> tensor<4x4xi32>
    %14 = "linalg.broadcast"(%12, %13) <{dimensions = array<i64: 0>}> ({
    ^bb0(%arg33: i32, %arg34: i32):
      "linalg.yield"(%arg33) : (i32) -> ()
    }) : (tensor<4xi32>, tensor<4x4xi32>) -> tensor<4x4xi32>
    %15 = "arith.index_cast"(%arg4) : (i32) -> index
    %16 = "scf.for"(%7, %arg4, %6, %10) ({
    ^bb0(%arg24: i32, %arg25: tensor<4x4xf32>):
      %39 = "arith.index_cast"(%arg24) : (i32) -> index
      %40 = "memref.reinterpret_cast"(%arg2, %39, %15) <{static_offsets = array<i64: -9223372036854775808>, static_sizes = array<i64: 4, 4>, static_strides = array<i64: -9223372036854775808, 1>}> : (memref<?xf32>, index, index) -> memref<4x4xf32, strided<[?, 1], offset: ?>>
      %41 = "memref.alloc"() : () -> memref<4x4xf32>
      %42 = "arith.maxsi"(%15, %5) : (index, index) -> index
      %43 = "arith.minsi"(%42, %3) : (index, index) -> index
      %44 = "arith.cmpi"(%43, %3) <{predicate = 2 : i64}> : (index, index) -> i1
      "scf.if"(%44) ({
        "linalg.fill"(%8, %41) ({
        ^bb0(%arg31: f32, %arg32: f32):
          "linalg.yield"(%arg31) : (f32) -> ()
        }) : (f32, memref<4x4xf32>) -> ()
        "scf.yield"() : () -> ()
      }, {
      }) {hivm.unlikely_condition} : (i1) -> ()
      %45 = "memref.subview"(%40, %43) <{static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 4, -9223372036854775808>, static_strides = array<i64: 1, 1>}> : (memref<4x4xf32, strided<[?, 1], offset: ?>>, index) -> memref<4x?xf32, strided<[?, 1], offset: ?>>
      %46 = "memref.subview"(%41, %43) <{static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 4, -9223372036854775808>, static_strides = array<i64: 1, 1>}> : (memref<4x4xf32>, index) -> memref<4x?xf32, strided<[4, 1]>>
      "memref.copy"(%45, %46) : (memref<4x?xf32, strided<[?, 1], offset: ?>>, memref<4x?xf32, strided<[4, 1]>>) -> ()
      %47 = "bufferization.to_tensor"(%41) <{restrict, writable}> : (memref<4x4xf32>) -> tensor<4x4xf32>
      %48 = "linalg.transpose"(%47, %9) <{permutation = array<i64: 1, 0>}> ({
      ^bb0(%arg29: f32, %arg30: f32):
        "linalg.yield"(%arg29) : (f32) -> ()
      }) : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
      %49 = "linalg.matmul"(%47, %48, %arg25) ({
      ^bb0(%arg26: f32, %arg27: f32, %arg28: f32):
        %50 = "arith.mulf"(%arg26, %arg27) : (f32, f32) -> f32
        %51 = "arith.addf"(%arg28, %50) : (f32, f32) -> f32
        "linalg.yield"(%51) : (f32) -> ()
      }) : (tensor<4x4xf32>, tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
      "scf.yield"(%49) : (tensor<4x4xf32>) -> ()
    }) : (i32, i32, i32, tensor<4x4xf32>) -> tensor<4x4xf32>
    %17 = "tensor.empty"() : () -> tensor<4xf32>
    %18 = "linalg.fill"(%1, %17) ({
    ^bb0(%arg22: f32, %arg23: f32):
      "linalg.yield"(%arg22) : (f32) -> ()
    }) : (f32, tensor<4xf32>) -> tensor<4xf32>
    %19 = "linalg.fill"(%0, %11) ({
    ^bb0(%arg20: i32, %arg21: i32):
      "linalg.yield"(%arg20) : (i32) -> ()
    }) : (i32, tensor<4xi32>) -> tensor<4xi32>
    %20:2 = "linalg.reduce"(%16, %14, %18, %19) <{dimensions = array<i64: 1>}> ({
    ^bb0(%arg16: f32, %arg17: i32, %arg18: f32, %arg19: i32):
      %32 = "arith.cmpf"(%arg16, %arg18) <{fastmath = #arith.fastmath<none>, predicate = 2 : i64}> : (f32, f32) -> i1
      %33 = "arith.cmpf"(%arg16, %arg18) <{fastmath = #arith.fastmath<none>, predicate = 1 : i64}> : (f32, f32) -> i1
      %34 = "arith.cmpi"(%arg17, %arg19) <{predicate = 2 : i64}> : (i32, i32) -> i1
      %35 = "arith.andi"(%33, %34) : (i1, i1) -> i1
      %36 = "arith.ori"(%32, %35) : (i1, i1) -> i1
      %37 = "arith.select"(%36, %arg16, %arg18) : (i1, f32, f32) -> f32
      %38 = "arith.select"(%36, %arg17, %arg19) : (i1, i32, i32) -> i32
      "linalg.yield"(%37, %38) : (f32, i32) -> ()
    }) {reduce_mode = "max_with_index", tie_break_left = "true"} : (tensor<4x4xf32>, tensor<4x4xi32>, tensor<4xf32>, tensor<4xi32>) -> (tensor<4xf32>, tensor<4xi32>)
    %21 = "scf.for"(%5, %3, %4, %17) ({
    ^bb0(%arg14: index, %arg15: tensor<4xf32>):
      %27 = "tensor.extract"(%20#1, %arg14) {DiscreteMemAccess} : (tensor<4xi32>, index) -> i32
      %28 = "arith.index_cast"(%27) : (i32) -> index
      %29 = "memref.reinterpret_cast"(%arg2, %28) <{static_offsets = array<i64: -9223372036854775808>, static_sizes = array<i64: 1>, static_strides = array<i64: 1>}> : (memref<?xf32>, index) -> memref<1xf32, strided<[1], offset: ?>>
      %30 = "memref.load"(%29, %5) : (memref<1xf32, strided<[1], offset: ?>>, index) -> f32
      %31 = "tensor.insert"(%30, %arg15, %arg14) : (f32, tensor<4xf32>, index) -> tensor<4xf32>
      "scf.yield"(%31) {DiscreteMemAccess} : (tensor<4xf32>) -> ()
    }) {ExtractedLoadOrStore} : (index, index, index, tensor<4xf32>) -> tensor<4xf32>
    %22 = "memref.reinterpret_cast"(%arg3) <{static_offsets = array<i64: 0>, static_sizes = array<i64: 4>, static_strides = array<i64: 1>}> : (memref<?xf32>) -> memref<4xf32, strided<[1]>>
    %23 = "math.exp"(%21) : (tensor<4xf32>) -> tensor<4xf32>
    %24 = "func.call"(%23, %7, %2) <{callee = @triton_cumsum_0}> : (tensor<4xf32>, i32, i1) -> tensor<4xf32>
    %25 = "bufferization.to_memref"(%24) : (tensor<4xf32>) -> memref<4xf32>
    "linalg.generic"(%22, %25, %22) <{indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>], iterator_types = [#linalg.iterator_type<parallel>]}> ({
    ^bb0(%arg11: f32, %arg12: f32, %arg13: f32):
      %26 = "arith.addf"(%arg11, %arg12) : (f32, f32) -> f32
      "linalg.yield"(%26) : (f32) -> ()
    }) {GenericAtomicRMW = "fadd", MemSemantic = "acq_rel", MemSyncScope = "gpu"} : (memref<4xf32, strided<[1]>>, memref<4xf32>, memref<4xf32, strided<[1]>>) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> ()
