# Configures this folder in $1, with its tests on, and without optimisation so that it builds fast.
output=$1
shift
tests=$(grep -ohiE 'option *\( *\w*(BUILD|ENABLE|WITH)_(UNIT_?)?TEST(S|ING)?\b' CMakeLists.txt |
  sed -E 's/.*\( *(.*)/-D\1=ON/')
command -v ninja >/dev/null && export CMAKE_GENERATOR=Ninja
exec cmake -S . -B "$output" --no-warn-unused-cli -Wno-dev -DCMAKE_PROJECT_INCLUDE="$(dirname "$0")/targets.cmake" \
  -DCMAKE_POLICY_VERSION_MINIMUM=3.5 -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS_DEBUG= -DCMAKE_CXX_FLAGS_DEBUG= \
  -DBUILD_TESTING=ON $tests "$@"
