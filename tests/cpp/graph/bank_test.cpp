// aoe's bank, as runs at the same time meet it.

#include "graph/tune/bank.h"

#include <doctest/doctest.h>

#include <cstdlib>
#include <filesystem>
#include <thread>
#include <vector>

#include "graph/io/files.h"

namespace uncanny::graph {
namespace {

struct OwnBank {
  OwnBank() {
    REQUIRE(mkdtemp(folder.data()) != nullptr);
    setenv("TUNE_BANK_PATH", folder.c_str(), 1);
  }

  ~OwnBank() {
    unsetenv("TUNE_BANK_PATH");
    std::filesystem::remove_all(folder);
  }

  std::string folder = std::filesystem::temp_directory_path() / "uncanny-bank-XXXXXX";
};

/// Models of different lengths have different entries.
Model chain(int length) {
  Model model;
  model.graph.nodes.assign(length, {.type = "Relu"});
  return model;
}

const std::set<std::string> kPasses{"GeluFusionPass"};

TEST_CASE_FIXTURE(OwnBank, "runs that save at the same time keep each other's entries") {
  std::vector<Bank> banks(16);
  std::vector<std::thread> runs;
  for (int i = 0; i < std::ssize(banks); ++i) banks[i].set_passes_off(chain(i), kPasses);
  for (const Bank& bank : banks) runs.emplace_back(&Bank::save, &bank);
  for (std::thread& run : runs) run.join();
  for (int i = 0; i < std::ssize(banks); ++i) CHECK(Bank().passes_off(chain(i)) == kPasses);
}

TEST_CASE_FIXTURE(OwnBank, "a model's sizes are kept apart from its passes") {
  const std::set<std::string> sizes{"larger_blocks", "smaller_rings"};
  Bank bank;
  bank.set_passes_off(chain(1), kPasses);
  bank.set_adjustments(chain(1), sizes);
  bank.save();
  CHECK(Bank().adjustments(chain(1)) == sizes);
  CHECK(Bank().passes_off(chain(1)) == kPasses);
  CHECK(Bank().adjustments(chain(2)).empty());
}

TEST_CASE_FIXTURE(OwnBank, "a run writes only what it changed") {
  Bank first;
  replace_file(first.path(), "a key of another release\tits choice\n");
  for (const int i : {1, 2}) first.set_passes_off(chain(i), kPasses);
  first.save();

  Bank removes, changes, adds;
  removes.set_passes_off(chain(1), {});
  changes.set_passes_off(chain(2), {"SwishFusionPass"});
  adds.set_passes_off(chain(3), kPasses);
  for (const Bank* bank : {&removes, &changes, &adds}) bank->save();

  const Bank merged;
  CHECK(merged.passes_off(chain(1)).empty());
  CHECK(merged.passes_off(chain(2)) == std::set<std::string>{"SwishFusionPass"});
  CHECK(merged.passes_off(chain(3)) == kPasses);
  CHECK(read_text_file(merged.path()).starts_with("a key of another release\tits choice\n"));
}

}  // namespace
}  // namespace uncanny::graph
