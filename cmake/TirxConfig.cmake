# find_package(Tirx) defines tirx_add_library(). docs/cmake.md is the manual.

if(CMAKE_VERSION VERSION_LESS 3.20)
  set(Tirx_FOUND FALSE)
  set(Tirx_NOT_FOUND_MESSAGE "Tirx needs CMake 3.20 or later.")
  return()
endif()
cmake_policy(VERSION 3.20...3.31)

# `cmake --install` records its Python there. pip puts this file in <prefix>/share/cmake/Tirx.
include("${CMAKE_CURRENT_LIST_DIR}/TirxPython.cmake" OPTIONAL)
find_program(
  TIRX_PYTHON
  NAMES python3
  HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../bin"
  DOC "The Python in which tirx-mlir is installed"
  NO_CMAKE_PATH NO_CMAKE_ENVIRONMENT_PATH NO_CMAKE_FIND_ROOT_PATH)

if(NOT TARGET Tirx::runtime)
  # TVM-FFI's own CMake package would ask C++20 of its users. Its C interface needs only these.
  execute_process(
    COMMAND "${TIRX_PYTHON}" -c "import tirx_tools, tvm_ffi.libinfo as ffi
print(ffi.find_libtvm_ffi(), ffi.find_include_path(), ffi.find_dlpack_include_path(), sep=';')"
    OUTPUT_VARIABLE _tirx_paths
    OUTPUT_STRIP_TRAILING_WHITESPACE
    ERROR_VARIABLE _tirx_error
    RESULT_VARIABLE _tirx_status)
  if(NOT _tirx_status EQUAL 0)
    set(Tirx_FOUND FALSE)
    set(Tirx_NOT_FOUND_MESSAGE
        "Set TIRX_PYTHON to a Python that has tirx-mlir. It is '${TIRX_PYTHON}'.\n${_tirx_error}")
    return()
  endif()

  include(CMakeFindDependencyMacro)
  find_dependency(Threads)
  list(POP_FRONT _tirx_paths _tirx_library)
  add_library(Tirx::runtime SHARED IMPORTED)
  set_target_properties(Tirx::runtime PROPERTIES IMPORTED_LOCATION "${_tirx_library}")
  target_include_directories(Tirx::runtime INTERFACE ${_tirx_paths})
  target_link_libraries(Tirx::runtime INTERFACE Threads::Threads m ${CMAKE_DL_LIBS})
  # Pool threads sleep inside the kernels' code, so a shared library with it must stay loaded.
  target_link_options(Tirx::runtime INTERFACE "$<$<PLATFORM_ID:Linux>:LINKER:-z,nodelete>")
endif()

# tirx_add_library(<name> <source>... [TARGET <target>] [OPT_LEVEL <0-3>] [DEPENDS <file>...])
function(tirx_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TARGET;OPT_LEVEL" "DEPENDS")
  if(NOT arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "tirx_add_library(${name}) needs at least one source")
  endif()
  if(arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "tirx_add_library(${name}) needs a value for ${arg_KEYWORDS_MISSING_VALUES}")
  endif()
  set(flags)
  if(DEFINED arg_TARGET)
    list(APPEND flags "--target=${arg_TARGET}")
  endif()
  if(DEFINED arg_OPT_LEVEL)
    list(APPEND flags "-O${arg_OPT_LEVEL}")
  endif()

  set(sources)
  set(files)
  foreach(source IN LISTS arg_UNPARSED_ARGUMENTS)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    string(REGEX REPLACE "\\.py:[^/.]+$" ".py" file "${source}")
    list(APPEND sources "${source}")
    list(APPEND files "${file}")
  endforeach()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.tirx")
  set(object "${folder}/${name}.o")
  set(header "${folder}/include/${name}.h")
  set(depfile "${folder}/${name}.d")
  file(MAKE_DIRECTORY "${folder}/include")
  add_custom_command(
    OUTPUT "${object}" "${header}"
    COMMAND "${TIRX_PYTHON}" -B -m tirx_tools.c_library "${name}" ${sources} ${flags}
            --object "${object}" --header "${header}" --depfile "${depfile}"
    DEPENDS ${files} ${arg_DEPENDS}
    DEPFILE "${depfile}"
    COMMENT "Compiling the TIRx kernels of ${name}"
    VERBATIM)

  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  set(language CXX)
  if("C" IN_LIST languages)
    set(language C)
  endif()
  add_library("${name}" STATIC "${object}" "${header}")
  set_target_properties("${name}" PROPERTIES LINKER_LANGUAGE ${language})
  target_include_directories("${name}" PUBLIC "$<BUILD_INTERFACE:${folder}/include>")
  target_link_libraries("${name}" PUBLIC Tirx::runtime)
endfunction()
