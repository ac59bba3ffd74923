// A stack's signature is the base name and the position of each of the program's frames. A position
// is the line where that is known, or else the offset if both reports saw the same build.
//
// Signatures are compared in rounds of falling strictness. All but the first apply only to rebuilt
// code, and only to earlier sites that no stricter round has paired. So a function that leaked from
// one line and now leaks from two still has a new leak.
//
// 1. Equal names and positions.
// 2. Equal names, one to one: an edit has moved lines.
// 3. One signature is a subsequence of the other, with equal lines: the optimiser has turned calls
//    into jumps, which may also merge several sites into one.
// 4. A subsequence by names, one to one, with the same innermost function unless a report has no
//    lines to tell inlined functions by: both kinds of change at once.
//
// Round 3 goes before round 2 if that leaves no more sites new, since it then names the right ones.

#include "report/site_pairing.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "report/function_names.hpp"
#include "report/json.hpp"
#include "report/stack_folding.hpp"
#include "support/strings.hpp"

namespace gcm::cli {
namespace {

struct Call {
  std::string_view name;
  std::uint32_t line = 0;
  std::uint64_t offset = 0;
  bool is_rebuilt = false;  // The other report does not have this build of the module.

  [[nodiscard]] auto get_key() const { return std::tuple{line, offset, name}; }
  bool operator==(const Call& other) const { return get_key() == other.get_key(); }
  auto operator<=>(const Call& other) const { return get_key() <=> other.get_key(); }
};
using Signature = std::vector<Call>;

// Debug information gives an inlined function with internal linkage no qualified name.
bool may_be_same_function(const Call& left, const Call& right) {
  if (left.name == right.name) return true;
  const bool is_left_longer = left.name.size() > right.name.size();
  std::string_view longer = is_left_longer ? left.name : right.name;
  const std::string_view shorter = is_left_longer ? right.name : left.name;
  if (!longer.ends_with(shorter)) return false;
  longer.remove_suffix(shorter.size());
  return longer.ends_with("::");
}

bool is_either_subsequence(const Signature& left, const Signature& right,
                           bool (*are_equal)(const Call&, const Call&)) {
  const Signature& shorter = left.size() < right.size() ? left : right;
  auto next = shorter.begin();
  for (const Call& call : left.size() < right.size() ? right : left) {
    if (next != shorter.end() && are_equal(call, *next)) ++next;
  }
  return !shorter.empty() && next == shorter.end();
}

bool matches_by_names(const Signature& left, const Signature& right) {
  return std::ranges::equal(left, right, {}, &Call::name, &Call::name);
}

bool matches_by_lines(const Signature& left, const Signature& right) {
  return is_either_subsequence(left, right, [](const Call& one, const Call& other) {
    return one.line != 0 && one.line == other.line && may_be_same_function(one, other);
  });
}

bool matches_loosely(const Signature& left, const Signature& right) {
  return is_either_subsequence(left, right, may_be_same_function) &&
         (may_be_same_function(left.front(), right.front()) || left.front().line == 0 ||
          right.front().line == 0);
}

class SitePairer {
 public:
  SitePairer(const StackList& before, const StackList& after, Recursion recursion)
      : recursion_(recursion),
        before_(group_sites(before, after.report)),
        after_(group_sites(after, before.report)) {}

  std::vector<SitePair> pair() && {
    const std::size_t new_count = run_rounds(false);
    if (new_count != 0 && run_rounds(true) > new_count) run_rounds(false);

    std::vector<SitePair> pairs;
    std::map<const Site*, std::size_t> pair_indices;
    for (const Site& site : after_ | std::views::values) {
      const Site* earlier = site.partner != nullptr ? site.partner : &site;
      const auto [index, is_new] = pair_indices.try_emplace(earlier, pairs.size());
      if (is_new) pairs.emplace_back();
      if (is_new && site.partner != nullptr) pairs.back().before = earlier->entries;
      pairs[index->second].after.append_range(site.entries);
    }
    return pairs;
  }

 private:
  struct FrameIdentity {
    Call call;
    bool is_runtime;
    bool has_name;
  };

  struct Site {
    std::vector<std::size_t> entries;
    std::set<Signature> cycle_members;  // Which one counts as direct may change with a rebuild.
    bool is_cycle = false;
    bool is_rebuilt = false;
    const Site* partner = nullptr;
  };
  using Sites = std::map<Signature, Site>;

  std::vector<FrameIdentity> identify_frames(const Report& report, const Report& other) {
    std::set<std::string_view> other_builds;
    for (const Module& module : other.modules) other_builds.insert(module.build_id);
    other_builds.erase("");

    std::vector<FrameIdentity> identities;
    for (const Frame& frame : report.frames) {
      const bool is_same_build =
          frame.module && other_builds.contains(report.modules[*frame.module].build_id);
      const bool has_name = !frame.function.empty();
      const std::string name =
          to_valid_utf8(has_name ? get_base_name(frame.function)
                                 : std::string{unversioned_name_of(report.module_path(frame))});
      identities.push_back({.call = {.name = *names_.insert(name).first,
                                     .line = frame.line,
                                     .offset = frame.line == 0 && is_same_build ? frame.offset : 0,
                                     .is_rebuilt = frame.module && !is_same_build},
                            .is_runtime = is_runtime_code(report, frame),
                            .has_name = has_name});
    }
    return identities;
  }

  // Frames of the C and C++ libraries do not count, unless a stack has no others.
  Signature make_signature(StackView stack, std::span<const FrameIdentity> identities) const {
    const bool is_all_runtime =
        std::ranges::all_of(stack, [&](auto frame) { return identities[frame].is_runtime; });
    Signature signature;
    for (const auto frame : stack) {
      const FrameIdentity& identity = identities[frame];
      if (identity.is_runtime && !is_all_runtime) continue;
      const auto inner = std::ranges::find_if(signature, [&](const Call& call) {
        return identity.has_name ? call.name == identity.call.name
                                 : call == identity.call && call.offset != 0;
      });
      if (recursion_ == Recursion::kFold && inner != signature.end()) {
        signature.erase(inner + 1, signature.end());
      } else {
        signature.push_back(identity.call);
      }
    }
    return signature;
  }

  Sites group_sites(const StackList& list, const Report& other) {
    const auto identities = identify_frames(list.report, other);
    const auto get_signature = [&](const Stack* stack) {
      return make_signature(trim_startup_frames(list.report, *stack), identities);
    };
    Sites sites;
    for (std::size_t index = 0; index < list.entries.size(); ++index) {
      const std::span stacks = list.entries[index];
      const Signature signature = get_signature(stacks.front());
      Site& site = sites[signature];
      site.entries.push_back(index);
      site.is_cycle |= list.is_cycle[index];
      for (const Stack* member : stacks.subspan(1))
        site.cycle_members.insert(get_signature(member));
      site.is_rebuilt |= std::ranges::any_of(signature, &Call::is_rebuilt);
    }
    return sites;
  }

  // Returns the number of new sites.
  std::size_t run_rounds(bool prefers_lines) {
    for (Sites* sites : {&before_, &after_}) {
      for (Site& site : *sites | std::views::values) site.partner = nullptr;
    }
    pair_equal();
    if (!prefers_lines) pair_rebuilt(matches_by_names, false);
    pair_rebuilt(matches_by_lines, true);
    if (prefers_lines) pair_rebuilt(matches_by_names, false);
    pair_rebuilt(matches_loosely, false);
    return std::ranges::count(after_ | std::views::values, nullptr, &Site::partner);
  }

  static void link_sites(Site& earlier, Site& later) {
    earlier.partner = &later;
    later.partner = &earlier;
  }

  void pair_equal() {
    for (auto& [signature, site] : before_) {
      if (const auto later = after_.find(signature); later != after_.end()) {
        link_sites(site, later->second);
      }
    }
    for (Site& site : before_ | std::views::values) {
      for (const Signature& member : site.cycle_members) {
        const auto later = after_.find(member);
        if (later != after_.end() && later->second.is_cycle && later->second.partner == nullptr) {
          link_sites(site, later->second);
        }
      }
    }
  }

  void pair_rebuilt(bool (*matches)(const Signature&, const Signature&), bool is_many_to_one) {
    std::vector<Sites::value_type*> candidates;
    for (auto& entry : before_) {
      if (entry.second.partner == nullptr && entry.second.is_rebuilt) candidates.push_back(&entry);
    }
    for (auto& [signature, site] : after_) {
      if (site.partner != nullptr) continue;
      const auto found = std::ranges::find_if(candidates, [&](const auto* candidate) {
        const auto matches_later = [&](const Signature& other) {
          return matches(other, signature);
        };
        return matches_later(candidate->first) ||
               (site.is_cycle &&
                std::ranges::any_of(candidate->second.cycle_members, matches_later));
      });
      if (found == candidates.end()) continue;
      link_sites((*found)->second, site);
      if (!is_many_to_one) candidates.erase(found);
    }
  }

  const Recursion recursion_;
  std::set<std::string> names_;  // Owns each Call::name.
  Sites before_;
  Sites after_;
};

}  // namespace

std::vector<SitePair> pair_sites(const StackList& before, const StackList& after,
                                 Recursion recursion) {
  return SitePairer{before, after, recursion}.pair();
}

}  // namespace gcm::cli
