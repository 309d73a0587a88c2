// The one file that includes CLI11, which takes long to compile.

#include <CLI/CLI.hpp>

#include "base/error.h"
#include "tools/conversion/request.h"

namespace uncanny::tools {
namespace {

template <class Owner>
struct Flag {
  const char* name;
  std::string Owner::* member;
  const char* help;
};

using graph::Options;

constexpr Flag<Options> kModelFlags[] = {
    {"--model", &Options::model, "the ONNX file"},
    {"--soc_version", &Options::soc_version, "the chip, such as Ascend310P3"},
    {"--input_shape,--input_shape_range", &Options::input_shape,
     "such as \"a:1,3,224,224;b:-1,8~64\"; -1 and ranges are dynamic"},
    {"--input_format", &Options::input_format, "NCHW (default), NHWC, NCDHW, NDHWC or ND"},
    {"--dynamic_batch_size", &Options::dynamic_batch_size, "gears, such as \"1,2,4\""},
    {"--dynamic_image_size", &Options::dynamic_image_size, "gears, such as \"224,224;448,448\""},
    {"--dynamic_dims", &Options::dynamic_dims,
     "gears with a value for each -1, such as \"1,16;2,32\""},
    {"--precision_mode", &Options::precision_mode,
     "force_fp16 (default), force_fp32, must_keep_origin_dtype, allow_mix_precision, ..."},
    {"--precision_mode_v2", &Options::precision_mode_v2,
     "fp16 (default), origin, cube_fp16in_fp32out, mixed_float16 or mixed_bfloat16"},
    {"--keep_dtype", &Options::keep_dtype, "a file of the nodes that stay in float32, one a line"},
    {"--modify_mixlist", &Options::modify_mixlist,
     "a JSON file that changes which types mixed precision narrows"},
    {"--input_fp16_nodes", &Options::input_fp16_nodes, "the inputs that come as float16: \"a;b\""},
    {"--output_type", &Options::output_type, "such as FP16, or \"node:0:FP16\""},
    {"--out_nodes", &Options::out_nodes, "other outputs: \"node:0;other:1\", or tensors' names"},
    {"--insert_op_conf", &Options::insert_op_conf, "a configuration file of AIPP"},
    {"--fusion_switch_file", &Options::fusion_switch_file, "a file that turns fusion passes off"},
};

constexpr Flag<Request> kSharedFlags[] = {
    {"--framework", &Request::framework, "5, for ONNX"},
    {"--output", &Request::output, "the path of the model to write, without .om"},
    {"--log", &Request::log, "debug or info list each fusion; warning, error and null do not"},
};

constexpr Flag<Request> kAtcFlags[] = {
    {"--mode", &Request::mode, "0 converts (default), 1 describes --om in --json, 3 only checks"},
    {"--singleop", &Request::singleop,
     "a JSON list of single operators; --output is then a folder"},
    {"--om", &Request::om, "the model that --mode=1 describes"},
    {"--json", &Request::json, "the file that --mode=1 writes"},
};

constexpr Flag<Request> kAoeFlags[] = {
    {"--job_type", &Request::job_type, "1 tunes fusion, 2 the algorithms of operators"},
    {"--mode", &Request::mode, "rl or ga, which change nothing: every choice is timed"},
};

/// These steer a card's compiler, and change no value here.
constexpr const char* kHints =
    "--aicore_num,--auto_tune_mode,--buffer_optimize,--debug_dir,--deterministic,--device,"
    "--disable_reuse_memory,--display_model_info,--enable_graph_parallel,"
    "--enable_scope_fusion_passes,--enable_single_stream,--enable_small_channel,--host_env_cpu,"
    "--host_env_os,--mdl_bank_path,--op_bank_path,--op_compiler_cache_dir,--op_compiler_cache_mode,"
    "--op_debug_config,--op_debug_level,--op_precision_mode,--op_select_implmode,"
    "--optypelist_for_implmode,--progress_bar,--status_check,--topo_sorting_mode,--virtual_type";

/// These would change the model.
constexpr const char* kUnsupported[] = {
    "--weight",
    "--customize_dtypes",
    "--compression_optimize_conf",
    "--external_weight",
    "--op_name_map",
    "--is_input_adjust_hw_layout",
    "--is_output_adjust_hw_layout",
};

template <class Owner>
void add_flags(CLI::App& app, std::span<const Flag<Owner>> flags, Owner& owner) {
  for (const Flag<Owner>& flag : flags) app.add_option(flag.name, owner.*flag.member, flag.help);
}

}  // namespace

std::optional<Request> parse_request(Program program, int argc, char** argv) {
  const bool is_atc = program == Program::Atc;
  CLI::App app(is_atc ? "Converts an ONNX model into an .om file for Uncanny."
                      : "Converts an ONNX model as atc does, and tunes it for this machine.",
               is_atc ? "atc" : "aoe");
  app.set_version_flag("--version", app.get_name() + " (Uncanny) " UNCANNY_VERSION);
  app.option_defaults()->take_last();
  app.footer("Hints for the hardware, such as --op_select_implmode, are accepted and do nothing.");
  Request request;
  add_flags<Options>(app, kModelFlags, request.options);
  add_flags<Request>(app, kSharedFlags, request);
  add_flags<Request>(app, is_atc ? std::span<const Flag<Request>>(kAtcFlags) : kAoeFlags, request);
  std::string unused;
  app.add_option(kHints, unused)->group("");
  for (const char* name : kUnsupported) app.add_option(name, unused)->group("");

  std::vector<std::string> words;  // CLI11 takes them from the back.
  for (int i = argc - 1; i > 0; --i) {
    const std::string_view word = argv[i];
    const bool has_no_value = word.starts_with("--") && word.find('=') == word.size() - 1;
    if (!has_no_value) words.emplace_back(word);
  }
  try {
    app.parse(words);
  } catch (const CLI::CallForHelp&) {
    say(app.help());
    return std::nullopt;
  } catch (const CLI::CallForVersion& version) {
    say(version.what());
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    refuse("{}. --help lists the flags", error.what());
  }
  for (const char* name : kUnsupported) require(app.count(name) == 0, "{} is not supported", name);
  return request;
}

}  // namespace uncanny::tools
