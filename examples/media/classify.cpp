// Classifies a JPEG, or each frame of an H.264 clip: classify MODEL.om FILE.jpg|FILE.h264
//
// DVPP decodes and resizes, and the model's AIPP does the rest. A clip's frames must have one
// slice.

#define ENABLE_DVPP_INTERFACE
#include <acl/ops/acl_dvpp.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr uint32_t kSide = 224;
constexpr uint32_t kInputBytes = kSide * kSide * 3 / 2;
constexpr uint32_t kLargestFrame = 1920 * 1088 * 3 / 2;
constexpr size_t kClasses = 1000;

void check(aclError status) {
  if (status == ACL_SUCCESS) return;
  std::fprintf(stderr, "%s\n", aclGetRecentErrMsg());
  std::exit(1);
}

void* allocate(size_t size) {
  void* memory = nullptr;
  check(acldvppMalloc(&memory, size));
  return memory;
}

void* upload(const std::string& data) {
  void* memory = allocate(data.size());
  check(aclrtMemcpy(memory, data.size(), data.data(), data.size(), ACL_MEMCPY_HOST_TO_DEVICE));
  return memory;
}

// A decoder fills in the width, the height and the strides.
acldvppPicDesc* new_picture(uint32_t size) {
  acldvppPicDesc* picture = acldvppCreatePicDesc();
  check(acldvppSetPicDescData(picture, allocate(size)));
  check(acldvppSetPicDescSize(picture, size));
  check(acldvppSetPicDescFormat(picture, PIXEL_FORMAT_YUV_SEMIPLANAR_420));
  return picture;
}

void free_picture(acldvppPicDesc* picture) {
  check(acldvppFree(acldvppGetPicDescData(picture)));
  check(acldvppDestroyPicDesc(picture));
}

struct Classifier {
  explicit Classifier(const char* path) {
    check(aclrtCreateStream(&stream));
    check(acldvppCreateChannel(channel));
    check(aclmdlLoadFromFile(path, &model));
    // The resized picture is the model's input. 224 is a multiple of 16, so it needs no padding.
    for (const auto set : {acldvppSetPicDescWidth, acldvppSetPicDescHeight,
                           acldvppSetPicDescWidthStride, acldvppSetPicDescHeightStride})
      check(set(small, kSide));
    check(aclmdlAddDatasetBuffer(inputs,
                                 aclCreateDataBuffer(acldvppGetPicDescData(small), kInputBytes)));
    check(aclmdlAddDatasetBuffer(outputs, aclCreateDataBuffer(result, kClasses * sizeof(float))));
  }

  ~Classifier() {
    for (aclmdlDataset* dataset : {inputs, outputs}) {
      check(aclDestroyDataBuffer(aclmdlGetDatasetBuffer(dataset, 0)));
      check(aclmdlDestroyDataset(dataset));
    }
    free_picture(small);
    check(acldvppFree(result));
    check(acldvppDestroyResizeConfig(resizing));
    check(acldvppDestroyChannel(channel));
    check(acldvppDestroyChannelDesc(channel));
    check(aclmdlUnload(model));
    check(aclrtDestroyStream(stream));
  }

  void classify(acldvppPicDesc* picture) const {
    check(acldvppVpcResizeAsync(channel, picture, small, resizing, stream));
    check(aclmdlExecuteAsync(model, inputs, outputs, stream));
    check(aclrtSynchronizeStream(stream));
    std::vector<float> scores(kClasses);
    const size_t bytes = kClasses * sizeof(float);
    check(aclrtMemcpy(scores.data(), bytes, result, bytes, ACL_MEMCPY_DEVICE_TO_HOST));
    std::printf("Class %td\n", std::max_element(scores.begin(), scores.end()) - scores.begin());
  }

  aclrtStream stream = nullptr;
  uint32_t model = 0;
  acldvppChannelDesc* channel = acldvppCreateChannelDesc();
  acldvppResizeConfig* resizing = acldvppCreateResizeConfig();
  acldvppPicDesc* small = new_picture(kInputBytes);
  void* result = allocate(kClasses * sizeof(float));
  aclmdlDataset* inputs = aclmdlCreateDataset();
  aclmdlDataset* outputs = aclmdlCreateDataset();
};

void classify_jpeg(const Classifier& classifier, const std::string& data) {
  uint32_t size = 0;
  check(
      acldvppJpegPredictDecSize(data.data(), data.size(), PIXEL_FORMAT_YUV_SEMIPLANAR_420, &size));
  void* file = upload(data);
  acldvppPicDesc* picture = new_picture(size);
  check(acldvppJpegDecodeAsync(classifier.channel, file, data.size(), picture, classifier.stream));
  check(aclrtSynchronizeStream(classifier.stream));
  classifier.classify(picture);
  free_picture(picture);
  check(acldvppFree(file));
}

// Each ends with a slice, whose type is 1 or 5, and has the parameter sets before that.
std::vector<std::string> packets_of(const std::string& clip) {
  const std::string start_code("\0\0\1", 3);
  std::vector<std::string> packets;
  for (size_t first = 0, unit = clip.find(start_code); unit != std::string::npos;) {
    const int type = clip[unit + 3] & 31;
    unit = clip.find(start_code, unit + 3);
    if (type != 1 && type != 5) continue;
    packets.push_back(clip.substr(first, unit - first));
    first = unit;
  }
  return packets;
}

void on_frame(acldvppStreamDesc* packet, acldvppPicDesc* picture, void* classifier) {
  if (acldvppGetPicDescRetCode(picture) == 0)
    static_cast<Classifier*>(classifier)->classify(picture);
  free_picture(picture);
  check(acldvppFree(acldvppGetStreamDescData(packet)));
  check(acldvppDestroyStreamDesc(packet));
}

void classify_clip(Classifier& classifier, const std::string& clip, aclrtContext context) {
  std::atomic<bool> done{false};
  std::thread callbacks([&] {
    check(aclrtSetCurrentContext(context));
    while (!done) aclrtProcessReport(100);
  });
  aclvdecChannelDesc* decoder = aclvdecCreateChannelDesc();
  check(aclvdecSetChannelDescThreadId(decoder, callbacks.native_handle()));
  check(aclvdecSetChannelDescCallback(decoder, on_frame));
  check(aclvdecSetChannelDescEnType(decoder, H264_MAIN_LEVEL));
  check(aclvdecCreateChannel(decoder));
  for (const std::string& data : packets_of(clip)) {
    acldvppStreamDesc* packet = acldvppCreateStreamDesc();
    check(acldvppSetStreamDescData(packet, upload(data)));
    check(acldvppSetStreamDescSize(packet, data.size()));
    check(aclvdecSendFrame(decoder, packet, new_picture(kLargestFrame), nullptr, &classifier));
  }
  check(aclvdecDestroyChannel(decoder));  // This waits for the last callback.
  check(aclvdecDestroyChannelDesc(decoder));
  done = true;
  callbacks.join();
}

}  // namespace

int main(int argc, char** argv) {
  const std::string path = argc == 3 ? argv[2] : "";
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    std::fprintf(stderr, "usage: classify MODEL.om FILE.jpg|FILE.h264\n");
    return 2;
  }
  const std::string data(std::istreambuf_iterator<char>(file), {});
  aclrtContext context = nullptr;
  check(aclInit(nullptr));
  check(aclrtCreateContext(&context, 0));
  {
    Classifier classifier(argv[1]);
    const bool is_clip = path.substr(path.rfind('.') + 1) == "h264";
    is_clip ? classify_clip(classifier, data, context) : classify_jpeg(classifier, data);
  }
  check(aclrtDestroyContext(context));
  check(aclFinalize());
}
