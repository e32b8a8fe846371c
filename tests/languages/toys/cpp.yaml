language: cpp
needs: [c++, cmake, make, gcov]
runner: ctest
source: src/calc.cpp
tests: tests/calc_test.cpp
cases: {adds: passed, script: passed, later: skipped}
script_case: script
coverage: 0.5  # the two lines of `add`; not the two of `never`
findings: 1
dependencies: [git]
build_output: [build/CMakeFiles/calc.cpp]
quickest_seconds: 2
stale_reports:
  build/CTestTestfile.cmake: add_test(old true)
without_tests:
  tests/CMakeLists.txt: ""
files:
  CMakeLists.txt: |
    cmake_minimum_required(VERSION 3.21)
    project(toy CXX)
    find_package(Git)
    add_library(calc src/calc.cpp)
    enable_testing()
    add_subdirectory(tests)
  tests/CMakeLists.txt: |
    add_executable(calc_test calc_test.cpp)
    target_link_libraries(calc_test calc)
    foreach(name adds script later)
      add_test(NAME ${name} COMMAND calc_test ${name})
    endforeach()
    set_tests_properties(later PROPERTIES DISABLED yes)
  src/calc.cpp: |
    int add(int a, int b) {
        return a + b;
    }
    int never(int unused) {
        return 0;
    }
  tests/calc_test.cpp: |
    #include <cstdlib>
    int add(int, int);
    int main(int, char **words) {
        return words[1][0] == 'a' ? add(1, 2) != 3 : std::system("sh $TOY_SCRIPT >/dev/null 2>&1") != 0;
    }
