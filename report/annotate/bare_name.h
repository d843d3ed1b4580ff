#pragma once

#include <string>
#include <string_view>

namespace ereport {

// "Cart::total" of "Cart<int>::total(bool) const". Brackets that follow no name are part of one.
std::string without_arguments(std::string_view name);

}  // namespace ereport
