# Builds libfief with cargo, and installs it for `find_package(Fief)`.
cmake_minimum_required(VERSION 3.20)
project(Fief C)

set(FIEF_FEATURES native CACHE STRING "Any of native and wasm, with a comma between")
set(FIEF_BUILT "" CACHE PATH "A folder in which cargo has built the library already")

set(built "${FIEF_BUILT}")
if(NOT built)
  set(built "${CMAKE_BINARY_DIR}/cargo/release")
  find_program(CARGO cargo REQUIRED)
  add_custom_target(fief ALL
    COMMAND "${CARGO}" build --locked --release -p fief-c --target-dir "${CMAKE_BINARY_DIR}/cargo"
            --no-default-features "--features=${FIEF_FEATURES}"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    USES_TERMINAL VERBATIM)
endif()

set(shared "${CMAKE_SHARED_LIBRARY_PREFIX}fief${CMAKE_SHARED_LIBRARY_SUFFIX}")
set(static "${CMAKE_STATIC_LIBRARY_PREFIX}fief${CMAKE_STATIC_LIBRARY_SUFFIX}")
configure_file(FiefConfig.cmake.in FiefConfig.cmake @ONLY)

install(FILES "${built}/${shared}" "${built}/${static}" DESTINATION lib)
install(FILES "${built}/fief.dll.lib" DESTINATION lib OPTIONAL)
install(FILES fief.h DESTINATION include)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/FiefConfig.cmake" DESTINATION lib/cmake/Fief)
