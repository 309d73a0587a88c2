// The driver's own interface, as far as clients call it.
#include <string_view>
#include <utility>

#include "abi/entry.h"
#include "abi/unsupported.h"
#include "runtime/chip.h"
#include "runtime/machine.h"

UNSUPPORTED(halHostRegister)
UNSUPPORTED(halHostUnregister)

namespace uncanny::abi {

// torch_npu counts cards this way, so that a script can still choose the visible ones afterwards.
ACL_ENTRY(drvGetDevNum, (uint32_t*, count)) { POINTEE(count) = runtime::installed_devices(); }

// Version 0 tells profilers that there is no cycle counter, and they use the host's clock.
ACL_ENTRY(halGetAPIVersion, (int32_t*, version)) { POINTEE(version) = 0; }

struct DsmiChipInfo {
  char brand[32];
  char model[32];
  char version[32];  ///< Left empty: no client shows its form.
};

// DrivingSDK chooses its kernels for the 950 by the model.
ACL_ENTRY(dsmi_get_chip_info, (int32_t, card), (DsmiChipInfo*, info)) {
  require(card >= 0 && std::cmp_less(card, runtime::installed_devices()), "there is no card {}",
          card);
  DsmiChipInfo& chip = POINTEE(info) = {"Ascend"};
  runtime::chip().name.copy(chip.model, sizeof(chip.model) - 1,
                            std::string_view(chip.brand).size());
}

}  // namespace uncanny::abi
