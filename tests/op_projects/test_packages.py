"""Building, installing and calling operator packages."""

import platform
import shutil

from tests.op_projects.conftest import shell
from tests.runtime.programs import TORCH, command, run, run_c, run_torch

LOAD = """
ok(acl.aclrtSetDevice(0))
ok(acl.aclmdlLoadFromFile(os.environ["MODEL"].encode(), byref(ctypes.c_uint32())))
"""


def test_the_manual_leads_to_a_tested_operator(walkthrough):
    _, printed = walkthrough
    assert "torch.float32 agrees with the CPU" in printed
    assert "torch.float16 agrees with the CPU" in printed
    assert "model.om agrees with NumPy" in printed


def test_a_model_names_the_package_that_it_needs(walkthrough, tmp_path):
    folder, _ = walkthrough
    model = folder / "model.om"
    needs = 'needs the operator "ScaledAdd" of the package "customize"'
    assert needs in run_c(LOAD, status=1, MODEL=model).stderr

    other = shutil.copytree(folder / "opp/vendors/customize", tmp_path / "other")
    failure = run_c(LOAD, status=1, MODEL=model, ASCEND_CUSTOM_OPP_PATH=other).stderr
    assert needs in failure and "comes first" in failure


def test_a_package_for_a_card_is_never_loaded(walkthrough, tmp_path):
    library = tmp_path / "op_impl/ai_core/tbe/op_tiling/lib/linux" / platform.machine()
    library.mkdir(parents=True)
    source = tmp_path / "card.c"
    source.write_text("__attribute__((constructor)) void start(void) { __builtin_trap(); }")
    run(["gcc", "-shared", source, "-o", library / "libcust_opmaster_rt2.0.so"])
    model = walkthrough[0] / "model.om"
    failure = run_c(LOAD, status=1, MODEL=model, ASCEND_CUSTOM_OPP_PATH=tmp_path).stderr
    assert "built for a card" in failure


def test_a_rebuild_compiles_what_has_changed_and_c_calls_it(walkthrough):
    folder, _ = walkthrough
    objects = folder / "ScaledAdd/build_out/objects"
    dates = {path: path.stat().st_mtime_ns for path in objects.rglob("*.*o")}
    kernel = folder / "ScaledAdd/op_kernel/scaled_add.cpp"
    kernel.write_text(kernel.read_text().replace("Add(sum, sum, a", "Sub(sum, sum, a"))
    (folder / "caller.c").write_text("""
        #include <stdio.h>
        #include "acl/acl.h"
        #include "aclnn_scaled_add.h"
        int main(void) {
          float host[2] = {3, 5}, *memory;
          int64_t one = 1;
          uint64_t size;
          aclOpExecutor* executor;
          aclTensor* tensors[2];
          if (aclrtSetDevice(0) || aclrtMalloc((void**)&memory, 8, 0)) return 1;
          if (aclrtMemcpy(memory, 8, host, 8, ACL_MEMCPY_HOST_TO_DEVICE)) return 1;
          for (int i = 0; i < 2; ++i)
            tensors[i] = aclCreateTensor(&one, 1, ACL_FLOAT, 0, i, ACL_FORMAT_ND, 0, 0, memory);
          if (aclnnScaledAddGetWorkspaceSize(tensors[0], tensors[1], 2, *tensors, &size, &executor)
              || aclnnScaledAdd(0, size, executor, 0) || aclrtSynchronizeDevice()
              || aclrtMemcpy(host, 8, memory, 8, ACL_MEMCPY_DEVICE_TO_HOST)) return 2;
          printf("result %g", host[0]);
        }
    """)
    script = """
        ScaledAdd/build.sh
        ScaledAdd/build_out/custom_opp_*.run --install-path="$PWD/again"
        source again/vendors/customize/bin/set_env.bash
        api=again/vendors/customize/op_api
        gcc caller.c -I$api/include -I"$DDK_PATH/include" -L$api/lib -L"$NPU_HOST_LIB" \\
            -lcust_opapi -lnnopbase -lascendcl -o caller
        ./caller
    """
    assert shell(folder, script).stdout.endswith("result 7")
    changed = {path.name for path, date in dates.items() if path.stat().st_mtime_ns != date}
    assert changed == {"ScaledAdd_0.so", "ScaledAdd_1.so"}


def test_each_kind_of_argument_and_each_mistake(probes):
    body = """
        import pytest
        from uncanny.packages import call

        parts = [torch.full([2], value).npu() for value in (1.0, 2.0, 4.0)]
        count, report = torch.zeros(1, dtype=torch.int32).npu(), torch.ones(12).npu()
        call("Probe", parts, None, [30, 7], count, report[:6])
        assert report[:7].tolist() == [7, -1, 0, 37, -2, 0, 1]
        call("Probe", parts[:2], parts[2], [1, 2], count, report[::2], flag=True, numbers=[3, 4])
        assert report[::2].tolist() == [3, 4, 1, 3, 12, 0] and count.item() == 2
        assert torch.sinh(torch.arange(3.0).npu()).tolist() == [100, 101, 102]
        for expected in [2, 0], [0.5, 0.5, 0]:
            keyed = torch.zeros(len(expected)).npu()
            call("Keyed", keyed, keyed)
            assert keyed.tolist() == expected
        with pytest.raises(ValueError, match=r"key is 12, but .* only for \\[2, 3\\]"):
            call("Keyed", report, report)

        for mistake, message in {
            "refuse": r"EZ9999.* tiling function of Probe refuses the inputs parts=DT_FLOAT\\[2\\]",
            "throw": "threw an exception: no way",
            "large": "gives 40 bytes of tiling data, but the structure .* holds 32",
            "no blocks": "must call SetBlockDim",
            "key": r"tiling key is 9, but the kernel has TILING_KEY_IS only for \\[1, 2\\]",
        }.items():
            with pytest.raises(ValueError, match=message):
                call("Probe", parts, None, [1, 2], count, report, mistake=mistake)
        with pytest.raises(RuntimeError, match="does not list the types x=DT_FLOAT16"):
            torch.sinh(report.half())
        with pytest.raises(TypeError, match="no attribute flags"):
            call("Probe", parts, None, [1, 2], count, report, flags=True)
        with pytest.raises(RuntimeError, match=r"probe.cpp:\\d+: .*address exception"):
            call("Probe", parts, None, [1, 2], count, report, mistake="workspace")
            torch.npu.synchronize()
    """
    assert (probes / "vendors/config.ini").read_text() == "load_priority=probes\n"
    result = run_torch(body, ASCEND_CUSTOM_OPP_PATH=probes / "vendors/probes", UNCANNY_CHECK=1)
    assert "[uncanny] check" not in result.stderr


def test_a_package_that_comes_too_late_is_named(probes):
    body = f"""
        import os, pytest
        from uncanny.packages import call
        from uncanny.tree import Tree

        Tree.find().load_core().uncanny_describe_types()  # Looks at the packages, as operators do.
        os.environ["ASCEND_CUSTOM_OPP_PATH"] = {str(probes / "vendors/probes")!r}
        x = torch.ones(3).npu()
        with pytest.raises(Exception, match="too late: .*ASCEND_CUSTOM_OPP_PATH before"):
            call("Sinh", x, x)
    """
    hook = "import uncanny.hook; uncanny.hook.install()"
    assert "too late for torch_npu" in run(command(hook, TORCH, body)).stderr


def test_op_build_and_opc_serve_a_project_with_its_own_scripts(probes, tmp_path):
    (tmp_path / "Sinh.py").write_text("""if True:
        from impl.util.platform_adapter import tbe_register
        from tbe.common.platform import get_soc_spec
        from tbe.common.utils import para_check
        from tbe.tikcpp import OpInfo, compile_op

        @tbe_register.register_operator("Sinh")
        @para_check.check_op_params(para_check.REQUIRED_INPUT, para_check.REQUIRED_OUTPUT)
        def sinh(x_in__, y_out_, kernel_name, impl_mode):
            assert get_soc_spec("SHORT_SOC_VERSION") == "Ascend910B"
            assert (x_in__["param_name"], y_out_["param_name"]) == ("x_in__", "y_out_")
            compile_op("sinh.cpp", "sinh", OpInfo(), ["-x", "cce"], None, "{}")
    """)
    port = '[{"name": "x", "dtype": "float32", "format": "ND"}]'
    node = f'{{"bin_filename": "Sinh_a", "inputs": {port}, "outputs": {port}}}'
    (tmp_path / "sinh.json").write_text(f'{{"op_type": "Sinh", "op_list": [{node}]}}')
    script = """
        cp "$PROJECT/op_kernel/sinh.cpp" .
        g++ -std=c++11 -D_GLIBCXX_USE_CXX11_ABI=0 -shared -fPIC "$PROJECT/op_host/probe.cpp" \\
            -I"$DDK_PATH/$(uname -m)-linux/include" -L"$DDK_PATH/$(uname -m)-linux/lib64" \\
            -include tiling/tiling_api.h -lexe_graph -lregister -ltiling_api -o host.so
        "$DDK_PATH/toolkit/tools/opbuild/op_build" host.so .
        opc Sinh.py --main_func=sinh --input_param=sinh.json --soc_version=Ascend910B1 --output=.
    """
    shell(tmp_path, script, PROJECT=probes.parent, ASCEND_CUSTOM_OPP_PATH=probes)
    assert "input0.paramType=dynamic" in (tmp_path / "aic-ascend910b-ops-info.ini").read_text()
    assert "const aclIntArray* sizes" in (tmp_path / "aclnn_probe.h").read_text()
    assert '"binFileName": "Sinh_a"' in (tmp_path / "Sinh_a.json").read_text()
    assert b"uncanny_run_kernel_1" in (tmp_path / "Sinh_a.o").read_bytes()
