"""The known causes of errors, whose each is, and what to do.

`uncanny explain`, the last words of a program that dies, and the troubleshooting pages are all made
from this table. A row comes before the more general ones that its message also matches.
"""

# The Chinese texts need their own punctuation.
# ruff: noqa: RUF001

import enum
from dataclasses import dataclass
from typing import NamedTuple


class Words(NamedTuple):
    en: str
    zh: str


class Owner(enum.Enum):
    PROGRAM = Words("the program's", "程序自身")
    CARD = Words("a card's rule", "板卡的规则")
    CLIENT = Words("the client's", "客户端")
    UNCANNY = Words("something that Uncanny lacks", "Uncanny 尚未实现")
    HARDWARE = Words("a real card's or its driver's", "真实板卡或其驱动")


@dataclass(frozen=True)
class Cause:
    sign: str  # What the user sees, for the page.
    owner: Owner
    meaning: Words
    mend: Words
    pattern: str = ""  # Searched in the message. Its group `name` is shown with the meaning.
    codes: tuple[str, ...] = ()


_CHECK = Words(
    "Run it on Uncanny with `UNCANNY_CHECK=1`, which names the access and your line.",
    "在 Uncanny 上加 `UNCANNY_CHECK=1` 运行，它会指出这次访问和对应的代码行。",
)

CAUSES = (
    Cause(
        "a bug in Uncanny",
        Owner.UNCANNY,
        Words("Uncanny has a bug here.", "这是 Uncanny 的缺陷。"),
        Words(
            "Please report it, with the last lines of a run under `UNCANNY_LOG=trace`.",
            "请提交报告，并附上 `UNCANNY_LOG=trace` 下运行的最后几行输出。",
        ),
        pattern="a bug in Uncanny",
    ),
    Cause(
        "not in libopapi.so",
        Owner.UNCANNY,
        Words(
            "Uncanny has no operator of this name. On a card, the message means that the installed "
            "CANN is too old for it.",
            "Uncanny 没有这个算子。在真实板卡上，这条消息表示已安装的 CANN 版本太旧。",
        ),
        Words(
            "Compute this step on the CPU, or from other operators: `uncanny ops` lists them. If "
            "the operator is your own, set `ASCEND_CUSTOM_OPP_PATH` before importing torch_npu.",
            "把这一步放到 CPU 上，或改用其他算子（见 `uncanny ops`）。如果是自定义算子，"
            "请在导入 torch_npu 之前设置 `ASCEND_CUSTOM_OPP_PATH`。",
        ),
        pattern=r"(?P<name>aclnn\w{1,99})(?: or \w+ ?GetWorkspaceSize)? not (?:found )?in libopapi",
    ),
    Cause(
        "Failed to find function",
        Owner.UNCANNY,
        Words(
            "Uncanny does not export this function. On a card, the installed CANN is too old.",
            "Uncanny 没有导出这个函数。在真实板卡上，这表示已安装的 CANN 版本太旧。",
        ),
        Words(
            "Turn off the feature that calls it, or run that part on a card.",
            "关闭调用它的功能，或在真实板卡上运行这一部分。",
        ),
        pattern=r"Failed to find function (?P<name>\w+)",
    ),
    Cause(
        "graph/custom_op.h: No such file",
        Owner.UNCANNY,
        Words(
            "torchair has no converter for one of the graph's custom operators, and tried to build "
            "a callback for it, which Uncanny's graph engine cannot take.",
            "图中有一个自定义算子没有 torchair 转换器。torchair 试图为它生成回调，"
            "而 Uncanny 的图引擎不支持回调。",
        ),
        Words(
            'Compile with `backend="npugraph_ex"`, which needs no converters.',
            '改用 `backend="npugraph_ex"` 编译，它不需要转换器。',
        ),
        pattern=r"graph/custom_op\.h: No such file",
    ),
    Cause(
        "ge_converter is not implemented",
        Owner.CLIENT,
        Words(
            "torchair cannot put this operator in a graph, on a card either.",
            "torchair 无法把这个算子转换进图，在真实板卡上也是如此。",
        ),
        Words(
            'Compile with `backend="npugraph_ex"`, or give torchair a decomposition of it.',
            '改用 `backend="npugraph_ex"` 编译，或向 torchair 提供该算子的分解。',
        ),
        pattern=r"torch\.ops\.(?P<name>[\w.]{1,99}) ge_converter is not implemented",
    ),
    Cause(
        "can't be cast to ... DT_INT64, from torch.hann_window",
        Owner.CLIENT,
        Words(
            "With no `dtype`, torch_npu builds a window function in integers.",
            "不指定 `dtype` 时，torch_npu 会用整数构造窗函数。",
        ),
        Words(
            "Pass `dtype=torch.float32`, or make the window on the CPU and move it.",
            "传入 `dtype=torch.float32`，或先在 CPU 上生成再搬到 npu。",
        ),
        pattern=r"(?s)the desired output type DT_INT64.{0,400}\b(?P<name>[a-z]+_window)\(",
    ),
    Cause(
        "Could not run 'npu::...' with arguments from the 'CPU' backend",
        Owner.CLIENT,
        Words(
            "An operator of torch_npu's was given tensors on the CPU. diffusers does that "
            "whenever torch_npu is installed.",
            "torch_npu 的算子收到了 CPU 上的张量。只要装了 torch_npu，diffusers 就会这样调用。",
        ),
        Words(
            "Move the tensors to the npu. To run diffusers on the CPU, set "
            "`diffusers.utils.import_utils._torch_npu_available = False`.",
            "把张量移到 npu 上。要在 CPU 上运行 diffusers，请设置 "
            "`diffusers.utils.import_utils._torch_npu_available = False`。",
        ),
        pattern=r"Could not run 'npu::(?P<name>\w{1,99})' with arguments from the 'CPU' backend",
    ),
    Cause(
        "only supported contiguous memory format",
        Owner.CLIENT,
        Words(
            "torch_npu refuses the channels_last memory formats.",
            "torch_npu 不接受 channels_last 内存格式。",
        ),
        Words("Leave `memory_format` out.", "去掉 `memory_format` 参数。"),
        pattern=r"NPU contiguous operator only supported contiguous|Only c10::MemoryFormat::Contig",
    ),
    Cause(
        "The k-axis of the two inputs are different",
        Owner.PROGRAM,
        Words(
            "The shapes of a matrix product do not fit, as they would not on any device.",
            "矩阵乘法的形状不匹配，在任何设备上都会出错。",
        ),
        Words(
            "Give the first operand as many columns as the second has rows.",
            "让第一个操作数的列数等于第二个操作数的行数。",
        ),
        pattern="The k-axis of the two inputs are different",
    ),
    Cause(
        "ub overflow",
        Owner.CARD,
        Words(
            "A kernel's tiles do not fit a core's on-chip buffer.",
            "核函数的分块放不进计算核的片上缓冲区。",
        ),
        Words(
            "Make the block sizes smaller, and loop over the pieces inside the kernel.",
            "减小分块大小，并在核函数内部循环处理各块。",
        ),
        pattern=r"\b(?:ub|cc|cbuf) overflow",
    ),
    Cause(
        "coreDim is invalid",
        Owner.CARD,
        Words(
            "A launch has no program, or more than 65,535.",
            "一次启动的程序数为 0，或超过 65,535。",
        ),
        Words(
            "Skip empty launches, and give each program more work.",
            "跳过空的启动，并让每个程序处理更多数据。",
        ),
        pattern="parameter coreDim is invalid",
    ),
    Cause(
        "chip rule from",
        Owner.CARD,
        Words(
            "This chip refuses the call. The message names the argument and the evidence.",
            "这款芯片会拒绝该调用。消息中给出了参数和依据。",
        ),
        Words(
            "Change the call as the message says. `uncanny report CMD` lists every such call in "
            "one run, and `uncanny rules NAME` shows an operator's rules.",
            "按消息修改调用。`uncanny report CMD` 一次运行即可列出所有这类调用，"
            "`uncanny rules NAME` 显示某个算子的规则。",
        ),
        pattern=r"\(chip rule from ",
    ),
    Cause(
        "Uncanny lacks",
        Owner.UNCANNY,
        Words(
            "The call may be right on a card, but Uncanny does not have this form of it.",
            "该调用在真实板卡上可能是正确的，但 Uncanny 不支持这种用法。",
        ),
        Words(
            "Use the form that the message offers, or compute this step on the CPU.",
            "改用消息中给出的用法，或把这一步放到 CPU 上。",
        ),
        pattern=r"\bE[A-Z]?\d{4,5}: .{0,400}(?:Uncanny (?:lacks|does not|cannot|supports|takes)"
        r"|not implemented for DT_COMPLEX)",
        codes=("200006", "207000"),
    ),
    Cause(
        "not implemented for DT_...",
        Owner.CARD,
        Words("The operator does not take this element type.", "该算子不支持这种数据类型。"),
        Words(
            "Cast to a type in the message's list. Cards have few operators for float64, and the "
            "310P, 310B and 910A have no bfloat16.",
            "转换为消息所列的类型。板卡上支持 float64 的算子很少，"
            "310P、310B 和 910A 没有 bfloat16。",
        ),
        pattern=r"not implemented for (?P<name>DT_\w+)",
    ),
    Cause(
        "NPU out of memory",
        Owner.CARD,
        Words("The card's memory is full.", "板卡内存已满。"),
        Words(
            "Use smaller batches, or a larger chip (`UNCANNY_SOC=910B1`). `uncanny report --dry "
            "--html FILE CMD` shows what holds the memory.",
            "减小批大小，或换用更大的芯片（`UNCANNY_SOC=910B1`）。"
            "`uncanny report --dry --html FILE CMD` 显示内存被什么占用。",
        ),
        pattern="NPU out of memory",
        codes=("207001", "EL0004"),
    ),
    Cause(
        "Invalid device ID",
        Owner.PROGRAM,
        Words("The process sees no card of this number.", "进程看不到这个编号的板卡。"),
        Words(
            "Set `UNCANNY_DEVICES` to the number of cards. The ids in `ASCEND_RT_VISIBLE_DEVICES` "
            "must ascend, and the program counts them from 0.",
            "用 `UNCANNY_DEVICES` 设置板卡数量。`ASCEND_RT_VISIBLE_DEVICES` 中的编号必须递增，"
            "程序内从 0 开始计数。",
        ),
        codes=("107001",),
    ),
    Cause(
        "context pointer null",
        Owner.PROGRAM,
        Words("This thread has chosen no device.", "当前线程没有选择设备。"),
        Words(
            "Call `aclrtSetDevice` or `aclrtSetCurrentContext` in each thread.",
            "在每个线程中调用 `aclrtSetDevice` 或 `aclrtSetCurrentContext`。",
        ),
        pattern="context pointer null",
        codes=("107002",),
    ),
    Cause(
        "stream not in current context",
        Owner.PROGRAM,
        Words("The stream belongs to another device.", "该流属于另一个设备。"),
        Words("Make its device the current one first.", "先把它所属的设备设为当前设备。"),
        codes=("107003",),
    ),
    Cause(
        "stream is captured",
        Owner.PROGRAM,
        Words(
            "The host waited for the device, or made a blocking copy, while a graph was captured.",
            "在图捕获期间，主机等待了设备，或进行了阻塞式拷贝。",
        ),
        Words(
            "Move `.item()`, `.cpu()`, printing and operators whose shapes depend on data out of "
            "the capture.",
            "把 `.item()`、`.cpu()`、打印以及形状依赖数据的算子移出捕获范围。",
        ),
        pattern="stream is captured",
        codes=("107027", "107030"),
    ),
    Cause(
        "capture ends with a stream not joined",
        Owner.PROGRAM,
        Words(
            "A side stream joined a capture, and the capturing stream never waited for it.",
            "有一条流加入了捕获，但发起捕获的流没有等待它。",
        ),
        Words("Call `wait_stream` before the capture ends.", "在捕获结束前调用 `wait_stream`。"),
        codes=("107025",),
    ),
    Cause(
        "stream resources are insufficient",
        Owner.CARD,
        Words(
            "A device has 1,984 streams, and each live captured graph takes one.",
            "每个设备有 1,984 条流，每个存活的捕获图占用一条。",
        ),
        Words("Reuse streams, and capture fewer sizes.", "复用流，并减少捕获的尺寸数量。"),
        codes=("207008",),
    ),
    Cause(
        "vector core exception",
        Owner.PROGRAM,
        Words(
            "An operator or a kernel that was queued earlier failed, most often on an index or an "
            "address out of range. The line that reports it only waited for it.",
            "此前排队的算子或核函数失败了，最常见的原因是索引或地址越界。报错的那一行只是在等待它。",
        ),
        Words(
            "Uncanny names the operator in a line above. `ASCEND_LAUNCH_BLOCKING=1` makes the "
            "traceback point at it. Check token ids, labels and masks against their sizes.",
            "Uncanny 在前面的输出中给出了算子名。`ASCEND_LAUNCH_BLOCKING=1` 会让回溯指向它。"
            "请检查 token 编号、标签和掩码是否越界。",
        ),
        pattern="(?:vector core|aicore|aicpu) exception",
        codes=("507035", "507015", "507018", "507011"),
    ),
    Cause(
        "DDR address of the MTE instruction is out of range",
        Owner.PROGRAM,
        Words("A kernel copied past the end of its tensor.", "核函数的拷贝越过了张量的末尾。"),
        _CHECK,
        pattern="address of the MTE instruction is out of range",
    ),
    Cause(
        "a core or a synchronisation timed out",
        Owner.PROGRAM,
        Words(
            "Work did not end in time. Usually it waits for a flag, an event or a rank that never "
            "comes.",
            "任务未按时结束。通常是在等待一个永远不会到来的标志、事件或 rank。",
        ),
        _CHECK,
        codes=("507014", "507034", "507046", "507047"),
    ),
    Cause(
        "the ranks disagree",
        Owner.PROGRAM,
        Words(
            "Ranks made different collective calls, or gave different sizes or types.",
            "各 rank 调用的集合通信不一致，或大小、类型不同。",
        ),
        Words(
            "Have all ranks make the same calls in the same order.",
            "让所有 rank 按相同顺序进行相同的调用。",
        ),
        codes=("EI0005",),
    ),
    Cause(
        "a rank did not take part",
        Owner.PROGRAM,
        Words(
            "A collective waited longer than `HCCL_EXEC_TIMEOUT` for another rank.",
            "集合通信等待其他 rank 的时间超过了 `HCCL_EXEC_TIMEOUT`。",
        ),
        Words(
            "Read the first error of the other ranks. If one is only slow, raise that limit.",
            "查看其他 rank 的第一条错误。如果只是某个 rank 较慢，请调大该时限。",
        ),
        codes=("EI0002",),
    ),
    Cause(
        "getting a socket timed out",
        Owner.PROGRAM,
        Words(
            "A rank did not join within `HCCL_CONNECT_TIMEOUT`.",
            "有 rank 未能在 `HCCL_CONNECT_TIMEOUT` 内加入。",
        ),
        Words(
            "Check that every rank started. Between hosts, set `HCCL_SOCKET_IFNAME`.",
            "确认每个 rank 都已启动。跨主机时请设置 `HCCL_SOCKET_IFNAME`。",
        ),
        codes=("EI0006",),
    ),
    Cause(
        "the rank table is invalid, or in use",
        Owner.PROGRAM,
        Words(
            "The rank table is malformed, or another job holds its place.",
            "rank 表格式有误，或已被另一个作业占用。",
        ),
        Words(
            "Check `RANK_TABLE_FILE`, and end earlier jobs. On Uncanny, give each job its own "
            "`UNCANNY_JOB`.",
            "检查 `RANK_TABLE_FILE`，并结束之前的作业。在 Uncanny 上，请为每个作业设置不同的 "
            "`UNCANNY_JOB`。",
        ),
        codes=("EI0004", "EJ0003"),
    ),
    Cause(
        "atc: unsupported operators",
        Owner.PROGRAM,
        Words("atc has no type for the operators that it lists.", "atc 不支持它所列出的算子。"),
        Words(
            "Export the model without them, or install an operator package with an ONNX plugin.",
            "导出不含这些算子的模型，或安装带有 ONNX 插件的算子包。",
        ),
        codes=("E19010",),
    ),
    Cause(
        "atc: a flag is wrong",
        Owner.PROGRAM,
        Words(
            "A flag has a bad value, or names an input or a node that the model lacks.",
            "某个参数的取值有误，或指定了模型中不存在的输入或节点。",
        ),
        Words(
            "Take the names from the ONNX file, and see `atc --help`.",
            "以 ONNX 文件中的名称为准，并参阅 `atc --help`。",
        ),
        codes=("E10001", "E10016"),
    ),
    Cause(
        "atc: the graph cannot be built",
        Owner.PROGRAM,
        Words(
            "A node cannot take the shapes that follow from the inputs.",
            "某个节点无法接受由输入推导出的形状。",
        ),
        Words(
            "Check `--input_shape` against the node that the message names.",
            "对照消息中的节点检查 `--input_shape`。",
        ),
        codes=("E10042",),
    ),
    Cause(
        "a file cannot be read, written or parsed",
        Owner.PROGRAM,
        Words(
            "A path is wrong, or the file is damaged. An .om file runs only where it was "
            "converted for: a card's on that chip, and Uncanny's on Uncanny.",
            "路径有误，或文件已损坏。.om 文件只能在转换目标上运行：板卡的用于该芯片，"
            "Uncanny 的用于 Uncanny。",
        ),
        Words(
            "Check the path, or convert the ONNX file again with this side's atc.",
            "检查路径，或用本端的 atc 重新转换 ONNX 文件。",
        ),
        codes=("100003", "100013", "E13001", "E13004", "E13005"),
    ),
    Cause(
        "aclInit was called twice",
        Owner.PROGRAM,
        Words(
            "A process initialises once, and torch_npu does so itself.",
            "每个进程只能初始化一次，而 torch_npu 会自行初始化。",
        ),
        Words(
            "Beside torch_npu, call neither `acl.init` nor `acl.finalize`.",
            "与 torch_npu 一起使用时，不要调用 `acl.init` 和 `acl.finalize`。",
        ),
        codes=("100002",),
    ),
    Cause(
        "memory, link or driver error",
        Owner.HARDWARE,
        Words(
            "The card or its driver reported a fault of its own, which Uncanny never does.",
            "板卡或驱动报告了自身的故障。Uncanny 不会产生这类错误。",
        ),
        Words(
            "Run `npu-smi info -t health` on that machine, and tell its administrator.",
            "在该机器上运行 `npu-smi info -t health`，并联系管理员。",
        ),
        codes=("507010", "507033", "507053", "507054", "507055", "507056", "507899"),
    ),
    Cause(
        "an operator refused its arguments",
        Owner.PROGRAM,
        Words(
            "An operator refused a shape, a type or a value before it ran.",
            "算子在运行之前拒绝了某个形状、类型或取值。",
        ),
        Words(
            "The line that starts with EZ1001 names the argument. `uncanny ops NAME` shows the "
            "operator's parameters.",
            "以 EZ1001 开头的那一行指出了有问题的参数。`uncanny ops NAME` 显示算子的参数。",
        ),
        codes=("161001", "161002", "EZ1001"),
    ),
    Cause(
        "an operator failed inside",
        Owner.PROGRAM,
        Words(
            "An operator found no kernel or no tiling for these shapes and types, or its kernel "
            "failed.",
            "算子没有适用于这些形状和类型的核函数或切分方案，或其核函数失败。",
        ),
        Words(
            "Read the line that starts with EZ9999. If it is from a card, run the program under "
            "`uncanny report --soc CHIP`.",
            "请看以 EZ9999 开头的那一行。如果它来自真实板卡，请用 `uncanny report --soc CHIP` "
            "运行该程序。",
        ),
        codes=("561000", "561002", "561003", "561103", "EZ9999"),
    ),
    Cause(
        "a runtime call refused its arguments",
        Owner.PROGRAM,
        Words(
            "A pointer is null or freed, a handle was destroyed, or a size leaves its allocation.",
            "指针为空或已释放、句柄已销毁，或大小超出了所分配的内存。",
        ),
        Words(
            "`aclGetRecentErrMsg` names the argument, and `UNCANNY_LOG=info` prints each error.",
            "`aclGetRecentErrMsg` 会指出有问题的参数，`UNCANNY_LOG=info` 会打印每个错误。",
        ),
        codes=("100000", "107000", "EE1001", "EE1003", "EH0001"),
    ),
)
