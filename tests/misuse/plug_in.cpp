// Has its own copy of the library.

#include <redlock/options.hpp>

#include <vector>

extern "C" void add_owner(std::vector<redlock::owner>& owners) {
    owners.emplace_back();
}
