# The compiler is Python, so nothing is built here. This runs its tests, and installs the CMake
# package with which other projects compile kernels. See docs/cmake.md.
cmake_minimum_required(VERSION 3.20...3.31)

file(STRINGS pyproject.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9.]*[0-9]" version "${version}")
project(tirx-mlir VERSION ${version} LANGUAGES NONE)

find_program(
  TIRX_PYTHON
  NAMES python3
  HINTS "${PROJECT_SOURCE_DIR}/.venv/bin"
  DOC "The Python in which tirx-mlir is installed"
  REQUIRED)
set(TIRX_LIT_ARGS "-sv" CACHE STRING "Arguments for lit, separated by semicolons")

add_custom_target(
  check-tirx
  COMMAND "${TIRX_PYTHON}" -c "import lit.main as lit; lit.main()" ${TIRX_LIT_ARGS}
          "--param=output=${PROJECT_BINARY_DIR}/test" "${PROJECT_SOURCE_DIR}/test"
  COMMENT "Running the lit tests"
  USES_TERMINAL VERBATIM)
add_custom_target(
  check-tirx-python
  COMMAND "${TIRX_PYTHON}" -m pytest -q -n auto
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  COMMENT "Running the Python tests"
  USES_TERMINAL VERBATIM)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(
  TirxConfigVersion.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
file(WRITE "${PROJECT_BINARY_DIR}/TirxPython.cmake"
     "set(TIRX_PYTHON [==[${TIRX_PYTHON}]==] CACHE FILEPATH \"The Python that has tirx-mlir\")\n")
install(
  FILES cmake/TirxConfig.cmake "${PROJECT_BINARY_DIR}/TirxConfigVersion.cmake"
        "${PROJECT_BINARY_DIR}/TirxPython.cmake"
  DESTINATION share/cmake/Tirx)
