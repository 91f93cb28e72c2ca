// Reads a function's name out of its symbol, which is mangled as the Itanium C++ ABI says.
//
// The C++ library's demangler calls malloc, which stepprof's threads must not: a program with one thread may have
// replaced it with one that has no lock. This one allocates only from stepprof's heap. It is also much smaller, because
// a table of functions shows neither their parameters nor their return types.
#pragma once

#include <stepprof/detail/base/text.hpp>

namespace stepprof::detail::stacks {
inline namespace STEPPROF_DETAIL_BACKEND {

// The spellings of a name or a type.
struct Spelling {
  String text;        // In full, but cut at Demangler::kMaxText bytes.
  String brief = {};  // With "<...>" for template arguments, and "{lambda}" for a closure. Only names have it.
  String tail = {};   // What follows the place for a declarator in a function or array type, such as "(int)".

  String whole() const { return text + tail; }
};

class Demangler {
 public:
  static constexpr std::size_t kMaxText = 256;

  // `symbol` is what follows "_Z".
  explicit Demangler(std::string_view symbol) noexcept : rest_(symbol) {}

  // If the symbol is not understood, `text` is empty, and `brief` is as much of the name as could be read.
  Spelling function_name() && {
    skip_thunk_prefix();
    Spelling read = name(true);
    if (has_failed_ || has_expression_) read.text.clear();
    return read;
  }

 private:
  static constexpr int kMaxDepth = 100;

  struct Operator {
    std::string_view code;
    std::string_view sign;
    int operands;
  };

  // Limits the recursion, so that no symbol can overflow the stack.
  struct Nesting {
    explicit Nesting(Demangler& of) noexcept : demangler(of) {
      if (++demangler.depth_ > kMaxDepth) demangler.fail();
    }
    ~Nesting() { --demangler.depth_; }
    Demangler& demangler;
  };

  void fail() noexcept {
    has_failed_ = true;
    rest_ = {};
  }

  char peek(std::size_t ahead = 0) const noexcept { return ahead < rest_.size() ? rest_[ahead] : '\0'; }

  bool take(std::string_view prefix) noexcept {
    const bool is_there = starts_with(rest_, prefix);
    if (is_there) rest_.remove_prefix(prefix.size());
    return is_there;
  }

  bool take_any(std::initializer_list<std::string_view> prefixes) noexcept {
    return std::any_of(prefixes.begin(), prefixes.end(), [this](std::string_view prefix) { return take(prefix); });
  }

  void expect(std::string_view prefix) noexcept {
    if (!take(prefix)) fail();
  }

  // Returns whether a list that ends in 'E' has a further item.
  bool has_item() noexcept {
    if (rest_.empty()) fail();
    return !has_failed_ && !take("E");
  }

  std::size_t number(std::size_t base = 10) noexcept {
    constexpr std::string_view kDigits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    std::size_t value = 0;
    for (std::size_t digit = 0; (digit = kDigits.find(peek())) < base; rest_.remove_prefix(1))
      value = value * base + digit;
    return value;
  }

  // Reads "_" as 0, "0_" as 1, and so on.
  std::size_t index(std::size_t base = 10) noexcept {
    if (take("_")) return 0;
    const std::size_t value = number(base) + 1;
    expect("_");
    return value;
  }

  static void add(String& text, std::string_view more) {
    text += more.substr(0, kMaxText - std::min(kMaxText, text.size()));
  }

  static void add_to_list(String& list, const String& item) {
    if (!item.empty()) add(list, list.empty() ? item : ", " + item);
  }

  static void add_component(Spelling& name, const Spelling& component) {
    if (component.text.empty()) return;
    add(name.text, name.text.empty() ? component.text : "::" + component.text);
    add(name.brief, name.brief.empty() ? component.brief : "::" + component.brief);
  }

  static Spelling plain(std::string_view text) { return {String(text), String(text)}; }

  // Later parts of the symbol may refer to it by number.
  const Spelling& remember(Spelling spelling) { return substitutions_.emplace_back(std::move(spelling)); }

  // A thunk, a wrapper or a clone counts as the function that it stands for.
  void skip_thunk_prefix() noexcept {
    if (take_any({"TW", "TH", "GTt", "GTn"})) return;
    for (int offsets = take("Tc") ? 2 : take("T") ? 1 : 0; offsets > 0; --offsets) {
      const int numbers = take("v") ? 2 : 1;
      if (numbers == 1) expect("h");
      for (int i = 0; i < numbers; ++i) take_until(rest_, '_');
    }
  }

  // `is_function` is true for the name of a function, whose template arguments its signature may refer to.
  Spelling name(bool is_function = false) {
    const Nesting nesting(*this);
    if (take("N")) return nested_name(is_function);
    if (take("Z")) return local_name(is_function);
    Spelling read;
    if (take("St")) read = plain("std");
    const bool is_substitution = read.text.empty() && peek() == 'S';
    add_component(read, is_substitution ? substitution() : unqualified_name(read));
    if (peek() != 'I') return read;
    if (!is_substitution) remember(read);
    add_template_arguments(read, is_function);
    return read;
  }

  Spelling nested_name(bool is_function) {
    while (take_any({"r", "V", "K", "R", "O", "H"})) continue;
    Spelling read;
    while (has_item()) {
      if (take("M")) continue;
      if (peek() == 'S') {
        read = take("St") ? plain("std") : substitution();
        continue;
      }
      if (peek() == 'I') {
        add_template_arguments(read, is_function);
      } else if (peek() == 'T' || (peek() == 'D' && (peek(1) == 't' || peek(1) == 'T'))) {
        read = type();
        continue;
      } else {
        add_component(read, unqualified_name(read));
      }
      if (peek() != 'E') remember(read);
    }
    return read;
  }

  // Reads the name of something that is declared inside a function, such as a lambda.
  Spelling local_name(bool is_function) {
    Spelling read = encoding();
    if (take("s")) return read;
    if (peek() == 'd' && (peek(1) == '_' || is_digit(peek(1)))) take_until(rest_, '_');
    add_component(read, name(is_function));
    // A discriminator tells apart things of one name in one function.
    if (take("__")) take_until(rest_, '_');
    if (peek() == '_' && is_digit(peek(1))) rest_.remove_prefix(2);
    return read;
  }

  // Reads a name, its signature and the 'E' after that. Returns only the name.
  Spelling encoding() {
    Spelling read = name(true);
    const bool had_expression = has_expression_;
    while (has_item()) type();
    has_expression_ = had_expression;
    return read;
  }

  Spelling unqualified_name(const Spelling& scope) {
    Spelling read;
    take("L");
    if (is_digit(peek())) {
      read = plain(source_name());
      if (starts_with(read.text, "_GLOBAL__N")) read = {};
    } else if (take("Ul")) {
      read = closure();
    } else if (take("Ut")) {
      read = plain("{unnamed type#" + decimal(index() + 1) + '}');
    } else if (peek() == 'C' || peek() == 'D') {
      read = constructor_or_destructor(scope);
    } else {
      read = plain(operator_name());
    }
    while (take("B")) source_name();  // This is an ABI tag, such as "cxx11".
    return read;
  }

  std::string_view source_name() noexcept {
    const std::size_t size = number();
    if (size == 0 || size > rest_.size()) fail();
    const std::string_view text = rest_.substr(0, size);
    rest_.remove_prefix(text.size());
    return text;
  }

  Spelling closure() {
    const bool was_in_closure = std::exchange(is_in_closure_signature_, true);
    while (take("Ty")) continue;
    const String parameters = parameter_list();
    is_in_closure_signature_ = was_in_closure;
    return {"{lambda" + parameters + '#' + decimal(index() + 1) + '}', "{lambda}"};
  }

  Spelling constructor_or_destructor(const Spelling& scope) {
    std::string_view of_class = scope.brief;
    if (ends_with(of_class, "<...>")) of_class.remove_suffix(5);
    of_class.remove_prefix(of_class.rfind(':') + 1);
    Spelling read = plain((peek() == 'D' ? "~" : "") + String(of_class));
    const bool is_inherited = take("CI");
    if (!is_inherited) rest_.remove_prefix(1);
    if (!is_digit(peek())) fail();
    take(rest_.substr(0, 1));
    if (is_inherited) type();
    return read;
  }

  const Operator* take_operator() noexcept {
    static constexpr Operator kOperators[] = {
        {"cl", "()", 0},        {"ix", "[]", 2},        {"nw", " new", 0}, {"na", " new[]", 0}, {"dl", " delete", 1},
        {"da", " delete[]", 1}, {"aw", " co_await", 1}, {"ps", "+", 1},    {"ng", "-", 1},      {"ad", "&", 1},
        {"de", "*", 1},         {"co", "~", 1},         {"nt", "!", 1},    {"pp", "++", 1},     {"mm", "--", 1},
        {"pl", "+", 2},         {"mi", "-", 2},         {"ml", "*", 2},    {"dv", "/", 2},      {"rm", "%", 2},
        {"an", "&", 2},         {"or", "|", 2},         {"eo", "^", 2},    {"aS", "=", 2},      {"pL", "+=", 2},
        {"mI", "-=", 2},        {"mL", "*=", 2},        {"dV", "/=", 2},   {"rM", "%=", 2},     {"aN", "&=", 2},
        {"oR", "|=", 2},        {"eO", "^=", 2},        {"ls", "<<", 2},   {"rs", ">>", 2},     {"lS", "<<=", 2},
        {"rS", ">>=", 2},       {"eq", "==", 2},        {"ne", "!=", 2},   {"lt", "<", 2},      {"gt", ">", 2},
        {"le", "<=", 2},        {"ge", ">=", 2},        {"ss", "<=>", 2},  {"aa", "&&", 2},     {"oo", "||", 2},
        {"cm", ",", 2},         {"pm", "->*", 2},       {"pt", "->", 2},   {"dt", ".", 2},      {"ds", ".*", 2},
        {"qu", "?", 3}};
    for (const Operator& known : kOperators) {
      if (take(known.code)) return &known;
    }
    fail();
    return nullptr;
  }

  String operator_name() {
    if (take("cv")) return "operator " + type().whole();
    if (take("li")) return "operator\"\"" + String(source_name());
    const Operator* found = take_operator();
    return found != nullptr ? "operator" + String(found->sign) : "";
  }

  Spelling substitution() {
    if (take("Sa")) return plain("std::allocator");
    if (take("Sb")) return plain("std::basic_string");
    if (take("Ss")) return plain("std::string");
    if (take("Si")) return plain("std::istream");
    if (take("So")) return plain("std::ostream");
    if (take("Sd")) return plain("std::iostream");
    expect("S");
    const std::size_t which = index(36);
    if (which >= substitutions_.size()) fail();
    return has_failed_ ? Spelling() : substitutions_[which];
  }

  void add_template_arguments(Spelling& to, bool is_function) {
    expect("I");
    String list;
    Vector<Spelling> arguments;
    while (has_item()) add_to_list(list, arguments.emplace_back(template_argument()).whole());
    if (is_function) function_arguments_ = std::move(arguments);
    add(to.text, '<' + list + (ends_with(list, ">") ? " >" : ">"));
    add(to.brief, "<...>");
  }

  Spelling template_argument() {
    const Nesting nesting(*this);
    if (take("L")) return literal();
    Spelling read;
    if (take_any({"J", "I"})) {
      while (has_item()) add_to_list(read.text, template_argument().whole());
    } else if (take("X")) {
      // The address of a function or a variable is common enough to be spelled.
      take("adL") ? static_cast<void>(read.text = '&' + literal().text) : skip_expression();
      expect("E");
    } else {
      read = type();
    }
    return read;
  }

  Spelling literal() {
    if (take_any({"_Z", "Z"})) {
      const Vector<Spelling> outer_arguments = function_arguments_;
      Spelling named = encoding();
      function_arguments_ = outer_arguments;
      return named;
    }
    const char code = peek();
    const String of_type = type().whole();
    const String value = (take("n") ? "-" : "") + String(take_until(rest_, 'E').substr(0, kMaxText));
    if (code == 'b') return {value == "0" ? "false" : "true"};
    constexpr const char* kSuffixes[] = {"", "u", "l", "ul", "ll", "ull"};
    const std::size_t suffix = std::string_view("ijlmxy").find(code);
    return {suffix != std::string_view::npos ? value + kSuffixes[suffix]
            : value.empty()                  ? of_type
                                             : '(' + of_type + ')' + value};
  }

  // Returns it in parentheses.
  String parameter_list() {
    String list;
    while (!take_any({"RE", "OE"}) && has_item()) add_to_list(list, type().whole());
    return list == "void" ? "()" : '(' + list + ')';
  }

  // Returns null unless a built-in type comes next.
  const char* built_in_type() noexcept {
    static constexpr std::pair<std::string_view, const char*> kTypes[] = {{"v", "void"},
                                                                          {"b", "bool"},
                                                                          {"c", "char"},
                                                                          {"a", "signed char"},
                                                                          {"h", "unsigned char"},
                                                                          {"s", "short"},
                                                                          {"t", "unsigned short"},
                                                                          {"i", "int"},
                                                                          {"j", "unsigned int"},
                                                                          {"l", "long"},
                                                                          {"m", "unsigned long"},
                                                                          {"x", "long long"},
                                                                          {"y", "unsigned long long"},
                                                                          {"n", "__int128"},
                                                                          {"o", "unsigned __int128"},
                                                                          {"f", "float"},
                                                                          {"d", "double"},
                                                                          {"e", "long double"},
                                                                          {"g", "__float128"},
                                                                          {"w", "wchar_t"},
                                                                          {"z", "..."},
                                                                          {"Dn", "decltype(nullptr)"},
                                                                          {"Da", "auto"},
                                                                          {"Dc", "decltype(auto)"},
                                                                          {"Di", "char32_t"},
                                                                          {"Ds", "char16_t"},
                                                                          {"Du", "char8_t"},
                                                                          {"Dh", "half"},
                                                                          {"DF16_", "_Float16"},
                                                                          {"DF16b", "std::bfloat16_t"},
                                                                          {"DF32_", "_Float32"},
                                                                          {"DF64_", "_Float64"},
                                                                          {"DF128_", "_Float128"}};
    for (const auto& [code, spelled] : kTypes) {
      if (take(code)) return spelled;
    }
    return nullptr;
  }

  Spelling type() {
    const Nesting nesting(*this);
    if (has_failed_) return {};
    if (const char* built_in = built_in_type()) return plain(built_in);
    Spelling read;
    if (peek() == 'S' && peek(1) != 't') {
      read = substitution();
      if (peek() != 'I') return read;
      add_template_arguments(read, false);
    } else if (take("T")) {
      read = template_parameter();
      if (peek() == 'I') add_template_arguments(read = remember(read), false);
    } else {
      read = compound_type();
    }
    read.text.resize(std::min(read.text.size(), kMaxText));
    read.tail.resize(std::min(read.tail.size(), kMaxText));
    return remember(std::move(read));
  }

  Spelling template_parameter() {
    const std::size_t which = index();
    if (is_in_closure_signature_ || which >= function_arguments_.size()) return plain("auto:" + decimal(which + 1));
    return function_arguments_[which];
  }

  Spelling compound_type() {
    if (take("P")) return pointer(type(), "*");
    if (take("R")) return pointer(type(), "&");
    if (take("O")) return pointer(type(), "&&");
    if (contains("rVK", rest_.substr(0, 1))) return qualified_type();
    if (take_any({"F", "DoF"})) return function_type();
    if (take("Dp")) return type();
    if (take("u")) return plain(source_name());
    if (take("C")) return {type().whole() + " _Complex"};
    if (take("M")) {
      const String owner = type().whole();
      return pointer(type(), owner + "::*");
    }
    if (take("Dv")) {
      const String size = dimension();
      return {type().whole() + " __vector(" + size + ')'};
    }
    if (take("A")) {
      const String size = dimension();
      const Spelling element = type();
      return {element.text + (element.tail.empty() ? " " : ""), {}, '[' + size + ']' + element.tail};
    }
    if (!take_any({"Dt", "DT"})) return name();
    skip_expression();
    expect("E");
    return plain("decltype");
  }

  String dimension() {
    String size = is_digit(peek()) ? decimal(number()) : "";
    if (peek() != '_') skip_expression();
    expect("_");
    return size;
  }

  Spelling function_type() {
    take("Y");
    const String result = type().whole();
    return {result + ' ', {}, parameter_list()};
  }

  Spelling qualified_type() {
    String qualifiers;
    if (take("r")) qualifiers = " restrict";
    if (take("V")) qualifiers.insert(0, " volatile");
    if (take("K")) qualifiers.insert(0, " const");
    // The qualifiers of a member function are part of its type, which is not remembered without them.
    const bool is_function = take_any({"F", "DoF"});
    Spelling read = is_function ? function_type() : type();
    if (is_function) read.tail += qualifiers;
    if (!is_function) read.text.insert(read.text.size() - (ends_with(read.text, " ") ? 1 : 0), qualifiers);
    return read;
  }

  static Spelling pointer(const Spelling& to, const String& sign) {
    if (to.tail.empty() || to.tail[0] == ')') return {to.text + (sign.size() > 2 ? " " : "") + sign, {}, to.tail};
    return {to.text + '(' + sign, {}, (to.tail[0] == '[' ? ") " : ")") + to.tail};
  }

  // An expression is never spelled, and a name that holds one is shown in brief. It must still be read, because it
  // ends only where its last operand does, and because later parts of the symbol may refer to the types in it.
  void skip_expression() {
    const Nesting nesting(*this);
    has_expression_ = true;
    take("gs");
    if (has_failed_) return;
    if (take("L")) {
      literal();
    } else if (take("T")) {
      index();
    } else if (take("fpT")) {
      return;
    } else if (take("fp") || (peek(0) == 'f' && peek(1) == 'L' && is_digit(peek(2)))) {
      take_until(rest_, '_');
    } else if (take("sr")) {
      skip_qualified_name();
    } else if (is_digit(peek()) || starts_with(rest_, "on") || starts_with(rest_, "dn")) {
      skip_unresolved_name();
    } else {
      skip_operation();
    }
  }

  void skip_operation() {
    int operands = 1;
    if (take_any({"st", "at", "ti"})) return static_cast<void>(type());
    if (take("sP")) {
      while (has_item()) template_argument();
      return;
    }
    const bool is_conversion = take("cv");
    const bool has_list = is_conversion || take("tl");
    if (has_list || take_any({"dc", "sc", "cc", "rc"})) {
      type();
      if (has_list && (!is_conversion || take("_"))) operands = -1;
    } else if (take_any({"cl", "il"})) {
      operands = -1;
    } else if (take_any({"fl", "fr"})) {
      take_operator();
    } else if (take_any({"fL", "fR"})) {
      take_operator();
      operands = 2;
    } else if (!take_any({"sz", "az", "te", "nx", "sp", "sZ", "tw", "pp_", "mm_"})) {
      const Operator* found = take_operator();
      if (found == nullptr || found->operands == 0) return fail();
      operands = found->operands;
    }
    while (operands < 0 ? has_item() : operands-- > 0) skip_expression();
  }

  // Reads a name such as T::value.
  void skip_qualified_name() {
    const bool has_levels = is_digit(peek());
    if (!has_levels) type();
    while (has_levels && is_digit(peek())) skip_unresolved_name();
    if (!has_levels || (peek() == 'E' && (is_digit(peek(1)) || starts_with(rest_, "Eon")) && take("E")))
      skip_unresolved_name();
  }

  void skip_unresolved_name() {
    Spelling ignored;
    if (take("dn") && !is_digit(peek())) return static_cast<void>(type());
    take("on") ? static_cast<void>(operator_name()) : static_cast<void>(source_name());
    if (peek() == 'I') add_template_arguments(ignored, false);
  }

  std::string_view rest_;
  Vector<Spelling> substitutions_;
  Vector<Spelling> function_arguments_;  // The template arguments of the latest function's name.
  int depth_ = 0;
  bool is_in_closure_signature_ = false;
  bool has_expression_ = false;
  bool has_failed_ = false;
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail::stacks
