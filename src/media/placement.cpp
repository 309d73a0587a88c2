#include "media/placement.h"

#include "base/error.h"
#include "base/integer_math.h"
#include "media/rules.h"
#include "runtime/chip.h"

namespace uncanny::media {
namespace {

void check_area(const Area& area, const Picture& picture, Size room, std::string_view what) {
  check_size(area.size, kPictureSizes, what);
  require(area.left + area.size.width <= room.width && area.top + area.size.height <= room.height,
          "{} must lie within {} x {} pixels, but is {} x {} from ({}, {}) on", what, room.width,
          room.height, area.size.width, area.size.height, area.left, area.top);
  const Size block = picture.format->components.chroma_block;
  require(area.left % block.width == 0 && area.top % block.height == 0,
          "{} must start at even offsets in {}, but starts at ({}, {})", what, picture.format->name,
          area.left, area.top);
}

void check_first_engine(const Placement& placement) {
  const Size from = placement.crop.size, to = placement.paste.size;
  const auto is_in_range = [](int64_t old, int64_t made) {
    return made <= 16 * old && old <= 32 * made;
  };
  require(is_in_range(from.width, to.width) && is_in_range(from.height, to.height),
          "an {} scales by 1/32 to 16, so {} x {} pixels cannot become {} x {} in one step",
          runtime::chip().name, from.width, from.height, to.width, to.height);
  const int64_t left = placement.paste.left;
  require(placement.margin || left % 16 == 0,
          "on an {}, the paste area's left must be a multiple of 16, such as {}, but is {}",
          runtime::chip().name, round_up(left, 16), left);
}

bool fills_target(const Placement& placement) {
  return placement.margin || placement.paste.size == placement.target.size;
}

}  // namespace

SharedWork place(std::string_view function, std::vector<Placement> placements,
                 const ColourMatrix& matrix) {
  auto work = std::make_shared<Work>(function);
  for (const Placement& each : placements) {
    // Programs widen a crop that is too small into the padding.
    check_area(each.crop, each.source, each.source.padded_size(), "the crop area");
    check_area(each.paste, each.target, each.target.size, "the paste area");
    if (chip_rules().has_first_engine) check_first_engine(each);
    work->reads(each.source.image().part(each.crop));
    if (fills_target(each)) {
      work->writes(each.target.data, each.target.bytes());
    } else {
      work->writes(each.target.image().part(each.paste));
    }
  }
  work->writes_only_memory = true;
  work->body = [placements = std::move(placements), matrix] {
    for (const Placement& each : placements) {
      if (fills_target(each)) each.target.spoil_padding();
      const Image target = each.target.image();
      resize(each.source.image().part(each.crop), target.part(each.paste), each.filter, matrix);
      if (each.margin) each.margin->draw(target, each.paste);
    }
  };
  return work;
}

void check_output_size(const Picture& output, Size expected) {
  require(output.size == expected, "the output must be {} x {} pixels, but is {} x {}",
          expected.width, expected.height, output.size.width, output.size.height);
}

}  // namespace uncanny::media
