#include "report/function_names.hpp"

#include "support.hpp"

namespace gcm::cli {
namespace {

TEST(FunctionNames, ShortenStandardTypesAndDropReturnTypes) {
  const std::string text =
      "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >";
  EXPECT_EQ(shorten_name(std::format(
                "std::map<{0}, int, std::less<{0} >, std::allocator<std::pair<{0} const, int> > "
                ">::operator[]({0} const&)",
                text)),
            "std::map<std::string, int>::operator[](std::string const&)");
  EXPECT_EQ(shorten_name("std::unique_ptr<A, std::default_delete<A> > make<A>(int (*)(int, long))"),
            "make<A>(int (*)(int, long))");
  EXPECT_EQ(shorten_name("(anonymous namespace)::get[abi:cxx11]() const"), "get() const");
  EXPECT_EQ(shorten_name("bool operator< <int>(A<int>, A<int>)"), "operator<<int>(A<int>, A<int>)");
}

TEST(FunctionNames, KeepArgumentsThatAreNotDefaultsAndNamesThatDoNotParse) {
  for (const char* name :
       {"f(std::set<int, std::less<void>>)", "Pool<int, std::allocator<int>>::get()",
        "A::operator new(unsigned long)", "A::operator->()", "a<b", "f(x>y)"}) {
    EXPECT_EQ(shorten_name(name), name);
  }
  const std::string nested(100'000, '<');
  EXPECT_EQ(shorten_name(nested), nested);
}

TEST(FunctionNames, ElideNestedArgumentsOfALongName) {
  EXPECT_EQ(shorten_name(std::format("Table<Row<{}> >::add(int)", std::string(200, 'x'))),
            "Table<Row<...>>::add(int)");
}

TEST(FunctionNames, BaseNameIgnoresTypesAndClones) {
  EXPECT_EQ(get_base_name("void ns::Cache<int>::put<long>(int&) const [clone .cold]"),
            "ns::Cache::put");
  EXPECT_EQ(get_base_name("parse.isra.0"), "parse");
  EXPECT_EQ(get_base_name("run(int)::{lambda(char)#1}::operator()(char) const"),
            "run::{lambda#1}::operator()");
}

}  // namespace
}  // namespace gcm::cli
