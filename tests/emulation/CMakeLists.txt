# The CUDA backend's own sources as plain C++, over stand-ins for CUDA's headers and libraries.
# HALFMOON_CUDA_MODULE=BUILD/tests/emulation/libemulated.so makes halfmoon use it.
enable_language(CXX)
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1")

file(GLOB backend CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/core/cuda/*.cu ${PROJECT_SOURCE_DIR}/core/cuda/*/*.cu)
file(GLOB stand_ins CONFIGURE_DEPENDS *.cpp)
set_source_files_properties(${backend} PROPERTIES LANGUAGE CXX COMPILE_OPTIONS -xc++)
# The stand-ins check whole ranges themselves, and ASan could not follow their threads' jumps.
set_source_files_properties(${stand_ins} PROPERTIES COMPILE_OPTIONS "-O3;-fno-sanitize=all;-fcf-protection=none")

add_library(emulated MODULE ${backend} ${stand_ins})
set_target_properties(emulated PROPERTIES CXX_STANDARD 17 CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY .)
target_include_directories(emulated PRIVATE include ${PROJECT_SOURCE_DIR}/core)
target_include_directories(emulated SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR})
target_compile_options(emulated PRIVATE -fno-strict-aliasing -Wno-unknown-pragmas -Wno-missing-field-initializers)
target_compile_definitions(emulated PRIVATE $<$<BOOL:${HALFMOON_SANITIZE}>:HM_SANITIZED>)
target_link_libraries(emulated PRIVATE engine)
