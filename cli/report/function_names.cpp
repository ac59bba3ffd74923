#include "report/function_names.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "support/strings.hpp"

namespace gcm::cli {
namespace {

constexpr std::size_t kMaxNameLength = 100;
// Bounds the recursion on a name from a damaged report.
constexpr std::size_t kMaxNesting = 200;

void erase_all(std::string& text, std::string_view part) {
  for (auto start = text.find(part); start != std::string::npos; start = text.find(part, start)) {
    text.erase(start, part.size());
  }
}

std::string strip_decorations(std::string_view function) {
  std::string name{function.substr(0, function.find(" [clone "))};
  for (const char* part : {"(anonymous namespace)::", "__cxx11::", "__1::", "[abi:cxx11]"}) {
    erase_all(name, part);
  }
  return name;
}

bool is_default_argument(std::string_view argument, const std::string& first) {
  if (argument.starts_with("std::allocator<") ||
      argument.starts_with("(__gnu_cxx::_Lock_policy)")) {
    return true;
  }
  return std::ranges::any_of(split("char_traits less hash equal_to default_delete deque", ' '),
                             [&](std::string_view name) {
                               return argument ==
                                      std::string{"std::"}.append(name) + '<' + first + '>';
                             });
}

class NameRewriter {
 public:
  struct Style {
    std::size_t template_depth = kMaxNesting;  // Lists nested more deeply are elided.
    bool has_parameters = true;
    bool marks_elisions = true;  // As "<...>" and "(...)".
  };

  NameRewriter(std::string_view name, Style style) : rest_(name), style_(style) {}

  // Nothing if the brackets do not balance.
  std::optional<std::string> rewrite() && {
    std::string name = read_item(0, 0);
    return is_balanced_ && rest_.empty() ? std::optional{std::move(name)} : std::nullopt;
  }

 private:
  // Reads up to the comma or bracket that ends an argument, a parameter or the whole name.
  std::string read_item(std::size_t nesting, std::size_t template_depth) {
    std::string item;
    bool follows_parameters = false;
    while (!rest_.empty() && !std::string_view{",>)"}.contains(rest_.front())) {
      const char character = rest_.front();
      if (rest_.starts_with("operator") && (item.empty() || item.back() == ':')) {
        item += read_operator();
      } else if ((character == '<' || character == '(') && nesting < kMaxNesting) {
        follows_parameters |= character == '(';
        append_list(item, nesting + 1, template_depth);
      } else {
        rest_.remove_prefix(1);
        item += character;
        if (character == ' ' && nesting == 0 && !follows_parameters) item.clear();  // Return type.
      }
    }
    return std::string{trim(item)};
  }

  std::string_view read_operator() {
    std::size_t length = std::string_view{"operator"}.size();
    if (rest_.substr(length).starts_with("()")) {
      length += 2;
    } else if (rest_.substr(length).starts_with(' ')) {
      length = rest_.find_first_of("(<", length);
    } else {
      length = rest_.find_first_not_of("<>=+-*/%&|^!~,[]", length);
    }
    const std::string_view name = rest_.substr(0, length);
    rest_.remove_prefix(name.size());
    if (rest_.starts_with(" <")) rest_.remove_prefix(1);
    return name;
  }

  void append_list(std::string& item, std::size_t nesting, std::size_t template_depth) {
    const bool is_template = rest_.front() == '<';
    const char closing = is_template ? '>' : ')';
    std::vector<std::string> elements;
    do {
      rest_.remove_prefix(1);
      elements.push_back(read_item(nesting, template_depth + (is_template ? 1 : 0)));
    } while (rest_.starts_with(','));
    is_balanced_ &= rest_.starts_with(closing);
    if (!rest_.empty()) rest_.remove_prefix(1);

    if (is_template && simplify_standard_template(item, elements)) return;
    if (is_template ? template_depth >= style_.template_depth : !style_.has_parameters) {
      if (!style_.marks_elisions) return;
      if (!elements.front().empty()) elements.assign(1, "...");
    }
    item += is_template ? '<' : '(';
    for (const std::string& element : elements) {
      item.append(&element == elements.data() ? "" : ", ").append(element);
    }
    item += closing;
  }

  // Returns true if `item` now ends in an alias that needs no arguments.
  static bool simplify_standard_template(std::string& item, std::vector<std::string>& arguments) {
    const std::string_view name = std::string_view{item}.substr(item.rfind(' ') + 1);
    if (!name.starts_with("std::") && !name.starts_with("__gnu_cxx::")) return false;
    while (arguments.size() > 1 && is_default_argument(arguments.back(), arguments.front())) {
      arguments.pop_back();
    }
    constexpr std::string_view kPrefix = "std::basic_";
    const bool is_wide = arguments.front() == "wchar_t";
    if (!name.starts_with(kPrefix) || name.find(':', kPrefix.size()) != std::string_view::npos ||
        arguments.size() != 1 || (arguments.front() != "char" && !is_wide)) {
      return false;
    }
    item.replace(item.size() - name.size(), kPrefix.size(), is_wide ? "std::w" : "std::");
    return true;
  }

  std::string_view rest_;
  const Style style_;
  bool is_balanced_ = true;
};

}  // namespace

std::string shorten_name(std::string_view function) {
  if (!function.contains('(') && !function.contains('<')) return std::string{function};
  const std::string name = strip_decorations(function);
  std::string shortest;
  for (const NameRewriter::Style style : {NameRewriter::Style{},
                                          {.template_depth = 2},
                                          {.template_depth = 1},
                                          {.template_depth = 0},
                                          {.template_depth = 0, .has_parameters = false}}) {
    shortest = NameRewriter{name, style}.rewrite().value_or(name);
    if (shortest.size() <= kMaxNameLength) break;
  }
  return shortest;
}

std::string get_base_name(std::string_view function) {
  const std::string name = strip_decorations(function);
  std::string base =
      NameRewriter{name, {.template_depth = 0, .has_parameters = false, .marks_elisions = false}}
          .rewrite()
          .value_or(name);
  for (const char* qualifier : {" const", " volatile", " &&", " &"}) erase_all(base, qualifier);
  // A C function's clone is named like "parse.isra.0".
  return function.contains('(') ? base : base.substr(0, base.find('.'));
}

}  // namespace gcm::cli
